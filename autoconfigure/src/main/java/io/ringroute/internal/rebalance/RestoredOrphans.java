package io.ringroute.internal.rebalance;

import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkKeys;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.placement.TransitionalPlacement;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.rebalance.store.Throttle;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Counts and deletes the orphans of one restored database. Only an exact copy on the owner shows that an orphan is spare.
 * The same id does not: the application may have made that record anew on an owner that had lost the original.
 */
public final class RestoredOrphans {

    /** How many keys a report names for each group. */
    static final int NAMED_KEYS = 20;

    /**
     * Orphans that are kept or deleted together.
     *
     * @param misplaced whether they were on the wrong shard in the backup already, so that no move since has copied
     *     them
     */
    public record Group(String owner, boolean misplaced) {}

    /**
     * What a group holds. Rows of child tables are compared, but not counted.
     *
     * @param unmatched the records whose id the owner does not have
     * @param keys the first keys that have a record of which the owner has no exact copy
     */
    public record Finding(Group group, long records, long unmatched, List<RecordKey> keys) {}

    private record Batch(Group group, String dataset, List<RecordKey> keys) {}

    private static final class Tally {
        final Set<RecordKey> keys = new LinkedHashSet<>();
        long records;
        long twins;
    }

    private final MovableStore store;
    private final String shard;
    private final Topology now;
    private final Supplier<Topology> backup;

    /** @param backup the topology that the database's own record describes; asked for only if there is an orphan */
    RestoredOrphans(MovableStore store, String shard, Topology now, Supplier<Topology> backup) {
        this.store = store;
        this.shard = shard;
        this.now = now;
        this.backup = backup;
    }

    List<Finding> count() {
        Map<Group, Tally> tallies =
                new TreeMap<>(Comparator.comparing(Group::owner).thenComparing(Group::misplaced));
        Function<Group, Tally> tallyOf = group -> tallies.computeIfAbsent(group, absent -> new Tally());
        inBatches((group, records) -> tallyOf.apply(group).records += records, batch -> {
            Tally tally = tallyOf.apply(batch.group());
            tally.twins += twins(batch, batch.keys());
            tally.keys.addAll(uncopied(batch, batch.keys(), NAMED_KEYS - tally.keys.size()));
        });
        List<Finding> findings = new ArrayList<>();
        tallies.forEach((group, tally) -> findings.add(
                new Finding(group, tally.records, Math.max(0, tally.records - tally.twins), List.copyOf(tally.keys))));
        return findings;
    }

    /** Deletes the groups that the operator has given up, and of the others each key whose every record has an exact copy. */
    void delete(Predicate<Group> givenUp, Throttle throttle) {
        inBatches((group, records) -> {}, batch -> {
            Set<RecordKey> doomed = new LinkedHashSet<>(batch.keys());
            if (!givenUp.test(batch.group())) {
                uncopied(batch, batch.keys(), Integer.MAX_VALUE).forEach(doomed::remove);
            }
            if (!doomed.isEmpty()) {
                store.remove(shard, select(List.copyOf(doomed)), throttle);
            }
        });
    }

    /** Finds, by bisection, up to {@code limit} keys that have a record of which the owner has no exact copy. */
    private List<RecordKey> uncopied(Batch batch, List<RecordKey> keys, int limit) {
        if (limit <= 0 || store.hasCopies(shard, batch.group().owner(), select(keys))) {
            return List.of();
        } else if (keys.size() == 1 || twins(batch, keys) == 0) {
            return keys.subList(0, Math.min(limit, keys.size()));
        }
        List<RecordKey> found = new ArrayList<>(uncopied(batch, keys.subList(0, keys.size() / 2), limit));
        found.addAll(uncopied(batch, keys.subList(keys.size() / 2, keys.size()), limit - found.size()));
        return found;
    }

    private long twins(Batch batch, List<RecordKey> keys) {
        return store.twins(shard, batch.group().owner(), batch.dataset(), select(keys));
    }

    private ChunkKeys select(List<RecordKey> keys) {
        return new ChunkKeys(Set.copyOf(keys), this::isSplit);
    }

    private void inBatches(BiConsumer<Group, Long> counter, Consumer<Batch> action) {
        Function<Boolean, OrphanBatches> batchesOf = misplaced -> new OrphanBatches(
                (dataset, owner, keys) -> action.accept(new Batch(new Group(owner, misplaced), dataset, keys)));
        OrphanBatches movedAway = batchesOf.apply(false);
        OrphanBatches misplacedBefore = batchesOf.apply(true);
        store.forEachKey(shard, (dataset, key, records) -> {
            String owner = key == null ? shard : now.placement().ownerOf(key.key(), key.split());
            if (key != null && !owner.equals(shard)) {
                boolean misplaced = !belongedHere(key);
                counter.accept(new Group(owner, misplaced), records);
                (misplaced ? misplacedBefore : movedAway)
                        .add(dataset, owner, isSplit(key.key()) ? key : new RecordKey(key.key(), null));
            }
        });
        movedAway.finish();
        misplacedBefore.finish();
    }

    /** Whether the backup's record has the key on this shard, as its owner or as the other end of the chunk under way. */
    private boolean belongedHere(RecordKey key) {
        Topology then = backup.get();
        ChunkKeys spare = then.orphansOn(shard);
        return then.placement().ownerOf(key.key(), key.split()).equals(shard) || (spare != null && spare.contains(key));
    }

    /** A key that is split in neither topology is kept or deleted as a whole. */
    private boolean isSplit(String key) {
        return isSplit(now, key) || isSplit(backup.get(), key);
    }

    private static boolean isSplit(Topology topology, String key) {
        TransitionalPlacement transitional = topology.placement().transitional();
        return transitional == null ? topology.record().rules().splits().containsKey(key) : transitional.isSplit(key);
    }
}
