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
 * Brings home the orphans: records on another shard than their key's owner, where no call with that key finds them.
 *
 * <p>The owner may have records of the same keys, so a copy cannot be undone by key as a chunk's is. It is made inside
 * the freeze instead. If it breaks off, what has arrived stays and is deleted on the source, and the freeze ends.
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

    /** Returns once a reading of each shard has found no orphan, and tells how many records each chunk had. */
    void run(List<String> shards, LongConsumer committed) {
        for (String shard : shards) {
            for (MovableStore store : stores) {
                Set<RecordKey> merged = new HashSet<>();
                for (Map<String, KeyQueue> found = scan(store, shard, merged);
                        !found.isEmpty();
                        found = scan(store, shard, merged)) {
                    merged.clear();
                    found.forEach((owner, queue) -> merged.addAll(bringHome(store, shard, owner, queue, committed)));
                }
            }
            Topology now = journal.topology();
            Refusal.ifAny(RebalancePlan.parentless(
                    stores, shard, now, now.transitional().to()));
        }
    }

    /** The orphans' keys by their owner, or as many as fit in a queue. */
    private Map<String, KeyQueue> scan(MovableStore store, String shard, Set<RecordKey> merged) {
        Topology now = journal.topology();
        Map<String, KeyQueue> found = new TreeMap<>();
        store.forEachKey(shard, (dataset, key, records) -> {
            context.mandate().check();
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

    private Set<RecordKey> bringHome(
            MovableStore store, String source, String owner, KeyQueue queue, LongConsumer committed) {
        journal.announce(ChunkMove.merging(source, owner, Set.of()).idle());
        context.barrier().pass();
        Refusal.ifAny(store.obstacles(source, owner));
        store.prepare(source, owner);
        Set<RecordKey> merged = new HashSet<>();
        while (!queue.isExhausted()) {
            KeyQueue.Chunk chunk = queue.take(ShardPairMover.CHUNK_KEYS, context.unitRecords());
            ChunkMove move = ChunkMove.merging(source, owner, chunk.keys());
            context.requireReadableByAll(move);
            journal.announce(move);
            context.barrier().pass();
            // The copy is made while callers wait, so the operator's limit is kept to beforehand.
            context.throttle().copying(() -> {
                context.throttle().worked(chunk.records());
                return chunk.records();
            });
            context.freeze(false, () -> {});
            context.mandate().recovering(() -> mergeFrozen(store.kind()));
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

    /** Ends the freeze of a merge that was broken off. It copies nothing more, since that may be what keeps failing. */
    void recover() {
        ChunkMove move = journal.move();
        if (move.merging().isEmpty() || move.phase() != ChunkMove.Phase.FROZEN) {
            return;
        }
        journal.announce(move);
        context.barrier().pass();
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
            context.barrier().markShards();
            journal.announce(move.idle());
        }
    }
}
