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

/** Waits until every instance follows the move in its present form, and cuts off those that give no answer. */
final class Barrier {

    private static final long POLL_MILLIS = 2;

    /** Another instance's seat on one site. */
    private record Other(Membership membership, String shard, MembershipTable.Member member) {}

    private final TopologyKeeper keeper;
    private final CutOverGate gate;
    private final List<MovableStore> stores;
    private final Journal journal;
    private final MoverLease moverLease;

    Barrier(
            TopologyKeeper keeper,
            CutOverGate gate,
            List<MovableStore> stores,
            Journal journal,
            MoverLease moverLease) {
        this.keeper = keeper;
        this.gate = gate;
        this.stores = stores;
        this.journal = journal;
        this.moverLease = moverLease;
    }

    /** For a freeze, during which callers wait: gives up after the budget, and evicts nobody. */
    boolean passWithin(Duration budget) {
        long deadline = System.nanoTime() + budget.toNanos();
        spread();
        while (!isDrainedHere() || !laggards().isEmpty()) {
            if (System.nanoTime() - deadline > 0) {
                return false;
            }
            moverLease.sleep(POLL_MILLIS);
        }
        return true;
    }

    /** Waits for as long as it takes an instance that answers to end its calls. */
    void pass() {
        long lease = gate.lease().toNanos();
        if (journal.move().keys().isEmpty()) {
            spread();
        } else {
            markShards();
        }
        long began = System.nanoTime();
        long asked = began;
        while (true) {
            long polled = System.nanoTime();
            List<Other> laggards = laggards();
            if (laggards.isEmpty() && isDrainedHere()) {
                journal.note("");
                return;
            }
            if (polled - asked > lease) {
                askAgain(laggards);
                asked = System.nanoTime();
            }
            moverLease.sleep(Math.min(100, POLL_MILLIS + TimeUnit.NANOSECONDS.toMillis(polled - began) / 10));
        }
    }

    /** The new version shows next time whether an instance that is busy now still lives. */
    private void askAgain(List<Other> laggards) {
        ChunkMove move = journal.move();
        List<Other> silent = laggards.stream()
                .filter(other -> other.member().evicted() || other.member().seen() < move.since())
                .toList();
        if (silent.isEmpty()) {
            journal.note("Waiting for a transaction or a cursor that uses the data that is to move.");
            journal.announce(move);
            spread();
            return;
        }
        // A mover that was itself suspended must learn that it has been replaced before it evicts anyone.
        keeper.refresh();
        journal.note("Cutting off an instance that gives no answer.");
        evictAll(silent);
    }

    /** At once, because each may have a lease to wait out. */
    private static void evictAll(List<Other> silent) {
        ExecutorService threads = Executors.newFixedThreadPool(Math.min(silent.size(), 16), Threads.named("evict"));
        try {
            List<CompletableFuture<Void>> evictions = silent.stream()
                    .map(other -> CompletableFuture.runAsync(
                            () -> other.membership()
                                    .evict(other.shard(), other.member().id()),
                            threads))
                    .toList();
            evictions.forEach(Threads::await);
        } finally {
            threads.shutdownNow();
        }
    }

    private boolean isDrainedHere() {
        if (!gate.isDrained(journal.topology())) {
            return false;
        }
        stores.forEach(store -> shards().forEach(store.membership()::settle));
        return true;
    }

    /** Makes every earlier backup of the move's two shards recognisable as one. */
    void markShards() {
        long version = journal.topology().version();
        spread();
        journal.noteLastMove(shards(), version);
    }

    /** Gives the target of a frozen move a new version of the record, which no backup from before this moment can have. */
    long stampTarget() {
        ChunkMove move = journal.move();
        // The freeze has been spread already, so noting its version is true, and makes a newer one.
        journal.noteLastMove(move.shards(), move.since());
        long version = journal.topology().version();
        stores.forEach(store -> keeper.refresh(store.membership().database(move.target())));
        return version;
    }

    /** An instance that takes a seat later reads the record from that very site. */
    void spread() {
        for (MovableStore store : stores) {
            shards().forEach(shard -> keeper.refresh(store.membership().database(shard)));
        }
    }

    /** A target that has been sent nothing need not be reached, so that a rebalance to a dead shard can be cancelled. */
    private List<String> shards() {
        ChunkMove move = journal.move();
        return move.phase() == ChunkMove.Phase.UNDOING && move.keys().isEmpty()
                ? List.of(move.source())
                : move.shards();
    }

    private List<Other> laggards() {
        ChunkMove move = journal.move();
        List<Other> laggards = new ArrayList<>();
        for (MovableStore store : stores) {
            for (String shard : shards()) {
                store.membership().others(shard).stream()
                        .filter(member -> member.evicted() || member.drained() < move.since())
                        .forEach(member -> laggards.add(new Other(store.membership(), shard, member)));
            }
        }
        return laggards;
    }
}
