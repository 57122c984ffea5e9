package io.ringroute.internal.rebalance.mover;

import io.ringroute.internal.placement.Placement;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.placement.format.TopologyFormat;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;

/**
 * The records that must move to reach a placement, and what stands in the way.
 *
 * @param obstacles what the operator must fix first
 * @param needsFormat2 whether an orphan moves, or a key that 0.1.0 would misread
 */
public record RebalancePlan(List<Step> steps, List<String> obstacles, List<Staying> staying, boolean needsFormat2) {

    /** The records that go from one shard to another, as counted just now. Rows of child tables are not counted. */
    public record Step(String from, String to, long records) {}

    /** A collection or table whose records stay behind on these shards while keys leave them. */
    public record Staying(Store store, String dataset, List<String> shards) {}

    /** The shards in use, and the other listed ones: a drained shard may still hold orphans. */
    public static List<String> shardsToRead(TopologyKeeper keeper) {
        return Stream.concat(keeper.current().record().shardsInUse().stream(), keeper.shards().names().stream())
                .distinct()
                .sorted()
                .toList();
    }

    /** Whether the shard can leave the configuration once it is empty: it is not the home shard, and owns no key. */
    public static boolean isDroppable(String shard, Topology topology, Placement placement) {
        return !shard.equals(topology.home()) && !placement.owners().contains(shard);
    }

    /** An obstacle for each table whose rows without a parent would be lost with the shard. */
    static List<String> parentless(List<MovableStore> stores, String shard, Topology topology, Placement wanted) {
        List<String> obstacles = new ArrayList<>();
        if (isDroppable(shard, topology, wanted)) {
            stores.forEach(
                    store -> store.forEachParentless(
                            shard,
                            (dataset, key, records) -> obstacles.add(
                                    "The table '" + dataset + "' on shard '" + shard
                                            + "' has rows without a parent. The shard is being drained, so give each a parent, delete it, or give the table's key in ringroute.jdbc.tables.")));
        }
        return obstacles;
    }

    /**
     * Makes a plan by reading every key once. An orphan counts as moving to its present owner first.
     *
     * @param check runs for each key, and throws to stop the scan
     */
    public static RebalancePlan of(
            List<MovableStore> stores, List<String> shards, Topology now, Placement wanted, Runnable check) {
        Map<String, Map<String, Long>> counts = new TreeMap<>();
        Set<String> obstacles = new LinkedHashSet<>();
        AtomicBoolean needsFormat2 = new AtomicBoolean();
        for (String shard : shards) {
            obstacles.addAll(parentless(stores, shard, now, wanted));
            for (MovableStore store : stores) {
                store.forEachKey(shard, (dataset, key, records) -> {
                    check.run();
                    if (key == null) {
                        obstacles.add(keyless(dataset, shard));
                    } else {
                        String owner = now.placement().ownerOf(key.key(), key.split());
                        count(counts, shard, owner, records);
                        String next = wanted.ownerOf(key.key(), key.split());
                        count(counts, owner, next, records);
                        if (!shard.equals(owner)
                                || (!owner.equals(next) && TopologyFormat.isMisread(key, now.record()))) {
                            needsFormat2.set(true);
                        }
                    }
                });
            }
        }
        List<Step> steps = new ArrayList<>();
        counts.forEach((source, targets) -> targets.forEach((target, records) -> {
            steps.add(new Step(source, target, records));
            stores.forEach(store -> obstacles.addAll(store.obstacles(source, target)));
        }));
        return new RebalancePlan(
                steps,
                List.copyOf(obstacles),
                stores.stream()
                        .flatMap(store -> staying(store, counts.keySet()))
                        .toList(),
                needsFormat2.get());
    }

    private static void count(Map<String, Map<String, Long>> counts, String from, String to, long records) {
        if (!from.equals(to)) {
            counts.computeIfAbsent(from, absent -> new TreeMap<>()).merge(to, records, Long::sum);
        }
    }

    private static Stream<Staying> staying(MovableStore store, Set<String> sources) {
        Map<String, List<String>> shards = new TreeMap<>();
        sources.forEach(source -> store.staying(source)
                .forEach(dataset -> shards.computeIfAbsent(dataset, absent -> new ArrayList<>())
                        .add(source)));
        return shards.entrySet().stream()
                .map(dataset -> new Staying(store.kind(), dataset.getKey(), dataset.getValue()));
    }

    static String keyless(String dataset, String shard) {
        return "'" + dataset + "' has records without a valid key on shard '" + shard
                + "': it is missing, or not stored as the application would store it. Give each a key, or delete it.";
    }

    public long records() {
        return steps.stream().mapToLong(Step::records).sum();
    }
}
