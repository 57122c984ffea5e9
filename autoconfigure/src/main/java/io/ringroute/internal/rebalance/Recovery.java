package io.ringroute.internal.rebalance;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkKeys;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.rebalance.RestoredOrphans.Finding;
import io.ringroute.internal.rebalance.RestoredOrphans.Group;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.rebalance.store.Throttle;
import io.ringroute.internal.topology.Restored;
import io.ringroute.internal.topology.ShardDatabase;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.Collection;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.util.function.SingletonSupplier;

/**
 * Puts a shard that was restored from an old backup into service again. Such a shard lacks what has moved to it since,
 * and has <em>orphans</em>: records of keys that another shard owns. An orphan is deleted only if its owner has an exact
 * copy, or if the operator has given it up. The topology record is written last, so a recovery that breaks off can be
 * run again.
 */
public final class Recovery implements AutoCloseable {

    /** What to do about records that have moved away, and of which their key's shard has no exact copy. */
    public enum Unmatched {
        /** They were changed or deleted after they had moved. */
        DELETE,
        /** Their key's shard has lost them. Their keys stay whole, for a rebalance. */
        KEEP
    }

    /**
     * The state of one restored database.
     *
     * @param obstacles why this instance cannot tell which records are orphans
     */
    public record Damage(Restored restored, List<Finding> findings, List<String> obstacles) {

        public long orphans() {
            return findings.stream().mapToLong(Finding::records).sum();
        }
    }

    /**
     * What a recovery found, and the orphans that are still there.
     *
     * @param rescued the keys of an unfinished chunk whose records were copied from the chunk's other shard
     */
    public record Result(Damage damage, Damage left, List<RecordKey> rescued) {}

    private static final Log LOG = LogFactory.getLog(Recovery.class);

    private final TopologyKeeper keeper;
    private final List<MovableStore> stores;
    private final UnaryOperator<String> quoteKey;
    private final SharedReading<List<Damage>> surveys = new SharedReading<>("recovery", this::countOrphans);

    /** @param quoteKey gives what a message or the log may show of a key */
    public Recovery(TopologyKeeper keeper, List<MovableStore> stores, UnaryOperator<String> quoteKey) {
        this.keeper = keeper;
        this.stores = stores;
        this.quoteKey = quoteKey;
    }

    /** Counts the orphans of each restored database, and changes no data. Null while the keys are still being read. */
    public @Nullable List<Damage> survey() {
        return surveys.get();
    }

    private synchronized List<Damage> countOrphans() {
        List<Restored> restored = keeper.restored();
        return keeper.availability()
                .repairing(
                        databasesOf(restored),
                        () -> restored.stream()
                                .map(each -> new Database(each).damage)
                                .toList());
    }

    /**
     * Recovers the restored databases of a shard.
     *
     * @param choices gives what the operator has chosen for the orphans that a shard owns, or null if nothing
     */
    public synchronized List<Result> recover(String shard, Function<String, @Nullable Unmatched> choices) {
        List<Restored> restored = keeper.restored();
        List<Restored> own = restored.stream()
                .filter(each -> each.database().shard().equals(shard))
                .toList();
        if (own.isEmpty()) {
            throw new Refusal("Shard '" + shard + "' has not been restored from a backup older than its last move,"
                    + " so there is nothing to recover.");
        }
        return keeper.availability().repairing(databasesOf(restored), () -> {
            List<Database> found = own.stream().map(Database::new).toList();
            found.forEach(each -> requireDecided(each.damage, choices, restored));
            found.forEach(Database::rescueChunk);
            return found.stream().map(each -> each.finish(choices)).toList();
        });
    }

    private void requireDecided(Damage damage, Function<String, @Nullable Unmatched> choices, List<Restored> restored) {
        if (!damage.obstacles().isEmpty()
                && !keeper.shards().names().stream().allMatch(owner -> choices.apply(owner) == Unmatched.KEEP)) {
            throw new Refusal(
                    String.join(" ", damage.obstacles())
                            + " Nothing was changed. To accept the shard with every record that it has, add \"unmatched\": \"keep\".");
        }
        List<String> open = damage.findings().stream()
                .filter(finding ->
                        !finding.group().misplaced() && !finding.keys().isEmpty())
                .filter(finding -> choices.apply(finding.group().owner()) == null)
                .map(finding -> explain(finding, damage.restored().database(), restored))
                .toList();
        if (!open.isEmpty()) {
            throw new Refusal(String.join(" ", open) + " Nothing was changed."
                    + " If the application changed or deleted them after the move, add \"unmatched\": \"delete\"."
                    + " If the new shard was restored too, or Ringroute 0.1.0 left them behind, these are the only copies:"
                    + " add \"unmatched\": \"keep\". To choose for each new shard, write it as \"s1=delete,s2=keep\".");
        }
    }

    private String explain(Finding finding, ShardDatabase database, List<Restored> restored) {
        String owner = finding.group().owner();
        return "The database of " + database + " has " + finding.records() + " records of keys that have moved to '"
                + owner + "', which lacks the ids of " + finding.unmatched() + ", and has no exact copy of "
                + name(finding.keys()) + "."
                + (databasesOf(restored).contains(new ShardDatabase(database.store(), owner))
                        ? " Shard '" + owner + "' has been restored too."
                        : "");
    }

    private String name(Collection<RecordKey> keys) {
        return keys.stream()
                .limit(RestoredOrphans.NAMED_KEYS)
                .map(key -> quoteKey.apply(key.key()))
                .distinct()
                .collect(Collectors.joining(
                        ", ", "the keys ", keys.size() < RestoredOrphans.NAMED_KEYS ? "" : " and perhaps more"));
    }

    /**
     * Makes a rebalance pending, which brings the kept orphans home. The shard cannot be dropped until then. Returns false
     * if the home shard is out of service.
     */
    private boolean leaveToRepair(String shard) {
        try {
            keeper.change(record -> record.withOrphansOn(shard));
            return true;
        } catch (ShardUnavailableException homeIsOut) {
            return false;
        }
    }

    private static List<ShardDatabase> databasesOf(List<Restored> restored) {
        return restored.stream().map(Restored::database).toList();
    }

    /** The recovery of one database. Every step follows one topology, so that a choice covers the keys it was made for. */
    private final class Database implements Throttle {

        final Damage damage;
        private final Restored restored;
        private final String shard;
        private final MovableStore store;
        private final Topology now = keeper.current();
        private final RestoredOrphans orphans;
        private List<RecordKey> rescued = List.of();

        Database(Restored restored) {
            this.restored = restored;
            shard = restored.database().shard();
            store = stores.stream()
                    .filter(each -> each.kind() == restored.database().store().kind())
                    .findFirst()
                    .orElseThrow(() -> new Refusal(
                            "This instance cannot read the keys of " + restored.database() + ". Ask another."));
            // The backup may be older than this instance's entry in the membership table.
            store.membership().renew(shard);
            orphans = new RestoredOrphans(
                    store,
                    shard,
                    now,
                    SingletonSupplier.of(() -> keeper.placements().next(now, restored.record()))::obtain);
            List<String> obstacles = store.mappingObstacles(shard);
            damage = new Damage(restored, obstacles.isEmpty() ? orphans.count() : List.of(), obstacles);
        }

        /**
         * Copies the unfinished chunk here from the move's other shard, if this shard serves the chunk and lacks
         * records of it. The mover is about to delete the other shard's copy, which after the restore may be the only
         * one.
         */
        void rescueChunk() {
            ChunkMove move = now.move();
            if (move == null || !move.shards().contains(shard) || move.orphans().equals(shard)) {
                return;
            }
            String spare = move.orphans();
            ChunkKeys keys = now.orphansOn(spare);
            if (keys == null) {
                return;
            }
            store.membership().renew(spare);
            Refusal.ifAny(damage.obstacles());
            if (!store.holdsAny(spare, keys) || store.hasCopies(spare, shard, keys)) {
                return;
            }
            try {
                Refusal.ifAny(store.obstacles(spare, shard));
                store.prepare(spare, shard);
                store.merge(spare, shard, keys, this, () -> {});
            } catch (Refusal refusal) {
                throw new Refusal("The rebalance is about to delete " + name(move.keys()) + " on shard '" + spare
                        + "', which may have their only current records. They must be copied to '" + shard
                        + "' first. Mend the following, and repeat this command in place of a resume. "
                        + refusal.getMessage());
            }
            rescued = List.copyOf(move.keys());
            LOG.warn("The records of " + name(rescued) + " were copied from shard '" + spare + "' to "
                    + restored.database() + ", whose backup lacks them.");
        }

        Result finish(Function<String, @Nullable Unmatched> choices) {
            Predicate<Group> givenUp = group -> !group.misplaced() && choices.apply(group.owner()) == Unmatched.DELETE;
            Damage left = damage;
            if (damage.orphans() > 0) {
                damage.findings().stream()
                        .filter(finding ->
                                givenUp.test(finding.group()) && !finding.keys().isEmpty())
                        .forEach(finding -> log("Deleting, as asked,", finding));
                orphans.delete(givenUp, this);
                left = new Damage(restored, orphans.count(), List.of());
            }
            for (Finding finding : left.findings()) {
                if (!finding.group().misplaced()
                        && choices.apply(finding.group().owner()) != Unmatched.KEEP) {
                    throw new Refusal(finding.records() + " records of keys that have moved away are still on "
                            + restored.database() + ". They were written meanwhile, there or on '"
                            + finding.group().owner() + "'. Ask again.");
                }
            }
            // Noted first if possible, because a recovery cannot be run again once the shard is back.
            boolean toNote = (left.orphans() > 0 || !damage.obstacles().isEmpty()) && !leaveToRepair(shard);
            keeper.readmit(restored);
            if (toNote && !leaveToRepair(shard)) {
                LOG.warn("The records kept on shard '" + shard
                        + "' could not be noted. Ask for /actuator/partitions/verify once the home shard is back.");
            }
            left.findings().forEach(finding -> log("Keeping, for a rebalance,", finding));
            LOG.warn("The database of " + restored.database() + " is accepted as it was restored. "
                    + (damage.orphans() - left.orphans()) + " records of other shards' keys were deleted, and "
                    + left.orphans() + " kept.");
            return new Result(damage, left, rescued);
        }

        private void log(String action, Finding finding) {
            LOG.warn(action + " " + finding.records() + " records on " + restored.database() + " that belong on '"
                    + finding.group().owner() + "', which has no exact copy of " + name(finding.keys()) + ".");
        }

        /**
         * Stops the work if another instance has recovered the shard meanwhile. Keys may then move to the shard again,
         * and must not be taken for orphans.
         */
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
