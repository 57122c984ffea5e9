package io.ringroute.internal.rebalance;

import io.ringroute.internal.placement.Move;
import io.ringroute.internal.placement.Transition;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;

/** Counts what one mover copies, and keeps that to the operator's limit. */
final class Throttle implements Pace {

    private final Journal journal;
    private final Mandate mandate;
    private final AtomicLong copied = new AtomicLong();
    private boolean counting;

    Throttle(Journal journal, Mandate mandate) {
        this.journal = journal;
        this.mandate = mandate;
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
            mandate.sleep(Math.min(Mandate.NAP_MILLIS, 1 + records * 1000 / rate));
        }
    }

    @Override
    public void check() {
        mandate.check();
    }

    @Override
    public boolean isLimited() {
        return limit() > 0;
    }

    private long limit() {
        Transition now = journal.transition();
        return now.move() != null && now.move().phase() == Move.Phase.COPYING
                ? now.control().recordsPerSecond()
                : 0;
    }
}
