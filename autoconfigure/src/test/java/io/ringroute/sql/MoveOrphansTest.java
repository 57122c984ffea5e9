package io.ringroute.sql;

import static io.ringroute.sql.Moves.LEAVING;
import static io.ringroute.sql.Moves.STAYING;
import static io.ringroute.sql.Moves.plain;
import static io.ringroute.sql.Moves.rebalance;
import static io.ringroute.sql.Moves.rows;
import static io.ringroute.sql.Moves.run;
import static io.ringroute.sql.Moves.start;
import static io.ringroute.sql.Moves.two;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.rebalance.mover.RebalancePlan;
import io.ringroute.internal.rebalance.store.MembershipTable;
import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.topology.Availability;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rows on another shard than their key's are brought home, and keep a rebalance from being balanced until they are. */
class MoveOrphansTest {

    private static final String TABLES = """
            create table sale (id int primary key, tenant varchar(20), amount int, amends int, foreign key (amends) references sale (id));
            create table tag (sale int not null, name varchar(20), foreign key (sale) references sale (id))""";

    private static final String[] QUICK = {"ringroute.limits.check-interval=200ms", "ringroute.rebalance.lease=1s"};

    private static void sell(SqlDatabase shard, int id, String key, int amount) {
        shard.direct().update("insert into sale values (?, ?, ?, ?)", id, key, amount, id);
        shard.direct().update("insert into tag values (?, 'twice'), (?, 'twice')", id, id);
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgres", "h2", "mariadb"})
    void orphansJoinTheRowsThatTheirKeyHasGainedSince(String product) {
        List<SqlDatabase> shards = two(product, TABLES);
        try (SqlApp app = start(plain(shards), "sale")) {
            sell(shards.get(0), 1, LEAVING.get(0), 10);
            sell(shards.get(1), 2, LEAVING.get(0), 20);
            shards.forEach(shard -> sell(shard, 3, LEAVING.get(0), 30));
            sell(shards.get(1), 4, STAYING.get(0), 40);

            rebalance(app);
            assertThat(shards.stream().map(shard -> rows("select id, amount, amends from sale", shard)))
                    .containsExactly(List.of("[4, 40, 4]"), List.of("[1, 10, 1]", "[2, 20, 2]", "[3, 30, 3]"));
            assertThat(SqlApp.counts(shards, "tag")).containsExactly(2, 6);

            sell(shards.get(0), 5, LEAVING.get(0), 50);
            sell(shards.get(0), 2, LEAVING.get(0), 21);
            app.bean(Rebalancer.class).start(null);
            assertThat(Moves.outcome(app))
                    .containsIgnoringCase("Rows of 'sale' cannot be copied")
                    .contains("belong on 's1'");
            assertThat(SqlApp.counts(shards, "sale")).containsExactly(3, 3);
            assertThat(app.partitions()
                            .onEachShard(() ->
                                    app.jdbc().queryForObject("select amount from sale where id = 2", Integer.class)))
                    .isEqualTo(Map.of("s0", 21, "s1", 20));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"postgres", "h2", "mariadb", "mysql"})
    void anAggregateThatIsNoExactCopyOfTheOwnersIsRefused(String product) {
        List<SqlDatabase> shards = two(product, TABLES + """
;
create table line (id int primary key, tenant varchar(20), sale int not null, foreign key (sale) references sale (id));
create table part (id int primary key, line int not null, foreign key (line) references line (id))""");
        try (SqlApp app = start(plain(shards), "sale", "line")) {
            for (SqlDatabase shard : shards) {
                sell(shard, 1, LEAVING.get(0), 10);
                shard.direct().update("insert into line values (1, ?, 1)", LEAVING.get(0));
            }
            // Rows that the application has since deleted on the owner.
            Map<String, String> stale =
                    Map.of("tag", "(1, 'twice')", "line", "(2, '" + LEAVING.get(0) + "', 1)", "part", "(1, 1)");
            stale.forEach((table, row) -> {
                List<String> live = rows("select * from " + table, shards.get(1));
                run(shards.get(0), "insert into " + table + " values " + row);
                app.bean(Rebalancer.class).start(null);

                assertThat(Moves.outcome(app))
                        .containsIgnoringCase("'" + table + "'")
                        .contains("no exact copy");
                assertThat(rows("select * from " + table, shards.get(1))).isEqualTo(live);
                assertThat(SqlApp.counts(shards, table)).containsExactly(live.size() + 1, live.size());
                run(shards.get(1), "insert into " + table + " values " + row);
            });
            rebalance(app);
            assertThat(SqlApp.counts(shards, "tag")).containsExactly(0, 3);
        }
    }

    @Test
    void aMergeWhoseConnectionAlwaysBreaksFailsAndLetsItsTenantsThrough() {
        List<SqlDatabase> shards = two("postgres", TABLES);
        run(shards.get(1), "alter table sale add check (id = 2 or pg_terminate_backend(pg_backend_pid()))");
        try (SqlApp app = start(plain(shards).with("ringroute.rebalance.max-wait=5s"), "sale")) {
            sell(shards.get(0), 1, LEAVING.get(0), 10);
            sell(shards.get(1), 2, LEAVING.get(0), 20);
            app.bean(Rebalancer.class).start(null);

            assertThat(Moves.outcome(app)).contains("Shard 's1'", "answers short calls");
            assertThat(app.query(LEAVING.get(0), "select amount from sale", Integer.class))
                    .isEqualTo(20);
            assertThat(SqlApp.counts(shards, "sale")).containsExactly(1, 1);
        }
    }

    /** 0.1.0 takes any number for its id. This member has answered every barrier, or none. */
    private static void joinAsFirstRelease(SqlApp app, long answered) {
        MembershipTable members = app.bean(MembershipTable.class);
        members.add("s0", 7);
        members.report("s0", 7, answered, answered);
    }

    private static void assertWaitsForTheUpgrade(SqlApp app) {
        assertThatThrownBy(() -> app.bean(Rebalancer.class).start(null))
                .hasMessageContainingAll("Ringroute 0.1.0", "Upgrade or stop it");
    }

    @ParameterizedTest
    @ValueSource(strings = {"orphan", "separator", "declared"})
    void whatTheFirstReleaseWouldGetWrongWaitsForTheUpgradeAndThenKeepsThatReleaseOut(String kind) {
        List<SqlDatabase> shards = two("postgres", TABLES);
        TestApp settings = Moves.withResident(shards);
        if (kind.equals("declared")) {
            settings.with("ringroute.jdbc.tables[0].name=batch_*", "ringroute.jdbc.tables[0].place=home");
        }
        String key = Stream.iterate(0, i -> i + 1)
                .map(i -> (kind.equals("separator") ? "a\u001f" : "a") + i)
                .filter(each -> Moves.RING.resolveForCreate(each).equals("s1"))
                .findFirst()
                .orElseThrow();
        try (SqlApp app = start(settings, "sale")) {
            sell(shards.get(0), 1, kind.equals("orphan") ? Moves.RESIDENT : key, 10);
            joinAsFirstRelease(app, Long.MAX_VALUE);
            run(
                    shards.get(0),
                    "alter table ringroute_topology add constraint readable check (content not like 'format 2%')");

            assertWaitsForTheUpgrade(app);
            // The second start is a resume.
            assertWaitsForTheUpgrade(app);
            assertThat(SqlApp.counts(shards, "sale")).containsExactly(1, 0);

            TopologyKeeper keeper = app.bean(TopologyKeeper.class);
            await().until(() -> !keeper.current().isRebalancing());
            app.bean(MembershipTable.class).remove("s0", 7);
            run(shards.get(0), """
alter table ringroute_topology drop constraint readable;
alter table ringroute_topology add check (content not like 'format 1%RUNNING%')""");
            rebalance(app);
            assertThat(SqlApp.counts(shards, "sale")).containsExactly(0, 1);
            assertThat(rows(
                            "select left(content, 8) from ringroute_topology where content like 'format%'",
                            shards.get(0), shards.get(1)))
                    .containsOnly("[format 1]");
        }
    }

    @Test
    void aFirstReleaseThatWasKilledDoesNotHoldUpARebalanceForGood() {
        List<SqlDatabase> shards = two("postgres", TABLES);
        try (SqlApp app = start(plain(shards).with(QUICK), "sale")) {
            sell(shards.get(1), 1, STAYING.get(0), 10);
            joinAsFirstRelease(app, 0);

            assertWaitsForTheUpgrade(app);
            await().atMost(Moves.PATIENCE)
                    .ignoreExceptionsInstanceOf(Refusal.class)
                    .untilAsserted(() -> rebalance(app));
            assertThat(SqlApp.counts(shards, "sale")).containsExactly(1, 0);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"receipt values (9)", "receipt values (null)", "sale values (1, null, 0, null)"})
    void aDrainedShardThatHoldsARowWithoutAKeyCannotBeDropped(String row) {
        List<SqlDatabase> shards = two("h2", TABLES + ";\ncreate table receipt (sale int)");
        Supplier<TestApp> drained = () -> plain(shards)
                .with(
                        "ringroute.shards.s1.weight=0",
                        "ringroute.jdbc.tables[0].name=sale",
                        "ringroute.jdbc.tables[0].key=tenant",
                        "ringroute.jdbc.tables[1].name=receipt",
                        "ringroute.jdbc.tables[1].parent=sale",
                        "ringroute.jdbc.tables[1].parent-columns=sale");
        String table = row.split(" ", -1)[0];
        start(drained.get()).close();
        run(shards.get(1), "insert into " + row);
        try (SqlApp app = start(drained.get())) {
            assertThat(Moves.outcome(app)).isEqualTo("pending");
            assertThat(app.bean(Rebalancer.class).verify().keyless()).isEqualTo(1);
            assertThat(Moves.outcome(app)).isEqualTo("pending");
            assertThatThrownBy(() -> app.bean(Rebalancer.class).start(null))
                    .message()
                    .containsIgnoringCase("'" + table + "'");
            assertThat(SqlApp.refusal(plain(shards.subList(0, 1)))).contains("[s1] hold data");

            run(shards.get(1), "delete from " + table);
            rebalance(app);
        }
    }

    @Test
    void aDrainedShardThatIsDownIsNotTakenForEmpty() {
        List<SqlDatabase> shards = two("postgres", TABLES);
        String name = shards.get(1).direct().queryForObject("select current_database()", String.class);
        try (SqlApp app = start(plain(shards).with(QUICK).with("ringroute.shards.s1.weight=0"), "sale")) {
            Availability availability = app.bean(TopologyKeeper.class).availability();
            sell(shards.get(1), 1, "left", 10);
            run(shards.get(0), "alter database " + name + " allow_connections false");
            shards.get(0)
                    .direct()
                    .execute("select pg_terminate_backend(pid) from pg_stat_activity where datname = '" + name + "'");
            await().atMost(Moves.PATIENCE).until(() -> !availability.isUp("s1"));

            assertThatThrownBy(() -> app.bean(Rebalancer.class).start(null))
                    .hasMessageContainingAll("'s1'", "may still hold records");

            run(shards.get(0), "alter database " + name + " allow_connections true");
            await().atMost(Moves.PATIENCE).until(() -> availability.isUp("s1"));
            // The pool may still lend a connection that was ended above.
            await().atMost(Moves.PATIENCE)
                    .ignoreExceptionsInstanceOf(ShardUnavailableException.class)
                    .untilAsserted(() -> rebalance(app));
            assertThat(SqlApp.counts(shards, "sale")).containsExactly(1, 0);
        }
    }

    @Test
    void aDrainedShardThatHoldsAnOrphanCannotBeDropped() {
        List<SqlDatabase> shards = two("h2", TABLES);
        Supplier<TestApp> drained = () -> plain(shards)
                .with(
                        "ringroute.shards.s1.weight=0",
                        "ringroute.jdbc.tables[0].name=sale",
                        "ringroute.jdbc.tables[0].key=tenant");
        start(drained.get()).close();
        sell(shards.get(1), 1, "left", 10);
        try (SqlApp app = start(drained.get())) {
            assertThat(Moves.outcome(app)).isEqualTo("pending");
        }
        assertThat(SqlApp.refusal(plain(shards.subList(0, 1)))).contains("[s1] hold data");
        try (SqlApp app = start(drained.get())) {
            assertThat(app.bean(Rebalancer.class).plan().steps())
                    .containsExactly(new RebalancePlan.Step("s1", "s0", 1));
            rebalance(app);
        }
        try (SqlApp app = start(plain(shards.subList(0, 1)), "sale")) {
            assertThat(app.query("left", "select amount from sale", Integer.class))
                    .isEqualTo(10);
        }
    }

    @Test
    void aMergeThatWasBrokenOffAfterItsCopyIsFinishedEvenIfPaused() {
        List<SqlDatabase> shards = two("h2", TABLES);
        try (SqlApp app = start(plain(shards), "sale")) {
            shards.forEach(shard -> sell(shard, 1, LEAVING.get(0), 10));
            sell(shards.get(1), 2, LEAVING.get(0), 20);
            ChunkMove frozen = ChunkMove.merging("s0", "s1", Set.of(new RecordKey(LEAVING.get(0), null)))
                    .in(ChunkMove.Phase.FROZEN)
                    .with(ChunkMove.Flag.SQL_SURPLUS, true);
            app.bean(TopologyKeeper.class)
                    .change(record -> record.withTransition(new Transition(
                            record.rules(),
                            List.of(),
                            frozen,
                            new Transition.Control(Transition.State.PAUSED, false, 0, 0, ""),
                            new Transition.Progress(0, 1, 0, 0))));

            assertThat(app.partitions()
                            .onEachShard(() -> app.jdbc().queryForObject("select count(*) from sale", Integer.class)))
                    .isEqualTo(Map.of("s0", 0, "s1", 2));
        }
    }
}
