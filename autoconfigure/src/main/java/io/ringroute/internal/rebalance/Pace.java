package io.ringroute.internal.rebalance;

/** Lets the mover slow down or stop a store's work. */
public interface Pace {

    /** Call between batches, on the thread that was given this pace. It may sleep, and throws if the work is to stop. */
    void worked(long records);

    /** Call on any thread after getting hold of a connection or session under this instance's seat, before writing with it. */
    void check();

    /** Whether the operator has limited the rate, so that large batches would come in bursts. */
    boolean isLimited();
}
