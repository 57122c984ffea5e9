package io.ringroute.internal.rebalance.mover;

import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.rebalance.store.Membership;
import io.ringroute.internal.rebalance.store.MembershipTable;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.topology.Threads;
import io.ringroute.internal.topology.TopologyKeeper;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/**
 * Waits until every instance is drained: it routes by the latest step of the move, and has no older call that uses the
 * chunk. Instances that give no answer are evicted.
 */
record Barrier(
        TopologyKeeper keeper, CutOverGate gate, List<MovableStore> stores, Journal journal, MoverLease moverLease) {

    private static final long POLL_MILLIS = 2;

    /** An instance that is not drained yet, as the membership table of one shard database lists it. */
    private record Laggard(Membership membership, String shard, MembershipTable.Member member) {}

    /**
     * Passes the barrier of a freeze, or returns false when the budget runs out. Evicts nobody, since that is slow and
     * callers are waiting.
     */
    boolean passWithin(Duration budget) {
        long deadline = System.nanoTime() + budget.toNanos();
        copyRecordToShards();
        while (!isDrainedHere() || !laggards().isEmpty() || !hasNoPrepared()) {
            if (System.nanoTime() - deadline > 0) {
                return false;
            }
            moverLease.sleep(POLL_MILLIS);
        }
        return true;
    }

    /** Records the next step of the move, and passes its barrier. */
    void announceAndPass(ChunkMove step) {
        journal.announce(step);
        pass();
    }

    /**
     * Passes the barrier. Waits without limit for an instance that answers, and evicts one that is silent for a lease.
     */
    void pass() {
        long lease = gate.lease().toNanos();
        if (journal.move().keys().isEmpty()) {
            copyRecordToShards();
        } else {
            stampShards();
        }
        long began = System.nanoTime();
        long asked = began;
        while (true) {
            long polled = System.nanoTime();
            List<Laggard> laggards = laggards();
            if (laggards.isEmpty() && isDrainedHere() && hasNoPrepared()) {
                journal.note("");
                return;
            }
            if (polled - asked > lease) {
                evictOrAskAgain(laggards);
                asked = System.nanoTime();
            }
            moverLease.sleep(Math.min(100, POLL_MILLIS + TimeUnit.NANOSECONDS.toMillis(polled - began) / 10));
        }
    }

    /**
     * Evicts the laggards that have not acknowledged the latest step. If all have, they are only busy, and the step is
     * announced again under a new version, so that the next round finds any that has died since.
     */
    private void evictOrAskAgain(List<Laggard> laggards) {
        ChunkMove move = journal.move();
        List<Laggard> silent = laggards.stream()
                .filter(laggard ->
                        laggard.member().evicted() || laggard.member().seen() < move.since())
                .toList();
        if (silent.isEmpty()) {
            journal.note("Waiting for a transaction or a cursor that uses the data that is to move.");
            journal.announce(move);
            copyRecordToShards();
            return;
        }
        // A mover that was itself suspended must learn that it has been replaced before it evicts anyone.
        keeper.refresh();
        journal.note("Cutting off an instance that gives no answer.");
        evictInParallel(silent);
    }

    /** Evicts the instances in parallel, because each eviction may have to wait out a lease. */
    private static void evictInParallel(List<Laggard> silent) {
        ExecutorService threads = Executors.newFixedThreadPool(Math.min(silent.size(), 16), Threads.named("evict"));
        try {
            List<CompletableFuture<Void>> evictions = silent.stream()
                    .map(laggard -> CompletableFuture.runAsync(
                            () -> laggard.membership()
                                    .evict(laggard.shard(), laggard.member().id()),
                            threads))
                    .toList();
            evictions.forEach(Threads::await);
        } finally {
            threads.shutdownNow();
        }
    }

    /** Asked once all instances are drained. Past the freeze nothing is copied, so nothing can be missed. */
    private boolean hasNoPrepared() {
        ChunkMove.Phase phase = journal.move().phase();
        return phase == ChunkMove.Phase.CLEANING
                || phase == ChunkMove.Phase.UNDOING
                || stores.stream().allMatch(store -> shards().stream().allMatch(store::settlesPrepared));
    }

    private boolean isDrainedHere() {
        if (!gate.isDrained(journal.topology())) {
            return false;
        }
        stores.forEach(store -> shards().forEach(store.membership()::settle));
        return true;
    }

    /**
     * Copies the record to the move's two shards, and notes its version as their last move. A shard restored from an
     * earlier backup then has too low a version, and is recognised.
     */
    void stampShards() {
        long version = journal.topology().version();
        copyRecordToShards();
        journal.noteLastMove(shards(), version);
    }

    /**
     * Writes a new version of the record to the target of a frozen move, and returns that version. No earlier backup of
     * the target can have it.
     */
    long stampTarget() {
        ChunkMove move = journal.move();
        // Both shards have the freeze's version already, and noting that creates the new version.
        journal.noteLastMove(move.shards(), move.since());
        long version = journal.topology().version();
        stores.forEach(store -> keeper.refresh(store.membership().database(move.target())));
        return version;
    }

    /**
     * Copies the latest record to the databases of the move's shards. An instance that joins a membership table later
     * reads the record from that same database, and so cannot miss the move.
     */
    void copyRecordToShards() {
        for (MovableStore store : stores) {
            shards().forEach(shard -> keeper.refresh(store.membership().database(shard)));
        }
    }

    /**
     * The shards that the barrier covers. A target that has been sent nothing is left out, so that a rebalance to a
     * dead shard can be cancelled.
     */
    private List<String> shards() {
        ChunkMove move = journal.move();
        return move.phase() == ChunkMove.Phase.UNDOING && move.keys().isEmpty()
                ? List.of(move.source())
                : move.shards();
    }

    private List<Laggard> laggards() {
        ChunkMove move = journal.move();
        List<Laggard> laggards = new ArrayList<>();
        for (MovableStore store : stores) {
            for (String shard : shards()) {
                store.membership().others(shard).stream()
                        .filter(member -> member.evicted() || member.drained() < move.since())
                        .forEach(member -> laggards.add(new Laggard(store.membership(), shard, member)));
            }
        }
        return laggards;
    }
}
