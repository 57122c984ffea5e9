package io.ringroute.internal.routing;

import java.util.function.Supplier;

/** For a store whose calls keep their {@link Hold} on the thread, so that its adapters need not pass it around. */
public interface CallHolds {

    /** Claims the route for what the thread is doing. Returns false if the caller must use {@link #claim} instead. */
    boolean tryClaim(Route route);

    /** As {@link Gate#claim}. */
    Route claim(Supplier<Route> router);

    /** Gives the thread's hold to a part of a scatter. The result must be run exactly once. */
    Runnable handOver(Runnable part);

    /** As {@link Hold#check}. */
    void check();
}
