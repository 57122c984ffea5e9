package io.ringroute.internal.rebalance;

import io.ringroute.internal.key.RecordKey;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Gathers the keys of one shard's orphans into batches, so that one query can look for many on the shard that owns them. */
final class OrphanBatches {

    @FunctionalInterface
    interface Action {
        void accept(String dataset, String owner, List<RecordKey> keys);
    }

    private record Group(String dataset, String owner) {}

    private static final int BATCH = 500;

    private final Map<Group, Set<RecordKey>> open = new HashMap<>();
    private final Action action;

    OrphanBatches(Action action) {
        this.action = action;
    }

    void add(String dataset, String owner, RecordKey key) {
        Group group = new Group(dataset, owner);
        Set<RecordKey> batch = open.computeIfAbsent(group, absent -> new HashSet<>());
        if (batch.add(key) && batch.size() == BATCH) {
            open.remove(group);
            action.accept(dataset, owner, List.copyOf(batch));
        }
    }

    /** Hands over the batches that are not full. */
    void finish() {
        open.forEach((group, batch) -> action.accept(group.dataset(), group.owner(), List.copyOf(batch)));
    }
}
