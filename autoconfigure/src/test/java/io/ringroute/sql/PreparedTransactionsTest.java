package io.ringroute.sql;

import static io.ringroute.sql.Moves.LEAVING;
import static io.ringroute.sql.SqlApp.counts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.micrometer.core.instrument.MeterRegistry;
import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.commit.Coordinator;
import io.ringroute.internal.jdbc.commit.Coordinator.Step;
import io.ringroute.internal.jdbc.commit.Resolver;
import io.ringroute.internal.jdbc.routing.Access;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import io.ringroute.internal.jdbc.shard.ShardPools;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

/** What two-phase commit needs of the servers, and how it meets moves and other installations. */
class PreparedTransactionsTest {

    private static final String TABLES = "create table sale (id int primary key, tenant varchar(40) not null);\n"
            + "create table outbox (id int primary key);\ncreate table memo (id int primary key)";

    private static TestApp withOutbox(List<SqlDatabase> shards) {
        return Moves.plain(shards).with("ringroute.jdbc.tables[0].name=outbox", "ringroute.jdbc.tables[0].place=home");
    }

    private static void sell(SqlApp app) {
        String tenant = LEAVING.get(0);
        app.inTransaction(() -> {
            app.update(tenant, "insert into sale values (1, ?)", tenant);
            app.update(tenant, "insert into outbox values (1)");
        });
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void aServerWithoutPreparedTransactionsIsNamedAtTheStartAndInTheRefusal(CapturedOutput output) {
        try (Postgres server = Postgres.dedicated(0)) {
            List<SqlDatabase> shards = List.of(server.newDatabase(), server.newDatabase());
            shards.forEach(shard -> Moves.run(shard, TABLES));
            try (SqlApp app = Moves.start(withOutbox(shards), "sale")) {
                assertThat(output).contains("max_prepared_transactions");
                assertThatThrownBy(() -> sell(app))
                        .isInstanceOf(RoutingException.class)
                        .hasMessageContainingAll("max_prepared_transactions", "Nothing was committed");
                assertThat(counts(shards, "sale")).containsOnly(0);
                assertThat(counts(shards, "outbox")).containsOnly(0);

                // Neither a function nor a lock is taken for a write.
                app.inTransaction(() -> {
                    app.jdbc().queryForList("select md5(id::text) from outbox for update");
                    app.update(LEAVING.get(0), "insert into sale values (1, ?)", LEAVING.get(0));
                });
                assertThat(counts(shards, "sale")).containsExactly(0, 1);
            }
        }
    }

    @Test
    void aUserThatMayNotCreateTablesIsToldWhichToCreate() {
        List<SqlDatabase> owners = Moves.two("postgres", TABLES);
        String user = "u" + UUID.randomUUID().toString().replace("-", "");
        String grant = "grant select, insert, update, delete on all tables in schema public to " + user;
        Moves.start(withOutbox(owners), "sale").close();
        Moves.run(owners.get(0), "create role " + user + " login");
        owners.forEach(shard -> Moves.run(shard, grant));
        try (SqlApp app = Moves.start(withOutbox(Moves.as(user, owners)), "sale")) {
            String ddl = "create table ringroute_commits (id char(24) primary key, shards text not null)";
            assertThatThrownBy(() -> sell(app)).hasMessageContainingAll(ddl, "Nothing was committed");
            owners.forEach(shard -> Moves.run(shard, ddl + ";\n" + grant));
            sell(app);
            assertThat(counts(owners, "sale")).containsExactly(0, 1);
            assertThat(counts(owners, "outbox")).containsExactly(1, 0);
        }
    }

    /** On MariaDB the first database decides, so a row that is about to move can be prepared. */
    @Test
    void aPreparedRowIsInDoubtForItsOwnInstallationAloneAndAMoveWaitsForIt() {
        List<SqlDatabase> shards = Moves.two("mariadb", TABLES);
        shards.get(0).direct().update("insert into sale values (0, ?)", LEAVING.get(0));
        try (SqlApp neighbour = Moves.start(withOutbox(Moves.two("mariadb", TABLES)));
                SqlApp app = Moves.start(withOutbox(shards).with("ringroute.jdbc.commit-timeout=1m"), "sale")) {
            app.bean(Coordinator.class).watch(step -> {
                if (step == Step.BRANCH_PREPARED) {
                    await().atMost(Moves.PATIENCE).until(() -> health(app).equals(Status.UNKNOWN));
                    assertThat(app.bean(MeterRegistry.class)
                                    .get("ringroute.transactions.in.doubt")
                                    .gauge()
                                    .value())
                            .isOne();
                    assertThat(health(neighbour)).isEqualTo(Status.UP);
                    app.bean(Resolver.class).close();
                } else if (step == Step.DECIDED) {
                    throw new IllegalStateException("The instance dies.");
                }
            });
            app.inTransaction(() -> {
                app.bean(SqlRouter.class)
                        .pinnedTo("s1", Access.REFERENCE, () -> app.jdbc().update("insert into memo values (1)"));
                app.update(LEAVING.get(1), "insert into sale values (1, ?)", LEAVING.get(1));
            });
            assertThat(app.bean(Coordinator.class).commits()).isOne();

            app.bean(Rebalancer.class).start(null);
            await().during(Duration.ofSeconds(1))
                    .untilAsserted(() -> assertThat(counts(shards, "sale")).containsExactly(1, 0));
            try (Resolver successor = new Resolver(
                    app.bean(Coordinator.class), app.bean(TopologyKeeper.class).availability())) {
                successor.start();
                assertThat(Moves.outcome(app)).isEqualTo("balanced");
            }
            assertThat(counts(shards, "sale")).containsExactly(0, 2);
        }
    }

    @Test
    void aLoginThatCannotSeePreparedBranchesKeepsTheirDecisions() {
        List<SqlDatabase> owners = Moves.two("mysql", TABLES);
        String user = "u" + UUID.randomUUID().toString().substring(0, 8);
        Moves.run(
                owners.get(0),
                "create user " + user + ";\ngrant select, insert, update, delete, create on *.* to " + user
                        + ";\ncreate table ringroute_commits (id char(24) primary key, shards text not null)"
                        + ";\ninsert into ringroute_commits values (repeat('a', 24), left(md5('s1'), 8))");
        List<SqlDatabase> decider = owners.subList(0, 1);
        try (SqlApp app = Moves.start(withOutbox(Moves.as(user, owners)), "sale")) {
            app.bean(Resolver.class).start();
            await().during(Duration.ofMillis(500))
                    .untilAsserted(() ->
                            assertThat(counts(decider, "ringroute_commits")).containsExactly(1));
            Moves.run(owners.get(0), "grant xa_recover_admin on *.* to " + user);
            await().atMost(Moves.PATIENCE)
                    .untilAsserted(() ->
                            assertThat(counts(decider, "ringroute_commits")).containsExactly(0));
        }
    }

    /** The two that have the reserve could be waiting for a lock of the third's. */
    @Test
    void aSecondConnectionComesFromThePoolWhileTheReserveIsTaken() throws Exception {
        try (SqlApp app = Moves.start(
                withOutbox(Moves.two("h2", TABLES)).with("spring.datasource.hikari.maximum-pool-size=1"), "sale")) {
            ShardPools pools = app.bean(ShardPools.class);
            BorrowedConnection main = pools.lend("s1", new AtomicInteger());
            List<BorrowedConnection> reserve =
                    List.of(pools.lend("s1", new AtomicInteger(1)), pools.lend("s1", new AtomicInteger(1)));
            FutureTask<BorrowedConnection> third = new FutureTask<>(() -> pools.lend("s1", new AtomicInteger(1)));
            Thread waiting = new Thread(third);
            waiting.start();
            await().until(() -> waiting.getState() == Thread.State.TIMED_WAITING);
            pools.takeBack(main);

            BorrowedConnection lent = third.get();
            assertThat(lent.connection.isValid(1)).isTrue();
            for (BorrowedConnection each : List.of(lent, reserve.get(0), reserve.get(1))) {
                pools.takeBack(each);
            }
        }
    }

    private static Status health(SqlApp app) {
        return app.context()
                .getBean("ringrouteTransactionsHealthIndicator", HealthIndicator.class)
                .health()
                .getStatus();
    }
}
