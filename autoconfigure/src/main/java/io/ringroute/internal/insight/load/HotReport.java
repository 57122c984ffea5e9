package io.ringroute.internal.insight.load;

import java.util.List;

/**
 * The live load, as the endpoint gives it. Shares run from 0 to 1. A peak is the busiest sixtieth of the window.
 *
 * @param seconds how much time the figures cover
 */
public record HotReport(
        String note,
        double seconds,
        long calls,
        double scatterShare,
        List<ShardLoad> shards,
        List<KeyLoad> keys,
        List<Scatter> scatters,
        List<Finding> findings) {

    /** One shard's load. A scatter counts on each shard that it asks. */
    public record ShardLoad(
            String name,
            long reads,
            long writes,
            long errors,
            double share,
            double meanPerSecond,
            double peakPerSecond,
            double meanMillis,
            double peakMillis,
            boolean hot) {}

    /** One key's load. A split key has several shards, of which {@code shard} is the first. */
    public record KeyLoad(
            String key,
            String shard,
            List<String> shards,
            long calls,
            double share,
            double meanPerSecond,
            double peakPerSecond,
            boolean hot) {}

    /** A kind of query that asks every shard. */
    public record Scatter(
            String entity, String store, String operation, List<String> fields, long calls, double share) {}

    /** Something out of proportion. */
    public record Finding(String code, String message, String remedy) {}
}
