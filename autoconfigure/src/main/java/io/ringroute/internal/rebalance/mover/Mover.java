package io.ringroute.internal.rebalance.mover;

import io.ringroute.DataMovedException;
import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.ShardPair;
import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.Threads;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.List;
import java.util.concurrent.CancellationException;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/**
 * Carries a rebalance on from the state in the topology record, for as long as the record holds this mover's token. The
 * comment on {@link CutOverGate} explains the protocol.
 */
public final class Mover implements Runnable {

    private static final Log LOG = LogFactory.getLog(Mover.class);
    private static final int ATTEMPTS = 3;

    /** Higher than {@link #ATTEMPTS}, because a server restart or an eviction also breaks a connection. */
    private static final int BROKEN_CONNECTIONS = 5;

    private static final long RETRY_MILLIS = 500;

    public final long token;
    private final TopologyKeeper keeper;
    private final CutOverGate gate;
    private final Journal journal;
    private final MoverLease moverLease;
    private final CopyThrottle throttle;
    private final MoverContext context;
    private final MoverHeartbeat heartbeat;
    private boolean repaired;
    private int failures;
    private int brokenConnections;
    private String lastFailure = "";

    public Mover(TopologyKeeper keeper, CutOverGate gate, List<MovableStore> stores, long token, int chunkRecords) {
        this.keeper = keeper;
        this.gate = gate;
        this.token = token;
        journal = new Journal(keeper, token);
        moverLease = new MoverLease(journal, new StalledScatters(gate));
        throttle = new CopyThrottle(journal, moverLease);
        context = new MoverContext(
                stores,
                journal,
                new Barrier(keeper, gate, stores, journal, moverLease),
                moverLease,
                throttle,
                chunkRecords,
                gate.maxWait());
        heartbeat = new MoverHeartbeat(journal, throttle, gate.lease());
    }

    public void stop() {
        moverLease.stop();
    }

    @Override
    public void run() {
        try (heartbeat) {
            heartbeat.start();
            while (!attempt()) {
                throttle.resetCopied();
            }
        } catch (Journal.Deposed | CancellationException stopped) {
            LOG.info("This instance has stopped moving data. Another goes on with the rebalance, if any runs.");
        }
    }

    /** Runs the rebalance until it ends, halts or fails. Returns true if this mover is done, and false to try again. */
    private boolean attempt() {
        try (RouteLock routeLock = gate.open()) {
            moverLease.watch(routeLock);
            keeper.refresh();
            moverLease.recovering(this::recover);
            return journal.transition().control().state() == Transition.State.RUNNING ? moveAll() : stepDown();
        } catch (MoverLease.Halted halted) {
            return false;
        } catch (Journal.Deposed deposed) {
            throw deposed;
        } catch (RuntimeException failure) {
            recordFailure(failure);
            return false;
        }
    }

    /** Finishes an interrupted chunk if it had passed the commit point, and otherwise undoes it. */
    private void recover() {
        if (journal.transition().move() == null) {
            return;
        }
        new OrphanRepair(context).recover();
        journal.undoUnlessCommitted();
        context.barrier().pass();
        ChunkMove broken = journal.move();
        context.removeOrphans();
        tidy(broken);
        journal.update(now -> now.with((ChunkMove) null));
    }

    /**
     * Removes the change capture from both shards. A target that is down is skipped: it has at most a spare index left,
     * and must not keep a cancellation from ending.
     */
    private void tidy(ChunkMove move) {
        for (MovableStore store : context.stores()) {
            store.tidy(move.source(), throttle);
            if (keeper.availability().isUp(store.kind(), move.target())) {
                store.tidy(move.target(), throttle);
            }
        }
    }

    /** Gives up the mover's token and returns true, unless the rebalance has been resumed meanwhile. */
    private boolean stepDown() {
        journal.progressed();
        journal.update(now -> now.control().state() == Transition.State.RUNNING
                ? now
                : steppedDown(heartbeat.withWaitNote("", heartbeat.withProgress(now))));
        Transition left = keeper.current().record().transition();
        return left == null || left.control().mover() != token;
    }

    /** Gives up the token after {@link #stop}, so that another instance need not wait a lease to take over. */
    public void handOver() {
        journal.update(Mover::steppedDown);
    }

    private static Transition steppedDown(Transition transition) {
        return transition.with(transition.control().by(0));
    }

    private boolean moveAll() {
        boolean back = journal.transition().control().cancelled();
        estimate(back);
        // An orphan on a target would be taken for a part of the copy.
        if (!back && !repaired && !journal.transition().pairs().isEmpty()) {
            repairOrphans();
        }
        for (ShardPair pair : journal.transition().pairs()) {
            long from = back ? pair.low() : pair.high();
            long until = back ? pair.high() : ShardPair.END;
            if (from < until) {
                ChunkMove along = ChunkMove.along(pair, back);
                try (ShardPairMover mover = new ShardPairMover(context, along)) {
                    mover.move(from, until, this::committed);
                }
                moverLease.recovering(() -> tidy(along));
            }
        }
        journal.update(now -> now.with((ChunkMove) null));
        if (!back) {
            repairOrphans();
        }
        boolean finished = journal.finish(back);
        if (finished) {
            LOG.info("The rebalance has " + (back ? "been cancelled, and moved back " : "ended, and moved ")
                    + heartbeat.moved() + " records.");
        }
        return finished;
    }

    private void committed(long records) {
        failures = 0;
        brokenConnections = 0;
        throttle.resetSetbacks();
        journal.progressed();
        heartbeat.committed(records);
    }

    private void repairOrphans() {
        new OrphanRepair(context).run(RebalancePlan.shardsToRead(keeper), this::committed);
        if (journal.transition().move() != null) {
            journal.update(now -> now.with((ChunkMove) null));
        }
        repaired = true;
    }

    private void estimate(boolean back) {
        Transition.Progress known = journal.transition().progress();
        long total = known.total();
        if (total < 0) {
            RebalancePlan plan = RebalancePlan.of(
                    context.stores(),
                    RebalancePlan.shardsToRead(keeper),
                    journal.topology(),
                    journal.topology().transitional().to(),
                    moverLease::check);
            Refusal.ifAny(plan.obstacles());
            total = plan.records();
        }
        heartbeat.startCounting(known.total() < 0 ? 0 : known.moved(), total, back);
    }

    /**
     * Records a failed attempt. An outage or a conflict is retried without limit, a {@link Refusal} fails the rebalance
     * at once, and anything else fails it after a few attempts in a row.
     */
    private void recordFailure(RuntimeException failure) {
        moverLease.checkNotStopped();
        throttle.countSetback();
        boolean retryable = failure instanceof ShardUnavailableException || failure instanceof DataMovedException;
        boolean cutShort = failure instanceof ShardUnavailableException outage && keepsBreaking(outage.getShard());
        boolean fatal = cutShort || (!retryable && (failure instanceof Refusal || ++failures >= ATTEMPTS));
        String reason = Secrets.describe(failure)
                + (cutShort
                        ? " Yet that shard answers short calls. Lift the time or size limit of the driver, proxy or server that ends the mover's long ones, or lower ringroute.rebalance.unit-records, and resume."
                        : "");
        boolean repeated = reason.equals(lastFailure);
        if (fatal || !repeated) {
            LOG.warn("The rebalance " + (fatal ? "has failed: " : "will try again: ") + reason);
        }
        lastFailure = reason;
        try {
            if (fatal) {
                journal.update(now -> now.with(now.control().in(Transition.State.FAILED, reason)));
            } else {
                journal.retrying(reason);
            }
        } catch (RoutingException homeIsDown) {
            LOG.debug("The failure could not be recorded: " + Secrets.describe(homeIsDown));
        }
        // Callers may be waiting for the chunk to be undone.
        ChunkMove move = journal.transition().move();
        if (move == null || move.phase() != ChunkMove.Phase.FROZEN || retryable || repeated) {
            Threads.sleep(RETRY_MILLIS);
        }
    }

    /**
     * Whether the mover's connections to the shard keep breaking although the shard answers short calls. A timeout in a
     * driver or proxy does that, and retrying will not help.
     */
    private boolean keepsBreaking(String shard) {
        try {
            for (MovableStore store : context.stores()) {
                keeper.availability().require(store.kind(), shard);
                keeper.refresh(store.membership().database(shard));
            }
            return ++brokenConnections >= BROKEN_CONNECTIONS;
        } catch (RoutingException down) {
            brokenConnections = 0;
            return false;
        }
    }
}
