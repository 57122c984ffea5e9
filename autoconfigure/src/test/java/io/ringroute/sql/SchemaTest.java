package io.ringroute.sql;

import static io.ringroute.sql.SqlApp.C;
import static io.ringroute.sql.SqlApp.NO_JPA;
import static io.ringroute.sql.SqlApp.counts;
import static io.ringroute.sql.SqlApp.newDatabase;
import static io.ringroute.sql.SqlApp.refusal;
import static io.ringroute.sql.SqlApp.start;
import static io.ringroute.sql.SqlApp.three;
import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.sql.shop.Shop;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.flyway.autoconfigure.FlywayMigrationStrategy;
import org.springframework.context.annotation.Bean;

class SchemaTest {

    static final String[] FLYWAY = {"spring.flyway.enabled=true", "spring.flyway.locations=classpath:sql/flyway"};
    private static final String[] LIQUIBASE = {
        "spring.liquibase.enabled=true",
        "spring.liquibase.change-log=classpath:sql/changelog.sql",
        "spring.liquibase.analytics-enabled=false"
    };
    private static final String[] SCRIPT = {
        "spring.sql.init.mode=always", "spring.sql.init.schema-locations=classpath:sql/schema.sql"
    };

    private static TestApp plain(List<SqlDatabase> shards) {
        return TestApp.of(Shop.class).sqlShards(shards).with(NO_JPA);
    }

    private static void assertMigrated(TestApp settings, List<SqlDatabase> shards) {
        try (SqlApp app = start(settings)) {
            assertThat(counts(shards, "colour")).containsExactly(1, 1, 1);
            // The seed rows are no existing data, so the keys are spread.
            app.update(C, "insert into note values ('x')");
            assertThat(counts(shards, "note")).containsExactly(0, 0, 1);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"h2", "postgres", "mariadb"})
    void flywayReachesEveryShardAndAFailureNamesItsShard(String product) {
        List<SqlDatabase> shards = three(() -> newDatabase(product));
        assertMigrated(plain(shards).with(FLYWAY), shards);

        shards.get(1).direct().execute("create table extra (id int)");
        TestApp next = plain(shards)
                .with(FLYWAY)
                .with("spring.flyway.locations=classpath:sql/flyway,classpath:sql/flyway-next");
        assertThat(refusal(next)).contains("Flyway failed on shard 's1'", "V2__extra");
        shards.get(1).direct().execute("drop table extra");
        String history = product.equals("h2")
                ? "\"flyway_schema_history\" where not \"success\""
                : "flyway_schema_history where not success";
        shards.get(1).direct().execute("delete from " + history);
        start(next).close();
        assertThat(counts(shards, "extra")).containsExactly(0, 0, 0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"h2", "postgres", "mariadb"})
    void liquibaseAndScriptsReachEveryShard(String product) {
        for (String[] tool : List.of(LIQUIBASE, SCRIPT)) {
            List<SqlDatabase> shards = three(() -> newDatabase(product));
            assertMigrated(plain(shards).with(tool), shards);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"h2", "postgres", "mariadb"})
    void validationPassesOurTableAndLooksAtEachShard(String product) {
        List<SqlDatabase> shards = three(() -> newDatabase(product));
        TestApp app = TestApp.of(Shop.class).sqlShards(shards);
        start(app.with("spring.jpa.hibernate.ddl-auto=update")).close();
        shards.get(2).direct().execute("alter table invoice drop column amount");
        assertThat(refusal(app.with("spring.jpa.hibernate.ddl-auto=validate"))).contains("shard 's2'", "amount");
    }

    @Test
    void baselineOnMigrateDoesNotSkipTheFirstMigration() {
        SqlDatabase database = SqlDatabase.h2();
        start(TestApp.of(Shop.class)
                        .dataSource(database)
                        .with(NO_JPA)
                        .with(FLYWAY)
                        .with("spring.flyway.baseline-on-migrate=true"))
                .close();
        assertThat(counts(List.of(database), "colour")).containsExactly(1);
    }

    static class Cleaning {
        @Bean
        FlywayMigrationStrategy cleanFirst() {
            return flyway -> {
                flyway.clean();
                flyway.migrate();
            };
        }
    }

    @Test
    void theApplicationsStrategyRunsOnEachShardAndTheRecordSurvivesAClean() {
        List<SqlDatabase> shards = three(SqlDatabase::h2);
        assertMigrated(
                TestApp.of(Shop.class, Cleaning.class)
                        .sqlShards(shards)
                        .with(NO_JPA)
                        .with(FLYWAY)
                        .with("spring.flyway.clean-disabled=false"),
                shards);
        assertThat(counts(shards, "ringroute_topology where id = 1")).containsOnly(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"flyway.user", "liquibase.user", "sql.init.username"})
    void anApplicationThatMayNotCreateTablesUsesTheDocumentedDdlAndTheToolsOwnLogin(String login) throws IOException {
        List<SqlDatabase> owners = three(Postgres.shared()::newDatabase);
        String role = "app_" + login.substring(0, 3);
        owners.get(0).direct().execute("create role " + role + " login");
        owners.forEach(shard -> shard.direct()
                .batchUpdate(
                        "revoke create on schema public from public",
                        "alter default privileges grant select, insert, update, delete on tables to " + role));
        TestApp app = plain(owners.stream()
                        .map(shard -> new SqlDatabase(shard.url(), role, ""))
                        .toList())
                .with(login.startsWith("fly") ? FLYWAY : login.startsWith("liq") ? LIQUIBASE : SCRIPT)
                .with("spring." + login + "=postgres", "spring." + login.replaceAll("user.*", "password") + "=unused");

        List<String> documented = Files.readAllLines(Path.of("../docs/sql-setup.md")).stream()
                .filter(line -> line.startsWith("create table ringroute_"))
                .toList();
        assertThat(documented).hasSize(2);
        assertThat(refusal(app) + ";").contains("cannot be created on shard 's0'", documented.get(0));
        owners.forEach(shard -> documented.forEach(shard.direct()::execute));
        assertMigrated(app, owners);
    }

    @Test
    void aToolsOwnUrlIsRefused() {
        List<SqlDatabase> shards = three(SqlDatabase::h2);
        assertThat(refusal(plain(shards)
                        .with(FLYWAY)
                        .with("spring.flyway.url=" + shards.get(0).url())))
                .contains("spring.flyway.url names one database");
    }

    @Test
    void aDataScriptMayNotFillAPartitionedTable() {
        assertThat(refusal(TestApp.of(Shop.class)
                        .sqlShards(three(SqlDatabase::h2))
                        .with(
                                "spring.jpa.defer-datasource-initialization=true",
                                "spring.sql.init.data-locations=classpath:sql/invoices.sql")))
                .contains("invoices.sql inserts rows into 'invoice'", "through a repository");
    }
}
