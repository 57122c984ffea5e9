package io.ringroute.sql;

import static io.ringroute.sql.SqlApp.C;
import static io.ringroute.sql.SqlApp.NO_JPA;
import static io.ringroute.sql.SqlApp.counts;
import static io.ringroute.sql.SqlApp.start;
import static io.ringroute.sql.SqlApp.three;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import io.micrometer.core.instrument.MeterRegistry;
import io.ringroute.Partitions;
import io.ringroute.internal.autoconfigure.RingrouteAutoConfiguration;
import io.ringroute.internal.autoconfigure.RingrouteDefaultPoolAutoConfiguration;
import io.ringroute.internal.autoconfigure.RingrouteJpaAutoConfiguration;
import io.ringroute.internal.autoconfigure.RingroutePoolsAutoConfiguration;
import io.ringroute.internal.autoconfigure.RingrouteRepositoriesAutoConfiguration;
import io.ringroute.internal.autoconfigure.RingrouteSchemaAutoConfiguration;
import io.ringroute.internal.autoconfigure.RingrouteSqlAutoConfiguration;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jpa.mapping.JpaCatalog;
import io.ringroute.sql.shop.Invoice;
import io.ringroute.sql.shop.Shop;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.boot.jdbc.autoconfigure.JdbcConnectionDetails;
import org.springframework.boot.jdbc.autoconfigure.JdbcTemplateAutoConfiguration;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.datasource.embedded.EmbeddedDatabaseBuilder;
import org.springframework.jdbc.datasource.embedded.EmbeddedDatabaseType;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;

@ExtendWith(OutputCaptureExtension.class)
class SetupTest {

    private final List<SqlDatabase> shards = three(SqlDatabase::h2);
    private final ApplicationContextRunner ours = new ApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(
                    RingrouteAutoConfiguration.class,
                    RingroutePoolsAutoConfiguration.class,
                    RingrouteDefaultPoolAutoConfiguration.class,
                    RingrouteSqlAutoConfiguration.class,
                    RingrouteSchemaAutoConfiguration.class,
                    RingrouteJpaAutoConfiguration.class,
                    RingrouteRepositoriesAutoConfiguration.class));
    private final ApplicationContextRunner runner = ours.withConfiguration(
            AutoConfigurations.of(DataSourceAutoConfiguration.class, JdbcTemplateAutoConfiguration.class));
    private final ApplicationContextRunner listed = runner.withPropertyValues(
            "spring.datasource.username=sa",
            "ringroute.shards.s0.jdbc.url=" + shards.get(0).url(),
            "ringroute.shards.s1.jdbc.url=" + shards.get(1).url());

    private static void assertIsTheOneShard(ApplicationContext context) {
        assertThat(context.getBean(Partitions.class)
                        .onEachShard(() -> context.getBean(JdbcTemplate.class)
                                .queryForObject("select count(*) from ringroute_topology where id = 1", Integer.class)))
                .isEqualTo(Map.of("default", 1));
        assertThat(context.getBean(SqlRouter.class).manages(context.getBean(DataSource.class)))
                .isTrue();
    }

    private static void assertRefused(ApplicationContextRunner settings, String... words) {
        settings.run(context -> assertThat(context)
                .getFailure()
                .hasStackTraceContaining("SetupException")
                .hasMessageContainingAll(words));
    }

    @Test
    void bootsEmbeddedDatabaseIsTheOneShardAndKeepsItsClass() {
        runner.run(context -> {
            assertIsTheOneShard(context);
            assertThat(context.getBean(HikariDataSource.class).getJdbcUrl()).startsWith("jdbc:h2:mem:");
        });
    }

    @Test
    void connectionDetailsGiveTheOneShard() {
        JdbcConnectionDetails details = new JdbcConnectionDetails() {
            @Override
            public String getUsername() {
                return "sa";
            }

            @Override
            public String getPassword() {
                return "";
            }

            @Override
            public String getJdbcUrl() {
                return shards.get(0).url();
            }
        };
        runner.withBean(JdbcConnectionDetails.class, () -> details).run(SetupTest::assertIsTheOneShard);
        assertThat(counts(shards.subList(0, 1), "ringroute_topology where id = 1"))
                .containsExactly(1);
    }

    @Test
    void theApplicationsPrimaryDataSourceIsTheOneShardAndItsOtherIsLeftAlone() {
        DataSource other = new DriverManagerDataSource(shards.get(1).url());
        runner.withBean(
                        "main",
                        DataSource.class,
                        () -> new EmbeddedDatabaseBuilder()
                                .setType(EmbeddedDatabaseType.H2)
                                .generateUniqueName(true)
                                .build(),
                        definition -> definition.setPrimary(true))
                .withBean("other", DataSource.class, () -> other)
                .run(context -> {
                    assertIsTheOneShard(context);
                    assertThat(context.getBean("other")).isSameAs(other);
                });
    }

    @Test
    void bootIsLeftAloneWhereSqlIsNotRouted() {
        ours.run(
                context -> assertThat(context).doesNotHaveBean(DataSource.class).doesNotHaveBean(SqlRouter.class));
        Stream.of(
                        listed.withPropertyValues("ringroute.enabled=false"),
                        runner.withPropertyValues("ringroute.shards.s0.mongodb.uri=mongodb://127.0.0.1/unused"))
                .forEach(settings -> settings.run(context -> {
                    assertThat(context).doesNotHaveBean(SqlRouter.class);
                    assertThat(context.getBean(DataSource.class)).isExactlyInstanceOf(HikariDataSource.class);
                }));
    }

    @Test
    void theOptionalLibrariesAreOptional() {
        listed.withClassLoader(
                        new FilteredClassLoader("org.hibernate", "org.flywaydb", "liquibase", "io.micrometer.core"))
                .run(context ->
                        assertThat(context).hasSingleBean(SqlRouter.class).doesNotHaveBean(JpaCatalog.class));
        assertRefused(listed.withClassLoader(new FilteredClassLoader("com.zaxxer")), "HikariCP");
    }

    @Test
    void unkeyedSqlMayBeSentHome() {
        listed.withPropertyValues("ringroute.jdbc.unkeyed=home", "ringroute.home-shard=s1")
                .run(context -> context.getBean(JdbcTemplate.class).execute("create table session_store (id int)"));
        assertThat(counts(shards.subList(0, 2), "information_schema.tables where table_name = 'SESSION_STORE'"))
                .containsExactly(0, 1);
    }

    @Test
    void mistakesAreNamed() {
        assertRefused(
                listed.withPropertyValues("ringroute.shards.s1.jdbc.url=jdbc:oracle:thin:@127.0.0.1:1/x"),
                "shards.s1.jdbc.url",
                "OracleDriver is missing");
        assertRefused(
                listed.withPropertyValues("ringroute.shards.s1.jdbc.hikari.maximum-pool=3"), "hikari.maximum-pool");
        assertRefused(
                listed.withBean("dataSource", DataSource.class, DriverManagerDataSource::new), "own DataSource bean");
    }

    @Test
    void noPasswordIsShown(CapturedOutput output) {
        String address = "127.0.0.1:" + Postgres.shared().port();
        for (String url : List.of(
                "jdbc:postgresql://" + address + "/none?password=hunter2",
                "jdbc:nosuch://shop:hunter2@" + address,
                "postgres://shop:hunter2@" + address)) {
            listed.withPropertyValues("ringroute.shards.s1.jdbc.url=" + url, "ringroute.limits.shard-timeout=500ms")
                    .run(context -> {
                        assertThat(context).getFailure().hasMessageContaining("s1");
                        assertThat(org.assertj.core.util.Throwables.getStackTrace(context.getStartupFailure()))
                                .doesNotContain("hunter2");
                    });
        }
        assertThat(output).doesNotContain("hunter2");
    }

    static class Customizing {
        @Bean
        static BeanPostProcessor leakDetection() {
            return new BeanPostProcessor() {
                @Override
                public Object postProcessAfterInitialization(Object bean, String name) {
                    if (bean instanceof HikariDataSource pool) {
                        pool.setLeakDetectionThreshold(54_321);
                    }
                    return bean;
                }
            };
        }
    }

    @Test
    void settingsCustomizationsAndMetricsApplyToEachPool() {
        try (SqlApp app = start(TestApp.of(Shop.class, Customizing.class)
                .sqlShards(shards)
                .with(
                        NO_JPA,
                        "spring.datasource.hikari.maximum-pool-size=3",
                        "ringroute.shards.s1.jdbc.hikari.maximum-pool-size=5"))) {
            MeterRegistry meters = app.bean(MeterRegistry.class);
            assertThat(Stream.of("s0", "s1", "s2")
                            .map(shard -> meters.get("hikaricp.connections.max")
                                    .tag("pool", "ringroute-" + shard)
                                    .gauge()
                                    .value()))
                    .containsExactly(3.0, 5.0, 3.0);
            assertThat(app.bean(AbstractRoutingDataSource.class)
                            .getResolvedDataSources()
                            .values())
                    .allSatisfy(pool -> assertThat(((HikariDataSource) pool).getLeakDetectionThreshold())
                            .isEqualTo(54_321));
        }
    }

    @Test
    void poolsWithoutAutoCommitAndABackgroundStartOfJpaWork() {
        try (SqlApp app = start(TestApp.of(Shop.class)
                .sqlShards(shards)
                .with(SchemaTest.FLYWAY)
                .with(
                        "spring.datasource.hikari.auto-commit=false",
                        "spring.jpa.bootstrap=async",
                        "spring.jpa.hibernate.ddl-auto=update"))) {
            app.inTransaction(() -> app.entities().persist(Invoice.of(C, 1)));
            assertThat(counts(shards, "invoice")).containsExactly(0, 0, 1);
        }
    }
}
