package io.ringroute.internal.placement;

import io.ringroute.internal.placement.ring.Ranges;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The settings that decide placement, as plain data: what the configuration asks for, or what the record holds.
 *
 * @param weights every member shard
 * @param hash {@code md5}, {@code xxh3}, or the fingerprint of the user's hash
 * @param ranges takes the ring's place if present
 * @param resolver the fingerprint of the user's resolver, which takes the place of all else if present
 */
public record PlacementRules(
        SortedMap<String, Integer> weights,
        int virtualNodes,
        String hash,
        SortedMap<String, String> pins,
        SortedMap<String, Integer> splits,
        @Nullable Ranges ranges,
        @Nullable String resolver) {

    public static PlacementRules ring(Map<String, Integer> weights, int virtualNodes, String hash) {
        return new PlacementRules(
                new TreeMap<>(weights), virtualNodes, hash, new TreeMap<>(), new TreeMap<>(), null, null);
    }

    /** The same ring settings, with every key on one shard. */
    public PlacementRules allOn(String shard) {
        return ring(Map.of(shard, 1), virtualNodes, hash);
    }

    /** The same placement without the members that own nothing, which may come and go freely. */
    public PlacementRules withoutIdleShards() {
        SortedMap<String, Integer> owning = new TreeMap<>(weights);
        owning.keySet().retainAll(owners());
        return new PlacementRules(owning, virtualNodes, hash, pins, splits, ranges, resolver);
    }

    /** The shards that can hold keys, sorted. */
    public List<String> owners() {
        SortedSet<String> owners = new TreeSet<>(pins.values());
        if (ranges != null) {
            ranges.ranges().forEach(range -> owners.add(range.shard()));
        }
        weights.forEach((shard, weight) -> {
            if (resolver != null || (weight > 0 && (ranges == null || !splits.isEmpty()))) {
                owners.add(shard);
            }
        });
        return List.copyOf(owners);
    }
}
