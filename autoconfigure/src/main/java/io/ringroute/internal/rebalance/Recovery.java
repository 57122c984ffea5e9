package io.ringroute.internal.rebalance;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkKeys;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.rebalance.store.Throttle;
import io.ringroute.internal.topology.Restored;
import io.ringroute.internal.topology.ShardDatabase;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Puts a shard that was restored from an old backup into service again. Such a shard lacks what has moved to it since,
 * which nothing here can bring back, and has <em>orphans</em>: records of keys that have moved away since. The orphans
 * are dealt with first and the topology record is written last, so a recovery that breaks off can be run again.
 */
public final class Recovery implements AutoCloseable {

    /** What to do about orphans that their key's shard does not have. */
    public enum Unmatched {
        /** They were deleted after they had moved. */
        DELETE,
        /** Their key's shard has lost them. Keys of which that shard has none of the records stay, for a rebalance. */
        KEEP
    }

    /**
     * The state of one restored database. Rows of child tables are not counted.
     *
     * @param unmatched the orphans that have no record with the same id on their key's shard
     */
    public record Damage(Restored restored, long orphans, long unmatched) {}

    /** What a recovery found, and how many of the orphans are still there. */
    public record Result(Damage damage, long kept) {}

    private static final Log LOG = LogFactory.getLog(Recovery.class);

    private final TopologyKeeper keeper;
    private final List<MovableStore> stores;
    private final SharedReading<List<Damage>> surveys = new SharedReading<>("recovery", this::countOrphans);

    public Recovery(TopologyKeeper keeper, List<MovableStore> stores) {
        this.keeper = keeper;
        this.stores = stores;
    }

    /** Changes no data. Null while the keys are still being read. */
    public @Nullable List<Damage> readCopies() {
        return surveys.get();
    }

    private synchronized List<Damage> countOrphans() {
        List<Restored> restored = keeper.restored();
        return keeper.availability()
                .repairing(
                        databasesOf(restored),
                        () -> assess(restored).stream().map(Orphans::damage).toList());
    }

    /** Without a choice, it is refused if any orphan is unmatched. */
    public synchronized List<Result> recover(String shard, @Nullable Unmatched choice) {
        List<Restored> restored = keeper.restored();
        List<Restored> own = restored.stream()
                .filter(each -> each.database().shard().equals(shard))
                .toList();
        if (own.isEmpty()) {
            throw new Refusal("Shard '" + shard + "' has not been restored from a backup older than its last move,"
                    + " so there is nothing to recover.");
        }
        return keeper.availability().repairing(databasesOf(restored), () -> {
            List<Orphans> found = assess(own);
            long unmatched =
                    found.stream().mapToLong(each -> each.damage().unmatched()).sum();
            if (unmatched > 0 && choice == null) {
                throw new Refusal("Shard '" + shard + "' has " + unmatched
                        + " records of keys that have moved away, which their new shard does not have. Nothing was changed."
                        + " If they were deleted after the move, add \"unmatched\": \"delete\"."
                        + " If the new shard has lost them, add \"unmatched\": \"keep\".");
            }
            List<Result> results = found.stream()
                    .map(each -> finish(each, choice == Unmatched.KEEP))
                    .toList();
            if (results.stream().anyMatch(result -> result.kept() > 0)) {
                leaveToRepair(shard);
            }
            return results;
        });
    }

    /** Makes a rebalance pending, whose {@link Repair} brings the kept orphans home. The shard cannot be dropped until then. */
    private void leaveToRepair(String shard) {
        try {
            keeper.change(record -> record.withOrphaned(
                    Stream.concat(record.orphaned().stream(), Stream.of(shard)).toList()));
        } catch (ShardUnavailableException homeIsOut) {
            LOG.warn("The records kept on shard '" + shard
                    + "' could not be noted. Ask for /actuator/partitions/verify once the home shard is back.");
        }
    }

    private Result finish(Orphans orphans, boolean keepUnmatched) {
        Damage damage = orphans.damage();
        orphans.delete(keepUnmatched && damage.unmatched() > 0);
        Damage left = new Orphans(damage.restored()).damage();
        if (left.orphans() > (keepUnmatched ? left.unmatched() : 0)) {
            throw new Refusal(left.orphans() + " records of keys that have moved away are still on "
                    + damage.restored().database() + ". Stop whatever writes there, and ask again.");
        }
        keeper.readmit(damage.restored());
        LOG.warn("The database of " + damage.restored().database() + " is accepted as it was restored. "
                + (damage.orphans() - left.orphans()) + " records of keys that have moved away were deleted, and "
                + left.orphans() + " kept.");
        return new Result(damage, left.orphans());
    }

    private List<Orphans> assess(List<Restored> restored) {
        return restored.stream().map(Orphans::new).toList();
    }

    private static List<ShardDatabase> databasesOf(List<Restored> restored) {
        return restored.stream().map(Restored::database).toList();
    }

    /** The orphans of one database, as they were counted when this was made. */
    private final class Orphans implements Throttle {

        private final Restored restored;
        private final String shard;
        private final MovableStore store;
        private final Set<String> datasets = new TreeSet<>();
        private final long records;
        private long twins;

        Orphans(Restored restored) {
            this.restored = restored;
            shard = restored.database().shard();
            store = stores.stream()
                    .filter(each -> each.kind() == restored.database().store().kind())
                    .findFirst()
                    .orElseThrow(() -> new Refusal(
                            "This instance cannot read the keys of " + restored.database() + ". Ask another."));
            // The backup may be older than this instance's entry in the membership table.
            store.membership().renew(shard);
            records = inBatches((dataset, owner, keys) -> {
                datasets.add(dataset);
                twins += store.twins(shard, owner, dataset, ChunkKeys.exactly(keys));
            });
        }

        Damage damage() {
            return new Damage(restored, records, Math.max(0, records - twins));
        }

        void delete(boolean onlyMatchedKeys) {
            inBatches((dataset, owner, keys) -> {
                List<RecordKey> doomed = onlyMatchedKeys ? matched(owner, keys) : keys;
                if (!doomed.isEmpty()) {
                    store.remove(shard, ChunkKeys.exactly(doomed), this);
                }
            });
        }

        /** The keys of which the owner has any of the same records, and so has not lost what was moved to it. */
        private List<RecordKey> matched(String owner, List<RecordKey> keys) {
            if (datasets.stream()
                    .allMatch(dataset -> store.twins(shard, owner, dataset, ChunkKeys.exactly(keys)) == 0)) {
                return List.of();
            } else if (keys.size() == 1) {
                return keys;
            }
            List<RecordKey> found = new ArrayList<>(matched(owner, keys.subList(0, keys.size() / 2)));
            found.addAll(matched(owner, keys.subList(keys.size() / 2, keys.size())));
            return found;
        }

        /** Returns how many records the keys had. */
        private long inBatches(OrphanBatches.Action action) {
            OrphanBatches batches = new OrphanBatches(action);
            long[] total = {0};
            store.forEachKey(shard, (dataset, key, count) -> {
                String owner =
                        key == null ? shard : keeper.current().placement().ownerOf(key.key(), key.split());
                if (key != null && !owner.equals(shard)) {
                    total[0] += count;
                    batches.add(dataset, owner, key);
                }
            });
            batches.finish();
            return total[0];
        }

        /** Once another instance has recovered the shard, keys may move to it again, and none must be taken for an orphan. */
        @Override
        public void check() {
            keeper.requireUnchanged(restored);
        }

        @Override
        public void worked(long deleted) {
            check();
        }

        @Override
        public boolean isLimited() {
            return false;
        }
    }

    @Override
    public void close() {
        surveys.close();
    }
}
