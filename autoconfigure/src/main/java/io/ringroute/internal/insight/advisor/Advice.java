package io.ringroute.internal.insight.advisor;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The advisor's answer. Shares run from 0 to 1. Records that lack the key count in {@code missingShare} alone.
 *
 * @param records how many are stored, which for a sample of a large table is the database's estimate
 * @param distinct the keys in the sample
 * @param imbalance of stored data, under the kind of placement in use
 * @param monotonicity null if the order of writing is not known
 * @param largestUnsplittable the most records that would have to share a shard, even with the split key
 */
public record Advice(
        String entity,
        String store,
        List<String> key,
        boolean current,
        int shards,
        long records,
        long sampled,
        int distinct,
        long estimatedDistinct,
        double topShare,
        List<Frequent> top,
        double missingShare,
        double imbalance,
        Imbalance hash,
        Imbalance range,
        @Nullable Double monotonicity,
        @Nullable Frequent largestUnsplittable,
        Locality locality,
        String verdict,
        List<Finding> findings) {

    /** A key's value, with its records scaled up from the sample. */
    public record Frequent(String value, long records, double share) {}

    /**
     * The ratio of the fullest shard's records to the mean.
     *
     * @param writes the same among records written at about one time; null if that is not known
     */
    public record Imbalance(double stored, @Nullable Double writes) {}

    /** Of the entity's queries that this instance saw lately, the share that gave the whole key; null if it saw none. */
    public record Locality(long queries, @Nullable Double share) {}

    /** A remark on the key. The worst severity among {@code note}, {@code fair} and {@code poor}, sets the verdict. */
    public record Finding(String code, String severity, String message, String remedy) {}

    Advice judged(String judgement, List<Finding> reasons) {
        return new Advice(
                entity,
                store,
                key,
                current,
                shards,
                records,
                sampled,
                distinct,
                estimatedDistinct,
                topShare,
                top,
                missingShare,
                imbalance,
                hash,
                range,
                monotonicity,
                largestUnsplittable,
                locality,
                judgement,
                reasons);
    }
}
