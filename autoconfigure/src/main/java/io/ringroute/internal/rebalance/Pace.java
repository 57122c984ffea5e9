package io.ringroute.internal.rebalance;

/** Lets the mover slow down or stop a store's work. */
public interface Pace {

    /** Call between batches of about a thousand records. It may sleep, and throws if the work is to stop. */
    void worked(long records);

    /** Call after getting hold of a connection or session under this instance's seat, before writing with it. */
    void check();
}
