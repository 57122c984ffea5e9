package io.ringroute.internal.insight.advisor;

import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** The sampled records of an entity, each reduced to its candidate key and its place in time. */
final class Sample {

    static final long NO_TIME = Long.MIN_VALUE;

    /** A generous guess at what the objects of one distinct value take, beside its characters. */
    private static final int BYTES_PER_VALUE = 200;

    /** The sample would take more memory than it may. */
    @SuppressWarnings("serial")
    static final class TooLarge extends IllegalArgumentException {
        TooLarge(String message) {
            super(message);
        }
    }

    /** The sampled records that have one key. */
    static final class Partition {

        final List<SampledValue> parts;
        final String key;
        long records;

        Partition(List<SampledValue> parts, String key) {
            this.parts = parts;
            this.key = key;
        }
    }

    /** One record that has every part of the key. */
    record Row(Partition partition, @Nullable String split, long position, long time) {}

    private final CandidateKey candidate;
    private final int timeIndex;
    private final long maxRecords;
    private final long maxBytes;
    private final Map<String, Partition> partitions = new HashMap<>();
    private final Map<String, String> splits = new HashMap<>();
    private final SortedMap<String, List<Row>> rowsByShard = new TreeMap<>();
    private long records;
    private long missing;
    private long bytes;

    Sample(CandidateKey candidate, long maxRecords, long maxBytes) {
        this.candidate = candidate;
        this.timeIndex = candidate.timeIndex();
        this.maxRecords = maxRecords;
        this.maxBytes = maxBytes;
    }

    /** Called by several shards' threads at once. The sample is read only when all have finished. */
    synchronized void add(String shard, long position, IntFunction<@Nullable Object> values) {
        if (++records > maxRecords || bytes > maxBytes) {
            throw new TooLarge("The sample is over its limit of " + maxRecords + " records, or of " + maxBytes
                    + " bytes of distinct values (ringroute.limits.merge-memory). Ask for a smaller one.");
        }
        SampledValue[] parts = new SampledValue[candidate.parts().size()];
        for (int i = 0; i < parts.length; i++) {
            SampledValue value = candidate.parts().get(i).valueOf(values.apply(i));
            if (value == null) {
                missing++;
                return;
            }
            parts[i] = value;
        }
        Partition partition = partitions.computeIfAbsent(
                SampledValue.join(List.of(parts)), key -> new Partition(List.of(parts), charged(key)));
        partition.records++;
        Object split = candidate.split() == null ? null : values.apply(parts.length);
        rowsByShard
                .computeIfAbsent(shard, first -> new ArrayList<>())
                .add(new Row(
                        partition,
                        split == null
                                ? null
                                : splits.computeIfAbsent(SampledValue.of(split).text(), this::charged),
                        position,
                        timeIndex < 0 ? NO_TIME : instantOf(values.apply(timeIndex))));
    }

    long records() {
        return records;
    }

    long missing() {
        return missing;
    }

    /** In the order of their keys. */
    List<Partition> partitions() {
        return partitions.values().stream()
                .sorted((one, other) -> Arrays.compare(
                        one.parts.toArray(SampledValue[]::new), other.parts.toArray(SampledValue[]::new)))
                .toList();
    }

    Collection<List<Row>> rowsOfEachShard() {
        return rowsByShard.values();
    }

    private String charged(String text) {
        bytes += BYTES_PER_VALUE + 2L * text.length();
        return text;
    }

    private static long instantOf(@Nullable Object value) {
        LocalDateTime time = SampledValue.timeOf(value);
        return time != null
                ? time.toInstant(ZoneOffset.UTC).toEpochMilli()
                : value instanceof Number number ? number.longValue() : NO_TIME;
    }
}
