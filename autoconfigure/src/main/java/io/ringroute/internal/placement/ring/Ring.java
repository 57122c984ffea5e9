package io.ringroute.internal.placement.ring;

import io.ringroute.HashGenerator;
import io.ringroute.RingLayout;
import java.util.List;
import java.util.Map;

/** Gives the shard that owns a key's text. */
@FunctionalInterface
public interface Ring {

    /** Keeps a ring under about 100 MB while it is built. */
    int MAX_POINTS = 1 << 21;

    String ownerOf(String key);

    static Ring of(RingLayout layout, Map<String, Integer> weights, int virtualNodes, HashGenerator hash) {
        checkSize(weights, virtualNodes);
        List<String> links = List.copyOf(weights.keySet());
        return switch (layout) {
            case STANDARD -> new StandardRing(weights, virtualNodes, hash);
            case DOCUMENTDB_DOTNET_64 -> new DotNetRing(links, virtualNodes, DotNetRing::stringHash64);
            case DOCUMENTDB_DOTNET_32 -> new DotNetRing(links, virtualNodes, DotNetRing::stringHash32);
            case DOCUMENTDB_JAVA -> new DocumentDbJavaRing(links, virtualNodes);
        };
    }

    static void checkSize(Map<String, Integer> weights, int virtualNodes) {
        if (virtualNodes < 1) {
            throw new IllegalArgumentException(
                    "The number of virtual nodes must be 1 or more, but is " + virtualNodes + ".");
        }
        weights.forEach((shard, weight) -> {
            if (weight < 0) {
                throw new IllegalArgumentException(
                        "The weight of shard '" + shard + "' must be 0 or more, but is " + weight + ".");
            }
        });
        long weight = weights.values().stream().mapToLong(Integer::longValue).sum();
        if (weight == 0) {
            throw new IllegalArgumentException("A ring needs at least one shard with a weight above 0.");
        }
        if (weight > MAX_POINTS / virtualNodes) {
            throw new IllegalArgumentException("A total weight of " + weight + " with " + virtualNodes
                    + " virtual nodes is over the limit of " + MAX_POINTS + " points. Lower either.");
        }
    }
}
