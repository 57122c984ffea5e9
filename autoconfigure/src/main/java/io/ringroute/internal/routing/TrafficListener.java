package io.ringroute.internal.routing;

import io.ringroute.internal.placement.Route;

/** Is told of every admitted call, on the calling thread. It must not block or throw. */
public interface TrafficListener {

    /** A call, or one record of a batch, was given its route. */
    void routed(Call call, Route route);

    /** One shard finished its part of a call. */
    void executed(Call call, Route.Targeting targeting, String shard, long nanos, boolean failed);
}
