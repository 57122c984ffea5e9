package io.ringroute.internal.rebalance.mover;

import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.rebalance.store.Throttle;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/** Counts the records that the mover copies, and keeps their rate to the operator's limit. */
final class CopyThrottle implements Throttle {

    private static final long NOTICEABLE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private record Wait(String note, long began) {}

    private final Journal journal;
    private final MoverLease moverLease;
    private final AtomicLong copied = new AtomicLong();
    private final AtomicInteger setbacks = new AtomicInteger();

    /** Oldest first. */
    private final Queue<Wait> waits = new ConcurrentLinkedQueue<>();

    private boolean counting;

    CopyThrottle(Journal journal, MoverLease moverLease) {
        this.journal = journal;
        this.moverLease = moverLease;
    }

    /** The records of the present chunk that have been copied. */
    long copied() {
        return copied.get();
    }

    void resetCopied() {
        copied.set(0);
    }

    /**
     * Runs a bulk copy, whose records are counted and rate-limited. Other work is not slowed, as callers may be
     * waiting.
     */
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
        worked(records, records);
    }

    @Override
    public void worked(long rows, long records) {
        long start = System.nanoTime();
        check();
        if (!counting) {
            return;
        }
        journal.progressed();
        copied.addAndGet(records);
        for (long rate = limit(); rate > 0 && System.nanoTime() - start < rows * 1e9 / rate; rate = limit()) {
            moverLease.sleep(Math.min(MoverLease.NAP_MILLIS, 1 + rows * 1000 / rate));
        }
    }

    @Override
    public void check() {
        moverLease.check();
    }

    @Override
    public boolean isLimited() {
        return limit() > 0;
    }

    @Override
    public <T> T waiting(String note, Supplier<T> work) {
        Wait wait = new Wait(note, System.nanoTime());
        waits.add(wait);
        try {
            return work.get();
        } finally {
            waits.remove(wait);
        }
    }

    /** The note of the longest wait, if that is long enough to tell the operator; otherwise empty. */
    String longWait() {
        Wait oldest = waits.peek();
        return oldest != null && System.nanoTime() - oldest.began() > NOTICEABLE_NANOS ? oldest.note() : "";
    }

    @Override
    public int setbacks() {
        return setbacks.get();
    }

    void countSetback() {
        setbacks.incrementAndGet();
    }

    void resetSetbacks() {
        setbacks.set(0);
    }

    private long limit() {
        Transition now = journal.transition();
        return now.move() != null && now.move().phase() == ChunkMove.Phase.COPYING
                ? now.control().recordsPerSecond()
                : 0;
    }
}
