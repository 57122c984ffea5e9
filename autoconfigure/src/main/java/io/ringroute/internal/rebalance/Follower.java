package io.ringroute.internal.rebalance;

import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.rebalance.mover.Mover;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.Threads;
import io.ringroute.internal.topology.TopologyKeeper;
import java.security.SecureRandom;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * What every instance does during a rebalance: follows the record closely, reports when it is drained, and takes the
 * place of a mover that has fallen silent.
 */
final class Follower implements AutoCloseable {

    private static final Log LOG = LogFactory.getLog(Follower.class);
    private static final long POLL_MILLIS = 5;

    /**
     * The mover's instance polls less often: no barrier waits for its report, and it only needs to see new commands.
     */
    private static final long MOVER_POLL_MILLIS = 100;

    private static final long RETRY_MILLIS = 100;

    private record Report(long seen, long drained) {}

    private final CutOverGate gate;
    private final TopologyKeeper keeper;
    private final List<MovableStore> stores;
    private final int chunkRecords;
    private final SingleInstance singleInstance;
    private final BooleanSupplier mayMove;
    private final ExecutorService threads = Executors.newCachedThreadPool(Threads.named("rebalance"));
    private final SecureRandom random = new SecureRandom();
    private final Map<List<Object>, Report> reported = new HashMap<>();

    private volatile @Nullable Mover mover;
    private List<Long> lastHeartbeat = List.of();
    private long heartbeatSeen;

    Follower(
            TopologyKeeper keeper,
            CutOverGate gate,
            List<MovableStore> stores,
            int chunkRecords,
            SingleInstance singleInstance,
            BooleanSupplier mayMove) {
        this.gate = gate;
        this.keeper = keeper;
        this.stores = stores;
        this.chunkRecords = chunkRecords;
        this.singleInstance = singleInstance;
        this.mayMove = mayMove;
    }

    void start() {
        threads.execute(() -> {
            while (!threads.isShutdown()) {
                try {
                    step();
                } catch (RuntimeException failure) {
                    LOG.debug("The rebalance could not be followed: " + Secrets.describe(failure));
                    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(RETRY_MILLIS));
                }
            }
        });
    }

    private void step() {
        Topology known = keeper.current();
        if (!known.isRebalancing()) {
            reported.clear();
            Threads.await(keeper.changeAfter(known));
            return;
        }
        Topology now = keeper.refresh();
        Transition transition = now.record().transition();
        if (transition != null && transition.isActive()) {
            failIfNotAlone(transition);
            takeOverIfDue(transition);
            report(now, transition);
        }
        Threads.sleep(isMover(transition) ? MOVER_POLL_MILLIS : POLL_MILLIS);
    }

    private void failIfNotAlone(Transition transition) {
        if (transition.control().state() == Transition.State.RUNNING && singleInstance.isDisproved()) {
            LOG.warn("The rebalance has failed: " + SingleInstance.DISPROVED);
            keeper.change(record -> {
                Transition latest = record.transition();
                return latest == null
                        ? record
                        : record.withTransition(
                                latest.with(latest.control().in(Transition.State.FAILED, SingleInstance.DISPROVED)));
            });
        }
    }

    private boolean isMover(@Nullable Transition transition) {
        Mover own = mover;
        return own != null
                && transition != null
                && own.token == transition.control().mover();
    }

    private void report(Topology now, Transition transition) {
        ChunkMove move = transition.move();
        // The barrier asks the gate of the mover's own instance directly.
        if (move == null || isMover(transition)) {
            return;
        }
        boolean drained = mover == null && gate.isDrained(now);
        Report report = new Report(move.since(), drained ? move.since() : 0);
        for (MovableStore store : stores) {
            for (String shard : move.shards()) {
                if (keeper.availability().isUp(store.kind(), shard)
                        || store.membership().isMember(shard)) {
                    List<Object> member =
                            List.of(store.kind(), shard, store.membership().member(shard));
                    if (!report.equals(reported.get(member))) {
                        store.membership().report(shard, report.seen(), report.drained());
                        reported.put(member, report);
                    }
                }
            }
        }
    }

    private void takeOverIfDue(Transition transition) {
        List<Long> heartbeat = heartbeatOf(transition);
        if (!heartbeat.equals(lastHeartbeat)) {
            lastHeartbeat = heartbeat;
            heartbeatSeen = System.nanoTime();
        }
        boolean vacant = transition.control().mover() == 0
                || System.nanoTime() - heartbeatSeen > gate.lease().toNanos();
        if (!vacant || mover != null || !mayMove.getAsBoolean()) {
            return;
        }
        long token = random.nextLong(1, Long.MAX_VALUE);
        Transition taken = keeper.changeAtHome(record -> {
                    Transition latest = record.transition();
                    return latest != null && heartbeatOf(latest).equals(heartbeat)
                            ? record.withTransition(latest.with(latest.control().by(token)))
                            : record;
                })
                .record()
                .transition();
        if (taken != null && taken.control().mover() == token) {
            Mover next = new Mover(keeper, gate, stores, token, chunkRecords);
            mover = next;
            threads.execute(() -> {
                try {
                    next.run();
                } finally {
                    mover = null;
                }
            });
        }
    }

    private static List<Long> heartbeatOf(Transition transition) {
        return List.of(transition.control().mover(), transition.progress().beat());
    }

    @Override
    public void close() {
        Mover own = mover;
        if (own != null) {
            own.stop();
        }
        Threads.stop(List.of(threads));
        if (own != null) {
            try {
                own.handOver();
            } catch (RuntimeException failure) {
                LOG.debug("Another instance will take over after one lease: " + Secrets.describe(failure));
            }
        }
    }
}
