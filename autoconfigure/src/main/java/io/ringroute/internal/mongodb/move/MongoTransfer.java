package io.ringroute.internal.mongodb.move;

import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkKeys;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.TransitionalPlacement;
import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.rebalance.store.Throttle;
import io.ringroute.internal.rebalance.store.Transfer;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;

/** Copies keys' documents into the target's own collections, where {@code OrphanFilter} hides them until the cut-over. */
final class MongoTransfer implements Transfer {

    private static final int REPAIR_BATCH = 250;
    private static final int MAX_CLASHES = 10_000;

    /** Past this many new keys, the source is read again instead. */
    private static final int MAX_ARRIVALS = 100_000;

    /** How many documents a batch had, and the ids of those that the target does not have as they are. */
    private record Outcome(int documents, List<BsonValue> amiss) {}

    private final MongoMovableStore store;
    private final TopologyKeeper keeper;
    private final MovingDocuments source;
    private final MovingDocuments target;
    private final Throttle throttle;
    private final @Nullable ChangeCapture capture;

    private final Set<String> prepared = new HashSet<>();
    private final Set<RecordKey> arrivals = new HashSet<>();
    private final Map<String, Set<BsonValue>> changed = new HashMap<>();

    /** Documents that a unique index kept out, perhaps only because documents were copied at different moments. */
    private final Map<String, Set<BsonValue>> clashes = new HashMap<>();

    private ChunkKeys chunk = ChunkKeys.exactly(Set.of());
    private long changes;
    private long drainedInFreeze;

    MongoTransfer(
            MongoMovableStore store,
            TopologyKeeper keeper,
            MovingDocuments source,
            MovingDocuments target,
            Throttle throttle) {
        this.store = store;
        this.keeper = keeper;
        this.source = source;
        this.target = target;
        this.throttle = throttle;
        prepared.addAll(target.collections().keySet());
        capture = source.isFenced() ? new ChangeCapture(source, keeper.current(), throttle) : null;
        try {
            drain();
        } catch (RuntimeException failure) {
            close();
            throw failure;
        }
    }

    @Override
    public boolean capturesChanges() {
        return capture != null;
    }

    @Override
    public void begin() {
        chunk = ChunkKeys.exactly(Set.of());
        changed.clear();
        clashes.clear();
    }

    @Override
    public void newKeys(Consumer<RecordKey> action) {
        drain();
        if (capture == null || arrivals.size() >= MAX_ARRIVALS) {
            store.forEachKey(
                    source.shard,
                    (dataset, key, records) -> Stream.ofNullable(key).forEach(action));
        } else {
            arrivals.forEach(action);
        }
        arrivals.clear();
    }

    @Override
    public long copy(ChunkKeys chunkKeys) {
        chunk = chunk.and(chunkKeys);
        AtomicLong copied = new AtomicLong();
        for (String name : source.collections().keySet()) {
            prepare(name);
            source.overlapping(
                    name,
                    chunkKeys,
                    true,
                    throttle,
                    batch -> new Outcome(batch.size(), target.insert(name, batch, throttle)),
                    outcome -> {
                        noteClashes(name, outcome.amiss());
                        copied.addAndGet(outcome.documents());
                        throttle.worked(outcome.documents());
                    });
        }
        return copied.get();
    }

    @Override
    public long catchUp() {
        if (capture == null) {
            compare();
        } else {
            drain();
        }
        repairAll(changed);
        repairAll(clashes);
        long count = changes;
        changes = 0;
        return count;
    }

    @Override
    public void verify() {
        compare();
        catchUp();
        // A clash is real if two more rounds of catching up do not clear it.
        for (int round = 0; round < 2 && !clashes.isEmpty(); round++) {
            catchUp();
        }
        requireNoClash();
    }

    /** Nothing is left to commit, since a majority has acknowledged each write. */
    @Override
    public void publish() {
        requireNoClash();
    }

    /** Mends every document that differs, is missing, or is left over. */
    private void compare() {
        for (String name : source.collections().keySet()) {
            AtomicLong present = new AtomicLong();
            source.overlapping(
                    name,
                    chunk,
                    true,
                    throttle,
                    batch -> new Outcome(batch.size(), target.lacking(name, batch)),
                    outcome -> {
                        present.addAndGet(outcome.documents() - outcome.amiss().size() + repair(name, outcome.amiss()));
                        throttle.check();
                    });
            if (capture == null || target.count(name, chunk, 0) != present.get()) {
                target.forEachBatch(name, chunk, false, batch -> {
                    List<BsonValue> ids = new ArrayList<>(MovingDocuments.idsOf(batch));
                    ids.removeAll(source.fetch(name, ids, chunk).keySet());
                    repair(name, ids);
                    throttle.check();
                });
            }
        }
    }

    /** Reads the change stream up to now. Once the source is frozen, one reading has all of the chunk's changes. */
    private void drain() {
        ChunkMove move = keeper.current().move();
        long freeze = move != null && move.phase() == ChunkMove.Phase.FROZEN ? move.since() : 0;
        if (capture == null || (freeze != 0 && freeze == drainedInFreeze)) {
            return;
        }
        TransitionalPlacement transitional = keeper.current().transitional();
        capture.drain(event -> {
            if (event.key() != null
                    && arrivals.size() < MAX_ARRIVALS
                    && (move == null || transitional.isInPairOf(move, event.key()))) {
                arrivals.add(transitional.chunkKeyOf(event.key()));
            }
            if (!chunk.keys().isEmpty() && (event.key() == null || chunk.contains(event.key()))) {
                changes++;
                Set<BsonValue> ids =
                        changed.computeIfAbsent(event.collection(), name -> new TreeSet<>(MovingDocuments.BY_ID));
                if (ids.add(event.id()) && ids.size() >= REPAIR_BATCH) {
                    repairAll(changed);
                }
            }
        });
        drainedInFreeze = freeze;
    }

    private void repairAll(Map<String, Set<BsonValue>> pending) {
        Map<String, Set<BsonValue>> taken = Map.copyOf(pending);
        pending.clear();
        taken.forEach((name, ids) -> {
            List<BsonValue> all = List.copyOf(ids);
            for (int from = 0; from < all.size(); from += REPAIR_BATCH) {
                repair(name, all.subList(from, Math.min(all.size(), from + REPAIR_BATCH)));
            }
        });
    }

    /** Makes the copies of these documents what the source has now, and reads them back. Returns how many copies the target then has. */
    private int repair(String name, List<BsonValue> ids) {
        if (ids.isEmpty()) {
            return 0;
        }
        Map<BsonValue, RawBsonDocument> wanted = source.fetch(name, ids, chunk);
        Map<BsonValue, RawBsonDocument> copies = target.fetch(name, ids, chunk);
        // Deleting first lets two documents trade a value that must be unique.
        target.delete(
                name,
                copies.keySet().stream()
                        .filter(id -> !same(copies.get(id), wanted.get(id)))
                        .toList(),
                throttle);
        List<RawBsonDocument> missing = wanted.values().stream()
                .filter(document -> !same(document, copies.get(MovingDocuments.idOf(document))))
                .toList();
        if (missing.isEmpty()) {
            return wanted.size();
        }
        prepare(name);
        noteClashes(name, target.insert(name, missing, throttle));
        Map<BsonValue, RawBsonDocument> stored = target.fetch(name, MovingDocuments.idsOf(missing), chunk);
        stored.forEach((id, copy) -> {
            if (!same(copy, wanted.get(id))) {
                source.logId(name, id);
                throw new Refusal(
                        "Shard '" + target.shard + "' changes a document of '" + name
                                + "' as it stores it, so the copy cannot be exact. Rewrite the document that the log names, and resume.");
            }
        });
        return wanted.size() - missing.size() + stored.size();
    }

    /** Copies the schema of a collection that has been made since the transfer was opened. */
    private void prepare(String name) {
        if (prepared.add(name)) {
            store.prepare(source.shard, target.shard);
        }
    }

    private void noteClashes(String name, List<BsonValue> keptOut) {
        if (!keptOut.isEmpty()) {
            Set<BsonValue> ids = clashes.computeIfAbsent(name, absent -> new TreeSet<>(MovingDocuments.BY_ID));
            if (ids.addAll(keptOut) && ids.size() > MAX_CLASHES) {
                requireNoClash();
            }
        }
    }

    private void requireNoClash() {
        clashes.forEach((name, ids) -> {
            throw new IllegalStateException(target.clash(name, ids.iterator().next()));
        });
    }

    private static boolean same(@Nullable RawBsonDocument one, @Nullable RawBsonDocument other) {
        return one != null && other != null && MovingDocuments.bytesOf(one).equals(MovingDocuments.bytesOf(other));
    }

    @Override
    public void close() {
        if (capture != null) {
            capture.close();
        }
    }
}
