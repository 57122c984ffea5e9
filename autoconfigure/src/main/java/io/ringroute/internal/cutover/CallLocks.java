package io.ringroute.internal.cutover;

import io.ringroute.internal.placement.Route;
import java.util.function.Supplier;

/** For a store whose calls keep their {@link RouteLock} on the thread, so that its adapters need not pass it around. */
public interface CallLocks {

    /** Claims the route for what the thread is doing. Returns false if the caller must use {@link #claim} instead. */
    boolean tryLock(Route route);

    /** As {@link CutOverGate#claim}. */
    Route lock(Supplier<Route> router);

    /** Gives the thread's hold to a part of a scatter. The result must be run exactly once. */
    Runnable handOver(Runnable part);

    /** As {@link RouteLock#check}. */
    void check();
}
