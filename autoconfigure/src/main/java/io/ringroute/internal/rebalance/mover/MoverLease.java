package io.ringroute.internal.rebalance.mover;

import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.topology.Threads;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Decides whether the mover may go on. The checks throw if not, and any of the mover's threads may call them. */
final class MoverLease {

    static final long NAP_MILLIS = 50;

    /** The operator has paused or cancelled, or a call waits for the copy, so the chunk is to be given up. */
    static final class Halted extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    /**
     * A freeze that has passed its barrier: the move's {@code since}, and the {@code System.nanoTime()} of its
     * deadline.
     */
    private record Freeze(long since, long ends) {}

    final StalledScatters scatters;
    private final Journal journal;
    private volatile @Nullable RouteLock routeLock;
    private volatile @Nullable Freeze freeze;
    private volatile boolean stopped;
    private volatile boolean recovering;

    MoverLease(Journal journal, StalledScatters scatters) {
        this.scatters = scatters;
        this.journal = journal;
    }

    /** Makes {@link #check} fail once this route lock is revoked, which happens when this instance is evicted. */
    void watch(RouteLock next) {
        routeLock = next;
    }

    void stop() {
        stopped = true;
    }

    void endFreezeWithin(Duration limit) {
        freeze = new Freeze(journal.move().since(), System.nanoTime() + limit.toNanos());
    }

    /** Runs work that must finish even if the operator pauses or cancels, or the freeze overruns. */
    void recovering(Runnable work) {
        recovering = true;
        try {
            work.run();
        } finally {
            recovering = false;
        }
    }

    void check() {
        checkNotStopped();
        Transition now = journal.transition();
        Objects.requireNonNull(routeLock).check();
        ChunkMove move = now.move();
        if (recovering
                || move == null
                || move.phase() == ChunkMove.Phase.CLEANING
                || move.phase() == ChunkMove.Phase.UNDOING) {
            return;
        }
        if (now.control().state() != Transition.State.RUNNING
                || now.control().cancelled() != move.has(ChunkMove.Flag.BACK)) {
            throw new Halted();
        }
        scatters.check();
        Freeze last = freeze;
        if (last != null && move.since() == last.since() && System.nanoTime() - last.ends() > 0) {
            throw new IllegalStateException("A cut-over from '" + move.source() + "' to '" + move.target()
                    + "' took over half of ringroute.rebalance.max-wait. Raise that, or lower unit-records.");
        }
    }

    void checkNotStopped() {
        if (stopped) {
            throw new Journal.Deposed();
        }
    }

    /** Sleeps in short naps, and calls {@link #check} after each. */
    void sleep(long millis) {
        for (long left = millis; left > 0; left -= NAP_MILLIS) {
            Threads.sleep(Math.min(left, NAP_MILLIS));
            check();
        }
    }
}
