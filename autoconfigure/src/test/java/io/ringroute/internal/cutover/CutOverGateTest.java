package io.ringroute.internal.cutover;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.ringroute.DataMovedException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.ChunkMove.Phase;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The invariants in {@link CutOverGate}'s comment. */
class CutOverGateTest {

    private static final Duration NEVER = Duration.ofDays(1);

    @AutoClose
    private final MovingShards shards = new MovingShards();

    private final CutOverGate gate = new CutOverGate(shards.keeper, NEVER, NEVER);

    private RouteLock locked(RouteLock lock, Route route) {
        assertThat(gate.tryLock(lock, Store.JDBC, route)).isTrue();
        return lock;
    }

    private boolean passes(Store store, Route route) {
        try (RouteLock lock = gate.openUnthreaded()) {
            return gate.tryLock(lock, store, route);
        }
    }

    @Test
    void aRouteOfAnEarlierTopologyCannotBeLocked() {
        Route earlier = shards.routeOf("moving");
        shards.enter(Phase.COPYING);
        assertThat(passes(Store.JDBC, earlier)).isFalse();
        assertThat(passes(Store.JDBC, shards.routeOf("moving"))).isTrue();
    }

    @Test
    void onlyEarlierRoutesToTheChunkDelayTheMover() {
        RouteLock keyed = locked(gate.open(), shards.routeOf("moving"));
        RouteLock scatter = locked(gate.open(), shards.scatter());
        locked(gate.open(), shards.routeOf("staying"));
        locked(gate.open(), shards.routeOf("elsewhere"));
        Topology copying = shards.enter(Phase.COPYING);
        locked(gate.open(), shards.routeOf("moving"));

        assertThat(gate.isDrained(copying)).isFalse();
        keyed.close();
        assertThat(gate.isDrained(copying)).isFalse();
        scatter.close();
        assertThat(gate.isDrained(copying)).isTrue();
        assertThat(gate.isDrained(shards.enter(Phase.FROZEN))).isFalse();
    }

    @Test
    void aFreezeStopsTheChunkAndScattersButNoOtherKey() {
        shards.enter(Phase.FROZEN);
        for (Store store : Store.values()) {
            assertThat(passes(store, shards.routeOf("moving"))).isFalse();
            assertThat(passes(store, shards.scatter())).isFalse();
            assertThat(passes(store, shards.routeOf("staying"))).isTrue();
        }
    }

    @Test
    void onlySqlScattersWaitForOrphansToGo() {
        shards.enter(Phase.CLEANING, ChunkMove.Flag.SQL_SURPLUS);
        assertThat(passes(Store.JDBC, shards.scatter())).isFalse();
        assertThat(passes(Store.MONGODB, shards.scatter())).isTrue();
        assertThat(passes(Store.JDBC, shards.routeOf("moving"))).isTrue();
    }

    @Test
    void aWaitingCallGoesToTheTargetAfterTheCommit() throws Exception {
        shards.enter(Phase.FROZEN);
        FutureTask<Route> call =
                new FutureTask<>(() -> gate.lock(gate.open(), Store.JDBC, () -> shards.routeOf("moving")));
        Thread caller = new Thread(call);
        caller.start();
        await().pollDelay(Duration.ZERO).until(() -> caller.getState() == Thread.State.TIMED_WAITING);
        assertThat(gate.isDrained(shards.keeper.current())).isTrue();

        shards.enter(Phase.CLEANING);
        assertThat(call.get().shards()).containsExactly("s1");
    }

    @Test
    void aCallGivesUpAfterTheLongestWait() {
        CutOverGate impatient = new CutOverGate(shards.keeper, Duration.ZERO, NEVER);
        shards.enter(Phase.FROZEN);
        assertThatThrownBy(() -> impatient.lock(impatient.open(), Store.JDBC, () -> shards.routeOf("moving")))
                .isInstanceOf(ShardUnavailableException.class)
                .hasMessageContaining("ringroute.rebalance.max-wait");
    }

    @Test
    void aThreadThatDelaysTheMoverPassesTheFreezeAndKeepsDelayingIt() {
        RouteLock outer = locked(gate.open(), shards.routeOf("moving"));
        Topology frozen = shards.enter(Phase.FROZEN);
        assertThat(CompletableFuture.supplyAsync(
                                () -> passes(Store.JDBC, shards.routeOf("moving")), task -> new Thread(task).start())
                        .join())
                .isFalse();

        RouteLock inner = locked(gate.open(), shards.routeOf("moving"));
        outer.close();
        assertThat(gate.isDrained(frozen)).isFalse();
        inner.close();
        assertThat(gate.isDrained(frozen)).isTrue();
    }

    @Test
    void aReactiveLockLetsNoOtherCallOfItsThreadPass() {
        RouteLock reactive = locked(gate.openUnthreaded(), shards.routeOf("moving"));
        shards.enter(Phase.FROZEN);
        assertThat(passes(Store.JDBC, shards.routeOf("moving"))).isFalse();
        locked(reactive, shards.routeOf("moving"));
    }

    @Test
    void theMoverRevokesReadersAndIdleHoldersButWaitsForWriters() {
        // With a negative lease, the mover's patience has always run out.
        CutOverGate hasty = new CutOverGate(shards.keeper, NEVER, Duration.ofNanos(-1));
        RouteLock reader = locked(hasty.open(), shards.routeOf("moving"));
        RouteLock idle = locked(hasty.open(), shards.routeOf("moving"));
        RouteLock writer = locked(hasty.open(), shards.routeOf("moving"));
        RouteLock recentReader = locked(gate.open(), shards.routeOf("moving"));
        reader.asExpendable();
        recentReader.asExpendable();
        idle.markIdle();
        Topology copying = shards.enter(Phase.COPYING);

        assertThat(hasty.isDrained(copying)).isFalse();
        assertThat(gate.isDrained(copying)).isFalse();
        assertThat(List.of(reader, idle, writer, recentReader))
                .extracting(RouteLock::isRevoked)
                .containsExactly(true, true, false, false);
        writer.close();
        assertThat(hasty.isDrained(copying)).isTrue();
    }

    @Test
    void aSnapshotCannotReachDataThatHasMovedSince() {
        RouteLock transaction = locked(gate.open().asSnapshot(), shards.routeOf("elsewhere"));
        shards.enter(Phase.CLEANING);
        locked(transaction, shards.routeOf("staying"));
        assertThatThrownBy(() -> gate.tryLock(transaction, Store.JDBC, shards.routeOf("moving")))
                .isInstanceOf(DataMovedException.class);
        assertThat(transaction.isRevoked()).isTrue();
    }

    @Test
    void aNewMemberRevokesOutdatedLocksAndAnEvictedOneAll() {
        RouteLock outdated = locked(gate.open(), shards.routeOf("moving"));
        shards.enter(Phase.CLEANING);
        RouteLock fresh = locked(gate.open(), shards.routeOf("moving"));

        gate.revokeOutdated();
        assertThatThrownBy(outdated::check).isInstanceOf(DataMovedException.class);
        assertThat(fresh.isRevoked()).isFalse();
        gate.revokeAll();
        assertThatThrownBy(fresh::check).isInstanceOf(DataMovedException.class);
    }
}
