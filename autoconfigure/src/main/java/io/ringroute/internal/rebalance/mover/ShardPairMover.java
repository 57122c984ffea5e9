package io.ringroute.internal.rebalance.mover;

import io.ringroute.DataMovedException;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkKeys;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.TransitionalPlacement;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.rebalance.store.Transfer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;

/** Moves the keys of one shard pair from the source to the target, chunk by chunk. */
final class ShardPairMover implements AutoCloseable {

    /**
     * The most keys that a chunk starts with. They are listed in the record, and in the filter of MongoDB's scatters.
     */
    static final int CHUNK_KEYS = 1000;

    private static final int MAX_KEYS = 5 * CHUNK_KEYS;
    private static final int SMALLER_IF_FROZEN = 4;
    private static final int MAX_ROUNDS = 20;
    private static final long SHORT_ROUND_NANOS = TimeUnit.MILLISECONDS.toNanos(60);
    private static final long FEW_CHANGES = 200;

    private final MoverContext context;
    private final Journal journal;
    private final List<Transfer> transfers = new ArrayList<>();
    private final KeyQueue queue = new KeyQueue();
    private final ChunkMove pair;
    private long records;

    ShardPairMover(MoverContext context, ChunkMove pair) {
        this.context = context;
        this.journal = context.journal();
        this.pair = pair;
    }

    /**
     * Moves the keys whose positions are in the range, and gives {@code committed} the number of records of each chunk.
     */
    void move(long from, long until, LongConsumer committed) {
        context.barrier().announceAndPass(pair);
        for (MovableStore store : context.stores()) {
            store.tidy(pair.source(), context.throttle());
            Refusal.ifAny(store.obstacles(pair.source(), pair.target()));
            store.prepare(pair.source(), pair.target());
        }
        context.stores().forEach(store -> transfers.add(store.open(pair.source(), pair.target(), context.throttle())));
        for (long cursor = from; cursor < until; ) {
            if (queue.isExhausted()) {
                scan(cursor, until);
            }
            cursor = moveChunk(cursor);
            committed.accept(records);
            context.removeOrphans();
        }
    }

    private void scan(long from, long until) {
        queue.reset(from, until);
        TransitionalPlacement transitional = journal.topology().transitional();
        for (MovableStore store : context.stores()) {
            store.forEachKey(pair.source(), (dataset, key, count) -> {
                context.lease().check();
                if (key == null) {
                    throw new Refusal(RebalancePlan.keyless(dataset, pair.source()));
                } else if (transitional.isInPairOf(pair, key)) {
                    queue.offer(transitional.chunkKeyOf(key), count);
                }
            });
        }
    }

    /** Takes the next chunk up to its commit point, and returns the position after the chunk. */
    private long moveChunk(long start) {
        records = 0;
        transfers.forEach(Transfer::begin);
        newKeys(pair, false);
        boolean stalls = context.lease().scatters.haveOccurred();
        KeyQueue.Chunk chunk = queue.take(CHUNK_KEYS, context.chunkRecords() / (stalls ? SMALLER_IF_FROZEN : 1));
        // One key may have too many records to be copied while calls wait, or to be copied again lightly.
        boolean small = chunk.records() <= context.chunkRecords();
        if (stalls && small) {
            freezeAndCopy(pair.over(start, chunk.end()), chunk);
        } else {
            copyAndFreeze(pair.over(start, chunk.end()), chunk, small ? StalledScatters.PATIENCE : context.maxWait());
        }
        addNewKeys(true);
        transfers.forEach(Transfer::catchUp);
        transfers.forEach(Transfer::publish);
        journal.commit(context.barrier().stampTarget());
        return chunk.end();
    }

    /** @param patience how long a call that may be waiting for the copy is left to wait */
    private void copyAndFreeze(ChunkMove move, KeyQueue.Chunk chunk, Duration patience) {
        StalledScatters scatters = context.lease().scatters;
        scatters.watch(transfers.stream().anyMatch(Transfer::blocksWriters) ? move.target() : null, patience);
        try {
            add(move, chunk.keys());
            catchUp();
            transfers.forEach(Transfer::verify);
            context.freeze(context.hasSql(), this::catchUp);
        } finally {
            scatters.watch(null, patience);
        }
    }

    /** No call can meet this copy. It runs at full speed, so the rate limit is waited out before it. */
    private void freezeAndCopy(ChunkMove move, KeyQueue.Chunk chunk) {
        add(move, Set.of());
        context.throttle().copying(() -> {
            context.throttle().worked(chunk.records(), 0);
            return 0;
        });
        context.freeze(true, () -> {});
        add(journal.move(), chunk.keys());
        transfers.forEach(Transfer::verify);
    }

    /**
     * Adds keys to the chunk and copies their records. The keys go into the topology record first, so that calls can
     * hide the copies and a later mover can remove them.
     */
    private void add(ChunkMove move, Set<RecordKey> keys) {
        ChunkKeys chunkKeys = journal.topology().chunkKeys(keys);
        if (!keys.isEmpty() && context.stores().stream().anyMatch(store -> store.holdsAny(move.target(), chunkKeys))) {
            throw new Refusal(
                    "Shard '" + move.target() + "' already has records of keys that belong on '" + move.source()
                            + "'. See /actuator/partitions/verify, remove them or put them in their place, and resume.");
        }
        context.requireReadableByAll(move.with(keys));
        if (move.phase() == ChunkMove.Phase.FROZEN) {
            journal.update(now -> now.with(move.with(keys)));
        } else {
            context.barrier().announceAndPass(move.with(keys));
        }
        for (Transfer transfer : transfers) {
            records += context.throttle().copying(() -> transfer.copy(chunkKeys));
        }
    }

    private void addNewKeys(boolean frozen) {
        ChunkMove move = journal.move();
        Set<RecordKey> late = newKeys(move, frozen);
        if (!late.isEmpty()) {
            add(move, late);
        }
    }

    /** Returns the keys that the application has created in the chunk's range, and queues new keys of later chunks. */
    private Set<RecordKey> newKeys(ChunkMove move, boolean frozen) {
        TransitionalPlacement transitional = journal.topology().transitional();
        Set<RecordKey> late = new HashSet<>();
        for (Transfer transfer : transfers) {
            if (frozen || transfer.capturesChanges()) {
                transfer.newKeys(key -> {
                    RecordKey chunkKey = transitional.chunkKeyOf(key);
                    if (!transitional.isIn(move, chunkKey)) {
                        if (transitional.isInPairOf(pair, chunkKey)) {
                            queue.offer(chunkKey, 0);
                        }
                    } else if (!move.keys().contains(chunkKey)
                            && late.add(chunkKey)
                            && late.size() + move.keys().size() > MAX_KEYS) {
                        throw new DataMovedException("New keys are being made faster than they can be moved.");
                    }
                });
            }
        }
        return late;
    }

    /** Applies captured changes in rounds, until few enough are left for a short freeze. */
    private void catchUp() {
        for (int round = 0; round < MAX_ROUNDS; round++) {
            long start = System.nanoTime();
            addNewKeys(false);
            long changes = transfers.stream()
                    .filter(Transfer::capturesChanges)
                    .mapToLong(Transfer::catchUp)
                    .sum();
            if (System.nanoTime() - start < SHORT_ROUND_NANOS || (round > 0 && changes < FEW_CHANGES)) {
                return;
            }
        }
    }

    @Override
    public void close() {
        transfers.forEach(Transfer::close);
    }
}
