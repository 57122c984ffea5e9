package io.ringroute.sql;

import static io.ringroute.sql.Moves.LEAVING;
import static io.ringroute.sql.Moves.PATIENCE;
import static io.ringroute.sql.Moves.STAYING;
import static io.ringroute.sql.Moves.outcome;
import static io.ringroute.sql.Moves.plain;
import static io.ringroute.sql.Moves.rebalance;
import static io.ringroute.sql.Moves.run;
import static io.ringroute.sql.Moves.start;
import static io.ringroute.sql.Moves.two;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.sql.shop.Shop;
import io.ringroute.testing.MariaDb;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

/** A move under the limits of drivers and servers, and what it tells the operator. */
@ExtendWith(OutputCaptureExtension.class)
class MoveSetbacksTest {

    private static final String SALE =
            "create table sale (id int primary key, tenant varchar(20), email varchar(40), constraint one_email unique (email))";

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "postgres | ?prepareThreshold=-1&socketTimeout=1&queryTimeout=1&options=-c%20statement_timeout=900%20-c%20lock_timeout=100",
                "mariadb | ?socketTimeout=900&sessionVariables=max_statement_time=0.9,innodb_lock_wait_timeout=1,sql_select_limit=2",
                "mysql | ?socketTimeout=900&sessionVariables=max_execution_time=900,innodb_lock_wait_timeout=1,sql_safe_updates=1,sql_mode='ANSI,NO_BACKSLASH_ESCAPES'"
            })
    void theCleanUpOutwaitsALockUnderEveryTimeout(String product, String limits, CapturedOutput log)
            throws SQLException {
        List<SqlDatabase> shards = two(product, SALE);
        for (int id = 1; id <= 3; id++) {
            shards.get(0).direct().update("insert into sale values (?, ?, ?)", id, LEAVING.get(0), "a\\'" + id);
        }
        List<String> before = Moves.rows("select * from sale", shards.get(0));
        try (SqlApp app = start(plain(Moves.at(shards, url -> url + limits)), "sale");
                Connection blocker = shards.get(0).direct().getDataSource().getConnection();
                Statement lock = blocker.createStatement()) {
            blocker.setAutoCommit(false);
            lock.execute("select * from sale for update");
            app.bean(Rebalancer.class).start(null);
            await().atMost(PATIENCE).until(() -> SqlApp.counts(shards, "sale").equals(List.of(3, 3)));
            awaitNote(app, "Waiting for a statement on shard 's0'");
            blocker.rollback();
            assertThat(outcome(app)).isEqualTo("balanced");
        }
        assertThat(SqlApp.counts(shards, "sale")).containsExactly(0, 3);
        assertThat(Moves.rows("select * from sale", shards.get(1))).isEqualTo(before);
        assertThat(log).doesNotContain("will try again");
    }

    @Test
    void aWaitForATablesLockIsShownUntilItEnds() throws SQLException {
        List<SqlDatabase> shards = two("postgres", SALE);
        shards.get(0).direct().update("insert into sale values (1, ?, null)", LEAVING.get(0));
        try (SqlApp app = start(plain(shards), "sale");
                Connection blocker = shards.get(0).direct().getDataSource().getConnection();
                Statement write = blocker.createStatement()) {
            blocker.setAutoCommit(false);
            write.execute("insert into sale values (2, '" + STAYING.get(0) + "', null)");
            app.bean(Rebalancer.class).start(null);
            awaitNote(app, "holds a lock on the table \"sale\" on shard 's0'");
            blocker.rollback();
            assertThat(outcome(app)).isEqualTo("balanced");
        }
    }

    /** The test is the watchdog, and a lock makes the statement a long one. */
    @Test
    void aCleanUpThatIsKilledGoesOnInSteps() throws SQLException {
        List<SqlDatabase> shards = two("postgres", SALE);
        shards.get(0).direct().update("insert into sale values (1, ?, null)", LEAVING.get(0));
        String blocked =
                "pg_stat_activity where datname = current_database() and wait_event_type = 'Lock' and query like ";
        try (SqlApp app = start(plain(shards), "sale");
                Connection blocker = shards.get(0).direct().getDataSource().getConnection();
                Statement lock = blocker.createStatement()) {
            blocker.setAutoCommit(false);
            lock.execute("select * from sale for update");
            app.bean(Rebalancer.class).start(null);
            await().atMost(PATIENCE).until(() -> {
                shards.get(0).direct().execute("select pg_terminate_backend(pid) from " + blocked + "'with %'");
                return SqlApp.counts(shards, blocked + "'delete %'").get(0) > 0;
            });
            blocker.rollback();
            assertThat(outcome(app)).isEqualTo("balanced");
        }
        assertThat(SqlApp.counts(shards, "sale")).containsExactly(0, 1);
    }

    @Test
    void aConnectionThatAlwaysBreaksIsNoOutage() {
        List<SqlDatabase> shards = two("postgres", SALE);
        shards.get(0).direct().update("insert into sale values (1, ?, null)", LEAVING.get(0));
        run(shards.get(1), "alter table sale add check (pg_terminate_backend(pg_backend_pid()))");
        try (SqlApp app = start(plain(shards), "sale")) {
            app.bean(Rebalancer.class).start(null);
            assertThat(outcome(app)).contains("Shard 's1'", "answers short calls");
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "h2 | | one_email",
                "mariadb | | one_email",
                "mysql | | one_email",
                "postgres | alter table sale add check (id > 1 or email::int > 0) | 22P02"
            })
    void aFailureShowsNoValues(String product, String onTarget, String named, CapturedOutput log) {
        List<SqlDatabase> shards = two(product, SALE);
        String secret = "jo' for key 'secret\n@example.com";
        // That driver logs each error itself.
        try (SqlApp app = start(Moves.withResident(shards).with("logging.level.org.mariadb.jdbc=off"), "sale")) {
            shards.get(0).direct().update("insert into sale values (1, ?, ?)", LEAVING.get(0), secret);
            shards.get(1).direct().update("insert into sale values (2, ?, ?)", Moves.RESIDENT, secret);
            if (onTarget != null) {
                run(shards.get(1), onTarget);
            }
            app.bean(Rebalancer.class).start(null);
            assertThat(outcome(app)).containsIgnoringCase(named).doesNotContain("jo'", "secret", "example");
        }
        assertThat(log).containsIgnoringCase(named).doesNotContain("secret");
    }

    @ParameterizedTest
    @ValueSource(strings = {"mariadb", "mysql"})
    void whatAUserWithFewRightsCannotDoIsAnObstacle(String product) {
        List<SqlDatabase> owners = two(product, SALE);
        owners.get(0).direct().update("insert into sale values (1, ?, null)", LEAVING.get(0));
        run(owners.get(0), "create user modest@'127.0.0.1'");
        owners.forEach(shard -> run(shard, "grant create, select, insert, update on * to modest@'127.0.0.1'"));
        run(owners.get(1), "create trigger stamp before insert on sale for each row set new.email = 'changed'");
        try (SqlApp app = start(plain(Moves.as("modest", owners)), "sale")) {
            assertThat(obstacles(app))
                    .contains("'sale' on shard 's0' cannot be written", "DELETE command denied")
                    .contains(product.equals("mysql") ? "Grant the user TRIGGER" : "'stamp'");
        }
        run(owners.get(1), "drop trigger stamp");
        owners.forEach(shard -> run(shard, "grant delete, trigger on sale to modest@'127.0.0.1'"));
        try (SqlApp app = start(plain(Moves.as("modest", owners)), "sale")) {
            rebalance(app);
        }
        assertThat(SqlApp.counts(owners, "sale")).containsExactly(0, 1);
    }

    @Test
    void aStatementLogAndANarrowCharacterSetAreObstacles() {
        List<SqlDatabase> shards = two("mysql", SALE);
        try (SqlApp app = start(
                plain(Moves.at(
                        shards, url -> url + "?characterEncoding=latin1&sessionVariables=binlog_format=STATEMENT")),
                "sale")) {
            assertThat(obstacles(app)).contains("BINLOG_FORMAT = STATEMENT", "Connect with utf8mb4");
        }
    }

    @Test
    void theAdvisedCollationExistsOnMariaDbUnderConnectorJ() {
        List<SqlDatabase> shards =
                List.of(MariaDb.shared().newDatabase(), MariaDb.shared().newDatabase());
        String advice = SqlApp.refusal(TestApp.of(Shop.class)
                .sqlShards(Moves.byConnectorJ(shards))
                .with(
                        "spring.jpa.hibernate.ddl-auto=create",
                        "spring.jpa.database-platform=org.hibernate.dialect.MariaDBDialect"));
        String alter = advice.substring(advice.indexOf("ALTER TABLE"), advice.indexOf("; If Hibernate"));
        assertThat(alter).contains("utf8mb4_nopad_bin");
        run(shards.get(0), "set foreign_key_checks = 0;\n" + alter);
    }

    /** As on a managed server, whose catalog does not show what its extension allows. */
    @Test
    void passingTriggersByIsTriedAndNotAskedFor() {
        List<SqlDatabase> owners = two("postgres", SALE);
        run(owners.get(0), """
create role managed login;
alter role managed set search_path = public, pg_catalog;
grant set on parameter session_replication_role to managed""");
        owners.forEach(shard -> run(shard, """
grant create on schema public to managed;
alter table sale owner to managed;
create function has_parameter_privilege(text, text) returns boolean language sql as 'select false';
create function never() returns trigger language plpgsql as 'begin return null; end';
create trigger never before insert on sale for each row execute function never()"""));
        try (SqlApp app = start(plain(Moves.as("managed", owners)), "sale")) {
            assertThat(obstacles(app)).isEmpty();
        }
    }

    private static String obstacles(SqlApp app) {
        return String.join("\n", app.bean(MovableStore.class).obstacles("s0", "s1"));
    }

    private static void awaitNote(SqlApp app, String part) {
        TopologyKeeper keeper = app.bean(TopologyKeeper.class);
        await().atMost(PATIENCE)
                .untilAsserted(() -> assertThat(
                                keeper.current().record().transition().control().note())
                        .contains(part));
    }
}
