package io.ringroute.internal.cutover;

import io.ringroute.internal.placement.Route;
import java.util.function.Supplier;

/** For a store whose calls keep their {@link RouteLock} on the thread, so that its adapters need not pass it around. */
public interface CallLocks {

    /** Adds the route to the thread's lock. Returns false if the caller must use {@link #lock} instead. */
    boolean tryLock(Route route);

    /** As {@link CutOverGate#lock}. */
    Route lock(Supplier<Route> router);

    /** Shares the thread's route lock with a part of a scatter. The result must be run exactly once. */
    Runnable handOver(Runnable part);

    /** As {@link RouteLock#check}. */
    void check();
}
