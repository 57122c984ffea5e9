package io.ringroute.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.testing.SqlDatabase;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.jdbc.core.simple.JdbcClient;

/** The heartbeat on SQL, and what it shows about the claim to be the only instance. */
class SingleInstanceTest {

    private static final int KEYS = 200;
    private static final String NOTES = "create table note (id varchar(20) primary key, tenant varchar(20))";

    @Test
    void aSecondInstanceStopsAMoveThatCannotFenceIt() {
        List<SqlDatabase> shards = Moves.two("h2", NOTES);
        Moves.LEAVING
                .subList(0, KEYS)
                .forEach(key -> shards.get(0).direct().update("insert into note values (?, ?)", key, key));
        try (SqlApp app = Moves.start(Moves.plain(shards).with("ringroute.rebalance.unit-records=10"), "note")) {
            Rebalancer rebalancer = app.bean(Rebalancer.class);
            rebalancer.start(1L);
            SqlApp second = Moves.start(Moves.plain(shards).with("ringroute.rebalance.single-instance=false"), "note");
            try (second) {
                assertThat(Moves.outcome(app)).contains("another instance is using these shards");
                assertThatThrownBy(() -> rebalancer.start(0L)).hasMessageContaining("another instance");
            }
            await().atMost(Moves.PATIENCE)
                    .until(() -> !app.bean(TopologyKeeper.class).hearsAnotherInstance());
            rebalancer.start(0L);
            assertThat(Moves.outcome(app)).isEqualTo("balanced");
        }
        assertThat(SqlApp.counts(shards, "note")).containsExactly(0, KEYS);
    }

    @Test
    void anOverlookedInstanceWithOneShardIsHeardAndStopsGuessing() {
        List<SqlDatabase> shards = Moves.two("h2", NOTES);
        shards.get(0).direct().update("insert into note values ('1', ?)", Moves.LEAVING.get(0));
        try (SqlApp old = Moves.start(Moves.plain(shards.subList(0, 1)), "note");
                SqlApp app = Moves.start(Moves.plain(shards), "note")) {
            await().atMost(Moves.PATIENCE).until(app.bean(TopologyKeeper.class)::hearsAnotherInstance);
            assertThatThrownBy(() -> app.bean(Rebalancer.class).start(0L)).hasMessageContaining("another instance");

            JdbcClient unscoped = old.bean(JdbcClient.class);
            // Two statements in one text cannot be read, so only a lone shard may run them.
            Supplier<Long> count = () -> unscoped.sql("select count(*) from note; select 1")
                    .query(Long.class)
                    .single();
            assertThat(count.get()).isOne();
            app.bean(TopologyKeeper.class).change(record -> record.withOrphaned(List.of("s1")));
            old.bean(TopologyKeeper.class).refresh();
            assertThatThrownBy(count::get).hasMessageContaining("rows are on several shards");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"h2", "postgres", "mariadb"})
    void theHeartbeatStaysOutOfATableThatIsBeingRestored(String product) {
        List<SqlDatabase> shards = Moves.two(product, NOTES);
        try (SqlApp app = Moves.start(Moves.plain(shards))) {
            await().atMost(Moves.PATIENCE)
                    .untilAsserted(() -> assertThat(SqlApp.counts(shards, "ringroute_topology"))
                            .containsExactly(2, 2));
            shards.get(1).direct().execute("delete from ringroute_topology");
            app.bean(SqlShardStore.class).writeHeartbeat("s1", "late");
            assertThat(SqlApp.counts(shards, "ringroute_topology")).containsExactly(2, 0);
        }
    }
}
