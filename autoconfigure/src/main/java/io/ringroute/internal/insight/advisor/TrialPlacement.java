package io.ringroute.internal.insight.advisor;

import io.ringroute.internal.insight.Figures;
import io.ringroute.internal.insight.advisor.Sample.Partition;
import io.ringroute.internal.insight.advisor.Sample.Row;
import io.ringroute.internal.placement.Placement;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A way to place sampled records on shards, real or imagined. */
record TrialPlacement(Map<String, Integer> weights, Function<Row, String> owner) {

    /** Writes are compared within this many stretches of the history, whatever the size of the sample. */
    private static final int STRETCHES = 500;

    /** A shorter stretch would look uneven by chance. */
    private static final int MIN_ROWS_PER_SHARD = 25;

    static TrialPlacement of(Placement placement) {
        Map<String, Integer> weights = new TreeMap<>();
        placement
                .owners()
                .forEach(shard -> weights.put(
                        shard, Math.max(1, placement.rules().weights().getOrDefault(shard, 1))));
        return new TrialPlacement(weights, row -> placement.ownerOf(row.partition().key, row.split()));
    }

    /** The best case for ranges: cuts that follow the data as it is now. */
    static TrialPlacement evenRanges(List<Partition> inOrder, int shards) {
        long total = inOrder.stream().mapToLong(partition -> partition.records).sum();
        Map<Partition, String> owners = new HashMap<>();
        long before = 0;
        for (Partition partition : inOrder) {
            owners.put(partition, "s" + (int) ((before + partition.records / 2.0) * shards / total));
            before += partition.records;
        }
        return new TrialPlacement(equalWeights(shards), row -> Objects.requireNonNull(owners.get(row.partition())));
    }

    static Map<String, Integer> equalWeights(int shards) {
        return IntStream.range(0, shards).boxed().collect(Collectors.toMap(i -> "s" + i, i -> 1));
    }

    Advice.Imbalance imbalance(List<Row> stored, List<Row> inTimeOrder) {
        int stretches = Math.min(STRETCHES, inTimeOrder.size() / (MIN_ROWS_PER_SHARD * weights.size()));
        long size = inTimeOrder.size();
        Double writes = stretches < 2
                ? null
                : Figures.round(IntStream.range(0, stretches)
                        .mapToDouble(i -> fullest(
                                inTimeOrder.subList((int) (size * i / stretches), (int) (size * (i + 1) / stretches))))
                        .average()
                        .orElseThrow());
        return new Advice.Imbalance(Figures.round(fullest(stored)), writes);
    }

    /** The largest ratio of a shard's records to the number that its weight entitles it to. */
    private double fullest(List<Row> rows) {
        double perWeight = rows.size()
                / weights.values().stream().mapToDouble(Integer::doubleValue).sum();
        return rows.stream().collect(Collectors.groupingBy(owner, Collectors.counting())).entrySet().stream()
                .mapToDouble(shard -> shard.getValue() / (perWeight * weights.getOrDefault(shard.getKey(), 1)))
                .max()
                .orElse(1);
    }
}
