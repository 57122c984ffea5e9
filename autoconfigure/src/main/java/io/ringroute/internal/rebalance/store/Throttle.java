package io.ringroute.internal.rebalance.store;

import java.util.function.Supplier;

/** Lets the mover slow down or stop a store's work, and show how that work is going. */
public interface Throttle {

    /** Call between batches, on the thread that was given this pace. It may sleep, and throws if the work is to stop. */
    void worked(long records);

    /** As {@link #worked(long)}, where the rows that were written are not the records that the plan counts. */
    default void worked(long rows, long records) {
        worked(rows);
    }

    /** Call on any thread after getting hold of a connection or session under this instance's seat, before writing with it. */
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
