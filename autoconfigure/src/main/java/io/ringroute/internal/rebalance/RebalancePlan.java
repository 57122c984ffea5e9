package io.ringroute.internal.rebalance;

import io.ringroute.internal.placement.Placement;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * What it takes to reach a placement.
 *
 * @param obstacles what must be mended first
 */
public record RebalancePlan(List<Step> steps, List<String> obstacles) {

    /** The records that go from one shard to another, as counted just now. Rows of child tables are not counted. */
    public record Step(String from, String to, long records) {}

    /** Reads every key once, and calls the check for each. */
    static RebalancePlan of(List<MovableStore> stores, Placement now, Placement wanted, Runnable check) {
        List<Step> steps = new ArrayList<>();
        Set<String> obstacles = new LinkedHashSet<>();
        for (String shard : now.owners()) {
            Map<String, Long> counts = new TreeMap<>();
            for (MovableStore store : stores) {
                store.forEachKey(shard, (dataset, key, records) -> {
                    check.run();
                    if (key == null) {
                        obstacles.add(keyless(dataset, shard));
                    } else if (now.ownerOf(key.key(), key.split()).equals(shard)) {
                        counts.merge(wanted.ownerOf(key.key(), key.split()), records, Long::sum);
                    }
                });
            }
            counts.remove(shard);
            counts.forEach((target, records) -> {
                steps.add(new Step(shard, target, records));
                stores.forEach(store -> obstacles.addAll(store.obstacles(shard, target)));
            });
        }
        return new RebalancePlan(steps, List.copyOf(obstacles));
    }

    static String keyless(String dataset, String shard) {
        return "'" + dataset + "' has records without a valid key on shard '" + shard
                + "': it is missing, or not stored as the application would store it. Give each a key, or delete it.";
    }

    public long records() {
        return steps.stream().mapToLong(Step::records).sum();
    }
}
