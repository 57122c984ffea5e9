package io.ringroute.internal.rebalance.mover;

import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkKeys;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.ShardPair;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.rebalance.store.Refusal;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.LongConsumer;

/**
 * Moves orphans to their owner. An orphan is a record on another shard than its key's, where no call with that key
 * finds it.
 *
 * <p>The owner may have other records of the same keys, so the copy cannot be hidden or undone by key, as an ordinary
 * chunk's is. It is made inside the freeze instead. If the copy is interrupted, the records that have arrived stay and
 * are deleted on the source, and the freeze ends.
 */
final class OrphanRepair {

    private final MoverContext context;
    private final Journal journal;

    /** MongoDB first: the clean-up after a commit point always covers it, and covers SQL only if a flag says so. */
    private final List<MovableStore> stores;

    OrphanRepair(MoverContext context) {
        this.context = context;
        this.journal = context.journal();
        this.stores = context.stores().stream()
                .sorted(Comparator.comparing(store -> store.kind() == Store.JDBC))
                .toList();
    }

    /**
     * Merges orphans until a scan of each shard finds none, and gives {@code committed} the number of records of each
     * chunk.
     */
    void run(List<String> shards, LongConsumer committed) {
        for (String shard : shards) {
            for (MovableStore store : stores) {
                Set<RecordKey> merged = new HashSet<>();
                for (Map<String, KeyQueue> found = scan(store, shard, merged);
                        !found.isEmpty();
                        found = scan(store, shard, merged)) {
                    merged.clear();
                    found.forEach(
                            (owner, queue) -> merged.addAll(mergeIntoOwner(store, shard, owner, queue, committed)));
                }
            }
            Topology now = journal.topology();
            Refusal.ifAny(RebalancePlan.parentless(
                    stores, shard, now, now.transitional().to()));
        }
    }

    /**
     * Returns the keys of the shard's orphans by owner, as many as fit in a queue.
     *
     * @param merged the keys of the previous round; finding one again is refused, or the repair would never end
     */
    private Map<String, KeyQueue> scan(MovableStore store, String shard, Set<RecordKey> merged) {
        Topology now = journal.topology();
        Map<String, KeyQueue> found = new TreeMap<>();
        store.forEachKey(shard, (dataset, key, records) -> {
            context.lease().check();
            if (key == null) {
                throw new Refusal(RebalancePlan.keyless(dataset, shard));
            }
            String owner = now.placement().ownerOf(key.key(), key.split());
            if (!owner.equals(shard)) {
                RecordKey chunkKey = now.transitional().chunkKeyOf(key);
                if (merged.contains(chunkKey)) {
                    throw new Refusal(
                            "'" + dataset + "' on shard '" + shard + "' still has records that belong on '" + owner
                                    + "' after their keys were moved. See /actuator/partitions/verify, stop what writes them there or move them yourself, and resume.");
                }
                found.computeIfAbsent(owner, absent -> wholeRange()).offer(chunkKey, records);
            }
        });
        return found;
    }

    private static KeyQueue wholeRange() {
        KeyQueue queue = new KeyQueue();
        queue.reset(0, ShardPair.END);
        return queue;
    }

    private Set<RecordKey> mergeIntoOwner(
            MovableStore store, String source, String owner, KeyQueue queue, LongConsumer committed) {
        context.barrier()
                .announceAndPass(ChunkMove.merging(source, owner, Set.of()).idle());
        Refusal.ifAny(store.obstacles(source, owner));
        store.prepare(source, owner);
        Set<RecordKey> merged = new HashSet<>();
        while (!queue.isExhausted()) {
            KeyQueue.Chunk chunk = queue.take(ShardPairMover.CHUNK_KEYS, context.chunkRecords());
            ChunkMove move = ChunkMove.merging(source, owner, chunk.keys());
            context.requireReadableByAll(move);
            context.barrier().announceAndPass(move);
            // The copy runs at full speed inside the freeze, so the rate limit is waited out before it.
            context.throttle().copying(() -> {
                context.throttle().worked(chunk.records());
                return chunk.records();
            });
            context.freeze(false, () -> {});
            context.lease().recovering(() -> mergeFrozen(store.kind()));
            committed.accept(chunk.records());
            context.removeOrphans();
            merged.addAll(chunk.keys());
        }
        return merged;
    }

    private void mergeFrozen(Store found) {
        ChunkMove move = journal.move();
        ChunkKeys chunkKeys = journal.topology().chunkKeys(move.merging());
        // Until this flag is recorded, any mover knows without asking SQL that no row has arrived.
        Runnable beforeCommit = () -> journal.update(now -> now.with(move.with(ChunkMove.Flag.SQL_SURPLUS, true)));
        for (MovableStore store : stores) {
            if (store.kind() != Store.JDBC || found == Store.JDBC) {
                store.merge(move.source(), move.target(), chunkKeys, context.throttle(), beforeCommit);
            }
        }
        journal.commit(context.barrier().stampTarget());
    }

    /** Ends the freeze of an interrupted merge. Copies nothing more, since the copy may be what keeps failing. */
    void recover() {
        ChunkMove move = journal.move();
        if (move.merging().isEmpty() || move.phase() != ChunkMove.Phase.FROZEN) {
            return;
        }
        context.barrier().announceAndPass(move);
        ChunkKeys chunkKeys = journal.topology().chunkKeys(move.merging());
        // Without its flag, SQL has no part in the commit or in the clean-up.
        if (stores.stream()
                .filter(store -> store.kind() != Store.JDBC || move.has(ChunkMove.Flag.SQL_SURPLUS))
                .allMatch(store -> store.hasCopies(move.source(), move.target(), chunkKeys))) {
            journal.commit(context.barrier().stampTarget());
        } else {
            // A backup of the target from before now lacks what is about to be deleted on the source.
            journal.noteLastMove(List.of(move.target()), context.barrier().stampTarget());
            stores.forEach(store -> store.removeMerged(move.source(), move.target(), chunkKeys, context.throttle()));
            context.barrier().stampShards();
            journal.announce(move.idle());
        }
    }
}
