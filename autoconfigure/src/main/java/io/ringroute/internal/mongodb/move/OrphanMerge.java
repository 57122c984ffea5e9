package io.ringroute.internal.mongodb.move;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.placement.ChunkKeys;
import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.rebalance.store.Throttle;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;

/** Adds the source's documents of some frozen keys to what the target has of those keys, and changes nothing that the target had. */
final class OrphanMerge {

    private record Added(String collection, List<BsonValue> ids) {}

    private final MovingDocuments source;
    private final MovingDocuments target;
    private final ChunkKeys keys;
    private final Throttle throttle;
    private final List<Added> added = new ArrayList<>();

    OrphanMerge(MovingDocuments source, MovingDocuments target, ChunkKeys keys, Throttle throttle) {
        this.source = source;
        this.target = target;
        this.keys = keys;
        this.throttle = throttle;
    }

    void run() {
        try {
            source.collections()
                    .keySet()
                    .forEach(name -> source.forEachBatch(name, keys, true, batch -> add(name, batch)));
        } catch (ShardUnavailableException outage) {
            // The keys stay frozen, and the next attempt skips what has arrived.
            throw outage;
        } catch (RuntimeException failure) {
            added.forEach(this::undo);
            throw failure;
        }
    }

    private void add(String name, List<RawBsonDocument> batch) {
        throttle.check();
        Map<BsonValue, RawBsonDocument> present = target.fetch(name, MovingDocuments.idsOf(batch), keys);
        List<RawBsonDocument> missing = batch.stream()
                .filter(document -> !present.containsKey(MovingDocuments.idOf(document)))
                .toList();
        added.add(new Added(name, MovingDocuments.idsOf(missing)));
        target.insert(name, missing, throttle);
        List<BsonValue> amiss = target.lacking(name, batch);
        if (!amiss.isEmpty()) {
            throw new Refusal(target.clash(name, amiss.get(0)));
        }
    }

    /** An id that was kept out belongs to another key's document, or under a collation to one with a similar id. Those stay. */
    private void undo(Added batch) {
        Map<BsonValue, RawBsonDocument> stored = target.fetch(batch.collection(), batch.ids(), keys);
        target.delete(
                batch.collection(),
                batch.ids().stream().filter(stored::containsKey).toList(),
                throttle);
    }
}
