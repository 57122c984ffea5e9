package io.ringroute.sql;

import static io.ringroute.sql.SqlApp.B;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.Partitions;
import io.ringroute.sql.shop.Shop;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.List;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.boot.jpa.autoconfigure.EntityManagerFactoryDependsOnPostProcessor;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;

/** The catalog is first read at an awkward time. */
class CatalogStartTest {

    /** Sends SQL from a bean that the entity manager factory waits for. */
    static class Early {
        @Bean
        static EntityManagerFactoryDependsOnPostProcessor order() {
            return new EntityManagerFactoryDependsOnPostProcessor("early");
        }

        @Bean
        InitializingBean early(DataSource shards, Partitions partitions) {
            return () -> partitions.run(B, () -> new JdbcTemplate(shards).update("insert into journal values (1)"));
        }
    }

    private static List<SqlDatabase> withJournal(List<SqlDatabase> shards) {
        shards.forEach(shard -> shard.direct().execute("create table journal (id int)"));
        return shards;
    }

    @Test
    void beforeTheMapperHasStarted() {
        List<SqlDatabase> shards = withJournal(SqlApp.three(SqlDatabase::h2));
        try (SqlApp app = SqlApp.start(
                TestApp.of(Shop.class, Early.class).sqlShards(shards).with("spring.jpa.hibernate.ddl-auto=create"))) {
            assertThat(SqlApp.counts(shards, "journal")).containsExactly(0, 1, 0);
            assertThat(app.jdbc().queryForList("select id from invoice where tenant = ?", B))
                    .isEmpty();
        }
    }

    @Test
    void whileTheHomeShardIsDown() {
        List<SqlDatabase> shards = withJournal(SqlApp.three(SqlDatabase::h2));
        shards.forEach(shard -> shard.direct().execute("create table orders (id int, tenant varchar(20))"));
        TestApp settings = TestApp.of(NoEntitiesTest.Plain.class)
                .sqlShards(shards)
                .with(
                        SqlApp.NO_JPA,
                        "logging.level.com.zaxxer=off",
                        "ringroute.limits.shard-timeout=1s",
                        "ringroute.jdbc.tables[0].name=orders",
                        "ringroute.jdbc.tables[0].key=tenant");
        SqlApp.start(settings).close();
        try (SqlApp app = SqlApp.start(settings.with("ringroute.shards.s0.jdbc.url=jdbc:h2:mem:gone;IFEXISTS=TRUE"))) {
            app.jdbc().update("insert into orders values (1, ?)", B);
            app.update(B, "insert into journal values (1)");
            assertThatThrownBy(() -> app.jdbc().queryForList("select id from journal"))
                    .hasMessageContaining("'s0'");
        }
        assertThat(SqlApp.counts(shards, "orders")).containsExactly(0, 1, 0);
        assertThat(SqlApp.counts(shards, "journal")).containsExactly(0, 1, 0);
    }
}
