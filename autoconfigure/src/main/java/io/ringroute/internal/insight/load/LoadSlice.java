package io.ringroute.internal.insight.load;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * The load of one stretch of time.
 *
 * @param calls all that were routed, where a scatter counts once
 * @param keys the most frequent only
 */
public record LoadSlice(
        long nanos,
        long calls,
        long scatters,
        Map<String, Totals> shards,
        Map<String, Long> keys,
        Map<QueryShape, Long> scatterShapes,
        Map<QueryShape, Long> otherShapes) {

    /** What one shard served. */
    record Totals(long reads, long writes, long errors, long nanos, long slowest) {

        static final Totals NONE = new Totals(0, 0, 0, 0, 0);

        long calls() {
            return reads + writes;
        }

        Totals plus(Totals more) {
            return new Totals(
                    reads + more.reads,
                    writes + more.writes,
                    errors + more.errors,
                    nanos + more.nanos,
                    Math.max(slowest, more.slowest));
        }

        Totals since(Totals earlier) {
            return new Totals(
                    reads - earlier.reads,
                    writes - earlier.writes,
                    errors - earlier.errors,
                    nanos - earlier.nanos,
                    slowest);
        }
    }

    public static <K> Map<K, Long> sum(List<LoadSlice> slices, Function<LoadSlice, Map<K, Long>> counts) {
        Map<K, Long> sums = new HashMap<>();
        slices.forEach(slice -> counts.apply(slice).forEach((each, count) -> sums.merge(each, count, Long::sum)));
        return sums;
    }
}
