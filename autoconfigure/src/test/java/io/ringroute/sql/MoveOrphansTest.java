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

import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.rebalance.mover.RebalancePlan;
import io.ringroute.internal.rebalance.store.MembershipTable;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rows on another shard than their key's are brought home, and keep a rebalance from being balanced until they are. */
class MoveOrphansTest {

    private static final String TABLES = """
            create table sale (id int primary key, tenant varchar(20), amount int, amends int, foreign key (amends) references sale (id));
            create table tag (sale int not null, name varchar(20), foreign key (sale) references sale (id))""";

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

    @Test
    void noMergeIsRecordedWhileAnInstanceOfTheFirstReleaseRuns() {
        List<SqlDatabase> shards = two("postgres", TABLES);
        try (SqlApp app = start(plain(shards), "sale")) {
            sell(shards.get(1), 1, STAYING.get(0), 10);
            // A member with any number for its id, which has answered every barrier.
            MembershipTable members = app.bean(MembershipTable.class);
            members.add("s1", 7);
            members.report("s1", 7, Long.MAX_VALUE, Long.MAX_VALUE);
            run(
                    shards.get(0),
                    "alter table ringroute_topology add constraint readable check (content not like 'format 2%')");

            app.bean(Rebalancer.class).start(null);
            assertThat(Moves.outcome(app)).contains("An instance of Ringroute 0.1.0 is running");
            assertThat(SqlApp.counts(shards, "sale")).containsExactly(0, 1);

            members.remove("s1", 7);
            run(shards.get(0), "alter table ringroute_topology drop constraint readable");
            rebalance(app);
            assertThat(SqlApp.counts(shards, "sale")).containsExactly(1, 0);
            assertThat(rows(
                            "select left(content, 8) from ringroute_topology where content like 'format%'",
                            shards.get(0), shards.get(1)))
                    .containsOnly("[format 1]");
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
