package io.ringroute.internal.rebalance.store;

import java.util.function.Supplier;

/** Lets the mover slow down or stop a store's work, and show how that work is going. */
public interface Throttle {

    /**
     * Counts a finished batch. Call it on the thread that was given this throttle. It may sleep, and throws if the work
     * is to stop.
     */
    void worked(long records);

    /** As {@link #worked(long)}, where the rows that were written are not the records that the plan counts. */
    default void worked(long rows, long records) {
        worked(rows);
    }

    /**
     * Throws if the work is to stop. Call it, on any thread, between getting a connection or session and writing with
     * it: the connection may belong to a new membership, taken after this mover was evicted.
     */
    void check();

    /** Whether the operator has limited the rate, so that large batches would come in bursts. */
    boolean isLimited();

    /** Runs work that may block, on any thread. If the work takes long, the rebalance shows the note meanwhile. */
    default <T> T waiting(String note, Supplier<T> work) {
        return work.get();
    }

    /** How many attempts have failed since the last commit point. After one, a clean-up should take smaller steps. */
    default int setbacks() {
        return 0;
    }
}
