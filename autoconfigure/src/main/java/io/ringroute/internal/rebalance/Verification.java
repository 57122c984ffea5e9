package io.ringroute.internal.rebalance;

import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.Parcels;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.routing.Hold;
import io.ringroute.internal.routing.Routing;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Whether every record is on the shard that owns it, and only there.
 *
 * @param misplaced records on another shard than their key's, the duplicates among them
 * @param duplicates misplaced records that their key's shard has too
 * @param keyless records without a valid key
 * @param examples the first few keys that are amiss
 */
public record Verification(long checked, long misplaced, long duplicates, long keyless, List<Finding> examples) {

    private static final int EXAMPLES = 100;

    /** Records that are amiss. The key and its owner are null if they have none. */
    public record Finding(
            Store store,
            String dataset,
            String shard,
            @Nullable RecordKey key,
            @Nullable String owner,
            long records) {}

    /** Reads every key once. A rebalance waits meanwhile, and its copies under way are left out. */
    static Verification of(Routing routing, List<MovableStore> stores) {
        try (Hold hold = routing.gate().holdEverything()) {
            Topology topology = routing.keeper().current();
            Tally tally = new Tally(topology);
            for (MovableStore store : stores) {
                routing.keeper().wanted().shards().forEach(shard -> tally.read(store, shard));
            }
            topology.record()
                    .shardsInUse()
                    .forEach(shard -> routing.keeper()
                            .availability()
                            .require(stores.get(0).kind(), shard));
            hold.check();
            return new Verification(tally.checked, tally.misplaced, tally.duplicates, tally.keyless, tally.examples);
        }
    }

    private static final class Tally {

        final Topology topology;
        final List<Finding> examples = new ArrayList<>();
        long checked;
        long misplaced;
        long duplicates;
        long keyless;

        Tally(Topology topology) {
            this.topology = topology;
        }

        void read(MovableStore store, String shard) {
            Parcels surplus = topology.surplusOn(shard);
            OrphanBatches batches = new OrphanBatches(
                    (dataset, owner, keys) -> duplicates += store.twins(shard, owner, dataset, Parcels.exactly(keys)));
            store.forEachKey(shard, (dataset, key, records) -> {
                if (key != null && surplus != null && surplus.contains(key)) {
                    return;
                }
                checked += records;
                String owner = key == null ? null : topology.placement().ownerOf(key.key(), key.split());
                if (shard.equals(owner)) {
                    return;
                } else if (examples.size() < EXAMPLES) {
                    examples.add(new Finding(store.kind(), dataset, shard, key, owner, records));
                }
                if (key == null || owner == null) {
                    keyless += records;
                    return;
                }
                misplaced += records;
                batches.add(dataset, owner, key);
            });
            batches.finish();
        }
    }
}
