package io.ringroute.internal.rebalance;

import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkKeys;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.rebalance.mover.RebalancePlan;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Whether every record is on the shard that owns it, and only there.
 *
 * @param misplaced records on another shard than their key's, the duplicates among them
 * @param duplicates misplaced records that their key's shard has too
 * @param keyless records without a valid key, and child rows without a parent
 * @param examples the first few keys that are amiss
 * @param references the reference tables that are not as on the home shard
 */
public record Verification(
        long checked,
        long misplaced,
        long duplicates,
        long keyless,
        List<Finding> examples,
        List<Difference> references) {

    private static final int EXAMPLES = 100;

    /** Records that are amiss. The key and its owner are null if they have none. */
    public record Finding(
            Store store,
            String dataset,
            String shard,
            @Nullable RecordKey key,
            @Nullable String owner,
            long records) {}

    /** How many records of a reference table differ between this shard and the home shard, or are on one only. */
    public record Difference(Store store, String dataset, String shard, long records) {}

    /** Reads every key once. A rebalance waits meanwhile, and its copies under way are left out. */
    static Verification of(TopologyKeeper keeper, CutOverGate gate, List<MovableStore> stores) {
        try (RouteLock routeLock = gate.lockEverything()) {
            Topology topology = keeper.current();
            Tally tally = new Tally(topology);
            for (MovableStore store : stores) {
                keeper.shards().names().forEach(shard -> tally.read(store, shard));
            }
            topology.record()
                    .shardsInUse()
                    .forEach(
                            shard -> keeper.availability().require(stores.get(0).kind(), shard));
            List<Difference> references = compareReferences(keeper, stores);
            routeLock.check();
            noteOrphans(keeper, topology, tally.orphaned);
            return new Verification(
                    tally.checked, tally.misplaced, tally.duplicates, tally.keyless, tally.examples, references);
        }
    }

    private static List<Difference> compareReferences(TopologyKeeper keeper, List<MovableStore> stores) {
        String home = keeper.current().home();
        List<Difference> differences = new ArrayList<>();
        for (String shard : keeper.current().placement().owners()) {
            for (MovableStore store : shard.equals(home) ? List.<MovableStore>of() : stores) {
                store.differingReferenceRecords(home, shard)
                        .forEach((dataset, records) ->
                                differences.add(new Difference(store.kind(), dataset, shard, records)));
            }
        }
        return differences;
    }

    /** Records which shards have orphans, which makes a rebalance pending. A running rebalance finds orphans itself. */
    private static void noteOrphans(TopologyKeeper keeper, Topology read, Set<String> shards) {
        if (read.record().transition() == null && !read.record().orphaned().equals(shards)) {
            keeper.change(record -> record.version() == read.version() ? record.withOrphaned(shards) : record);
        }
    }

    private static final class Tally {

        final Topology topology;
        final List<Finding> examples = new ArrayList<>();
        final Set<String> orphaned = new HashSet<>();
        long checked;
        long misplaced;
        long duplicates;
        long keyless;

        Tally(Topology topology) {
            this.topology = topology;
        }

        void read(MovableStore store, String shard) {
            ChunkKeys orphans = topology.orphansOn(shard);
            OrphanBatches batches = new OrphanBatches((dataset, owner, keys) ->
                    duplicates += store.twins(shard, owner, dataset, ChunkKeys.exactly(keys)));
            MovableStore.KeyVisitor visitor = (dataset, key, records) -> {
                if (key != null && orphans != null && orphans.contains(key)) {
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
                    if (RebalancePlan.isDroppable(shard, topology, topology.placement())) {
                        orphaned.add(shard);
                    }
                    return;
                }
                misplaced += records;
                orphaned.add(shard);
                batches.add(dataset, owner, key);
            };
            store.forEachKey(shard, visitor);
            store.forEachParentless(shard, visitor);
            batches.finish();
        }
    }
}
