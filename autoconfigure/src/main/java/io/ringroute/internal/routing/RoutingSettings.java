package io.ringroute.internal.routing;

import java.time.Duration;

/**
 * The settings that all stores share.
 *
 * @param strictKeys whether a save asks the other shards for its id, to catch every changed key
 * @param mergeMemory the bytes that one call may hold while it merges
 * @param lease how long an instance or a mover may be silent before a rebalance goes on without it
 */
public record RoutingSettings(boolean strictKeys, long mergeMemory, Duration lease) {}
