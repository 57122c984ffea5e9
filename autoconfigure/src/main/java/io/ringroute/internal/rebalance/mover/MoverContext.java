package io.ringroute.internal.rebalance.mover;

import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.format.TopologyFormat;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.rebalance.store.Refusal;
import java.time.Duration;
import java.util.Collections;
import java.util.List;

/**
 * The mover's collaborators, and the steps that {@link ShardPairMover} and {@link OrphanRepair} share.
 *
 * @param chunkRecords ringroute.rebalance.unit-records
 * @param maxWait ringroute.rebalance.max-wait
 */
record MoverContext(
        List<MovableStore> stores,
        Journal journal,
        Barrier barrier,
        MoverLease lease,
        CopyThrottle throttle,
        int chunkRecords,
        Duration maxWait) {

    private static final Duration FIRST_BUDGET = Duration.ofMillis(120);
    private static final Duration NOTICEABLE = Duration.ofSeconds(1);

    boolean hasSql() {
        return stores.stream().anyMatch(store -> store.kind() == Store.JDBC);
    }

    /**
     * Refuses a move that needs format 2 of the record while a 0.1.0 instance is a member. Call it before recording the
     * move, and after a barrier has evicted the members that are gone.
     */
    void requireReadableByAll(ChunkMove move) {
        if (TopologyFormat.needsFormat2(journal.topology()
                        .record()
                        .withTransition(journal.transition().with(move)))
                && !stores.stream()
                        .allMatch(store -> move.shards().stream().allMatch(store.membership()::allReadFormat2))) {
            throw new Refusal(
                    "An instance of Ringroute 0.1.0 is running, which cannot follow a move of misplaced records, or of a key that holds U+001F or half of a surrogate pair. Upgrade or stop it, and resume.");
        }
    }

    /**
     * Freezes the chunk, and returns when no call uses it any more.
     *
     * <p>If running calls outlast a time budget, the chunk goes back to COPYING, so that nobody is paused while those
     * calls end. The budget doubles with each try, up to half of {@code maxWait}, so that overlapping calls cannot put
     * the freeze off for ever.
     *
     * @param copiesSql whether SQL rows will be committed on the target, so that SQL scatters must wait for the
     *     clean-up
     * @param catchUp runs before each try
     */
    void freeze(boolean copiesSql, Runnable catchUp) {
        Duration most = maxWait.dividedBy(2);
        for (Duration budget = FIRST_BUDGET; ; budget = Collections.min(List.of(budget.multipliedBy(2), most))) {
            catchUp.run();
            lease.check();
            ChunkMove copying = journal.move();
            journal.announce(copying.in(ChunkMove.Phase.FROZEN).with(ChunkMove.Flag.SQL_SURPLUS, copiesSql));
            if (barrier.passWithin(budget)) {
                lease.endFreezeWithin(most);
                return;
            }
            barrier.announceAndPass(copying);
            if (budget.compareTo(NOTICEABLE) > 0) {
                journal.note("Long calls keep using the data that is to move, and have held up its cut-over.");
                lease.sleep(budget.multipliedBy(3).toMillis());
            }
        }
    }

    /**
     * Deletes the chunk's records on the shard that does not serve them: the source after a commit, the target after an
     * undo. Leaves the move idle. SQL goes first, because SQL scatters wait for the deletion.
     */
    void removeOrphans() {
        ChunkMove move = journal.move();
        if (!move.keys().isEmpty()) {
            // The commit must be known beyond the home shard. Otherwise, after a restore of the home shard,
            // a mover would undo the chunk and delete its only remaining copy.
            barrier.copyRecordToShards();
            if (move.has(ChunkMove.Flag.SQL_SURPLUS)) {
                remove(Store.JDBC, move);
                if (stores.size() > 1) {
                    journal.update(now -> now.with(move.with(ChunkMove.Flag.SQL_SURPLUS, false)));
                }
            }
            remove(Store.MONGODB, move);
        }
        journal.announce(move.idle());
        if (!move.keys().isEmpty()) {
            barrier.stampShards();
        }
    }

    private void remove(Store kind, ChunkMove move) {
        stores.stream()
                .filter(store -> store.kind() == kind)
                .forEach(
                        store -> store.remove(move.orphans(), journal.topology().chunkKeys(move.keys()), throttle));
    }
}
