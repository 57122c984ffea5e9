package io.ringroute.internal.routing;

import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.key.EntityKeys;
import io.ringroute.internal.scope.Scopes;
import io.ringroute.internal.topology.TopologyKeeper;
import java.time.Duration;

/**
 * The core's parts that a store's adapter works with.
 *
 * @param strictKeys whether a save asks the other shards for its id, to catch every changed key
 * @param mergeMemory the bytes that one call may hold while it merges
 * @param lease how long an instance or a mover may be silent before a rebalance goes on without it
 */
public record Routing(
        Router router,
        Dispatcher dispatcher,
        Scopes scopes,
        TopologyKeeper keeper,
        EntityKeys entityKeys,
        LoadedKeys loadedKeys,
        boolean strictKeys,
        long mergeMemory,
        CutOverGate gate,
        Duration lease) {}
