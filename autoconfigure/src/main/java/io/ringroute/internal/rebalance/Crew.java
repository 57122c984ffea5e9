package io.ringroute.internal.rebalance;

import io.ringroute.internal.placement.Move;
import io.ringroute.internal.placement.Store;
import java.time.Duration;
import java.util.List;

/** What one mover works with. */
record Crew(
        List<MovableStore> stores,
        Journal journal,
        Barrier barrier,
        Mandate mandate,
        Throttle throttle,
        int unitRecords,
        Duration maxWait) {

    boolean hasSql() {
        return stores.stream().anyMatch(store -> store.kind() == Store.JDBC);
    }

    /** Removes the copies that no longer count, and leaves the move idle. SQL goes first, because its scatters wait. */
    void removeSurplus() {
        Move move = journal.move();
        if (!move.keys().isEmpty()) {
            // If only the home shard knew of the commit, a restore of that shard would have the one remaining copy
            // undone.
            barrier.spread();
            if (move.has(Move.Flag.SQL_SURPLUS)) {
                remove(Store.JDBC, move);
                if (stores.size() > 1) {
                    journal.update(now -> now.with(move.with(Move.Flag.SQL_SURPLUS, false)));
                }
            }
            remove(Store.MONGODB, move);
        }
        journal.announce(move.idle());
        if (!move.keys().isEmpty()) {
            barrier.markShards();
        }
    }

    private void remove(Store kind, Move move) {
        stores.stream()
                .filter(store -> store.kind() == kind)
                .forEach(
                        store -> store.remove(move.surplus(), journal.topology().parcels(move.keys()), throttle));
    }
}
