package io.ringroute.internal.rebalance;

import io.ringroute.internal.placement.Move;
import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.routing.Hold;
import io.ringroute.internal.topology.Threads;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Paces one mover's copying, counts it, and stops it when the operator or another mover says so. */
final class Throttle implements Pace {

    /** The operator has paused or cancelled, so the unit is to be given up. */
    static final class Halted extends RuntimeException {
        private static final long serialVersionUID = 1L;
    }

    private static final long NAP_MILLIS = 50;

    private final Journal journal;
    private final AtomicLong copied = new AtomicLong();
    private volatile @Nullable Hold hold;
    private volatile boolean stopped;
    private boolean counting;
    private boolean recovering;

    /** The version of the freeze that has passed its barrier, and when it must have ended. */
    private long freeze;

    private long freezeEnds;

    Throttle(Journal journal) {
        this.journal = journal;
    }

    /** The hold is revoked if this instance is cut off. */
    void under(Hold next) {
        hold = next;
    }

    void stop() {
        stopped = true;
    }

    /** The records of the present unit that have been copied. */
    long copied() {
        return copied.get();
    }

    void resetCopied() {
        copied.set(0);
    }

    /** Only the bulk copy is slowed down: callers may be waiting for anything else. */
    long copying(LongSupplier copy) {
        counting = true;
        try {
            return copy.getAsLong();
        } finally {
            counting = false;
        }
    }

    @Override
    public void worked(long records) {
        long start = System.nanoTime();
        check();
        if (!counting) {
            return;
        }
        copied.addAndGet(records);
        for (long rate = limit(); rate > 0 && System.nanoTime() - start < records * 1e9 / rate; rate = limit()) {
            sleep(Math.min(NAP_MILLIS, 1 + records * 1000 / rate));
        }
    }

    @Override
    public void check() {
        checkNotStopped();
        Transition now = journal.transition();
        Objects.requireNonNull(hold).check();
        Move move = now.move();
        if (recovering || move == null || move.phase() == Move.Phase.CLEANING || move.phase() == Move.Phase.UNDOING) {
            return;
        }
        if (now.control().state() != Transition.State.RUNNING
                || now.control().cancelled() != move.has(Move.Flag.BACK)) {
            throw new Halted();
        }
        if (move.since() == freeze && System.nanoTime() - freezeEnds > 0) {
            throw new IllegalStateException("A cut-over from '" + move.source() + "' to '" + move.target()
                    + "' took over half of ringroute.rebalance.max-wait. Raise that, or lower unit-records.");
        }
    }

    /** A pause or a cancellation does not halt the work that it calls for. */
    void recovering(Runnable work) {
        recovering = true;
        try {
            work.run();
        } finally {
            recovering = false;
        }
    }

    void endFreezeWithin(Duration limit) {
        freeze = journal.move().since();
        freezeEnds = System.nanoTime() + limit.toNanos();
    }

    void rest(Duration time) {
        for (long end = System.nanoTime() + time.toNanos(); System.nanoTime() - end < 0; ) {
            sleep(NAP_MILLIS);
        }
    }

    /** For tidying up, which must go on after a pause but not after this mover has been cut off or replaced. */
    Pace unhalted() {
        return new Pace() {
            @Override
            public void worked(long records) {
                check();
            }

            @Override
            public void check() {
                try {
                    Throttle.this.check();
                } catch (Halted paused) {
                    checkNotStopped();
                }
            }
        };
    }

    void checkNotStopped() {
        if (stopped) {
            throw new Journal.Deposed();
        }
    }

    void sleep(long millis) {
        Threads.sleep(millis);
        check();
    }

    private long limit() {
        Transition now = journal.transition();
        return now.move() != null && now.move().phase() == Move.Phase.COPYING
                ? now.control().recordsPerSecond()
                : 0;
    }
}
