package io.ringroute.internal.rebalance.mover;

import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.format.TopologyFormat;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.rebalance.store.Refusal;
import java.time.Duration;
import java.util.Collections;
import java.util.List;

/** What one mover works with. */
record MoverContext(
        List<MovableStore> stores,
        Journal journal,
        Barrier barrier,
        MoverLease mandate,
        CopyThrottle throttle,
        int unitRecords,
        Duration maxWait) {

    private static final Duration FIRST_BUDGET = Duration.ofMillis(120);
    private static final Duration NOTICEABLE = Duration.ofSeconds(1);

    boolean hasSql() {
        return stores.stream().anyMatch(store -> store.kind() == Store.JDBC);
    }

    /** Call this before recording the move, and after a barrier on its shards has removed the members that are gone. */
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
     * A freeze that overruns is given up, and the calls that were in its way are waited for with nobody paused. The budget
     * grows, so that even calls that follow each other without a gap let it through in the end.
     */
    void freeze(boolean copiesSql, Runnable catchUp) {
        Duration most = maxWait.dividedBy(2);
        for (Duration budget = FIRST_BUDGET; ; budget = Collections.min(List.of(budget.multipliedBy(2), most))) {
            catchUp.run();
            mandate.check();
            ChunkMove copying = journal.move();
            journal.announce(copying.in(ChunkMove.Phase.FROZEN).with(ChunkMove.Flag.SQL_SURPLUS, copiesSql));
            if (barrier.passWithin(budget)) {
                mandate.endFreezeWithin(most);
                return;
            }
            journal.announce(copying);
            barrier.pass();
            if (budget.compareTo(NOTICEABLE) > 0) {
                journal.note("Long calls keep using the data that is to move, and have held up its cut-over.");
                mandate.sleep(budget.multipliedBy(3).toMillis());
            }
        }
    }

    /** Removes the copies that no longer count, and leaves the move idle. SQL goes first, because its scatters wait. */
    void removeOrphans() {
        ChunkMove move = journal.move();
        if (!move.keys().isEmpty()) {
            // If only the home shard knew of the commit, a restore of that shard would have the one remaining copy
            // undone.
            barrier.spread();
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
            barrier.markShards();
        }
    }

    private void remove(Store kind, ChunkMove move) {
        stores.stream()
                .filter(store -> store.kind() == kind)
                .forEach(
                        store -> store.remove(move.orphans(), journal.topology().chunkKeys(move.keys()), throttle));
    }
}
