package io.ringroute.internal.mongodb.move;

import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.mongodb.key.KeyField;
import io.ringroute.internal.mongodb.reference.ReferenceCollection;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.mongodb.shard.StoredKeys;
import io.ringroute.internal.placement.ChunkKeys;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.rebalance.store.Membership;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.rebalance.store.Throttle;
import io.ringroute.internal.rebalance.store.Transfer;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.bson.BsonValue;

/** What a rebalance does in MongoDB. */
public final class MongoMovableStore implements MovableStore {

    private final MongoRouter mongo;
    private final TopologyKeeper keeper;

    private final Catalog catalog;

    public MongoMovableStore(MongoRouter mongo, TopologyKeeper keeper, Catalog catalog) {
        this.catalog = catalog;
        this.mongo = mongo;
        this.keeper = keeper;
    }

    @Override
    public Store kind() {
        return Store.MONGODB;
    }

    @Override
    public Membership membership() {
        return mongo.sessions().membership();
    }

    @Override
    public List<String> obstacles(String source, String target) {
        MovingDocuments from = on(source);
        List<String> obstacles = new ArrayList<>(new CollectionSchemas(from, on(target)).obstacles());
        obstacles.addAll(mappingObstacles(source));
        obstacles.addAll(new StayingCollections(mongo, from, catalog).obstacles());
        ReferenceCollection.all(mongo).stream()
                .flatMap(collection -> Stream.of(source, target).map(collection::obstacle))
                .filter(Objects::nonNull)
                .forEach(obstacles::add);
        return obstacles;
    }

    @Override
    public Map<String, Long> differingReferenceRecords(String home, String other) {
        Map<String, Long> counts = new TreeMap<>();
        ReferenceCollection.all(mongo)
                .forEach(collection -> counts.put(collection.name(), collection.countDifferences(other)));
        counts.values().removeIf(count -> count == 0);
        return counts;
    }

    @Override
    public List<String> mappingObstacles(String shard) {
        MovingDocuments documents = on(shard);
        return documents.collections().keySet().stream()
                .filter(name -> documents.key(name).fields().stream().anyMatch(KeyField::needsItsEntity))
                .map(
                        name -> "The key of '" + name
                                + "' is an enum, and this instance knows no entity that says how it is stored. Put @Document on the entity, in a package that is scanned.")
                .toList();
    }

    /** Release 0.1.0 follows a collection's declared key, but checks no collection's place. */
    @Override
    public boolean needsFormat2() {
        return catalog.isConfigured(Store.MONGODB);
    }

    @Override
    public List<String> staying(String shard) {
        return new StayingCollections(mongo, on(shard), catalog).names();
    }

    @Override
    public void merge(String source, String target, ChunkKeys chunkKeys, Throttle throttle, Runnable beforeCommit) {
        MovingDocuments from = on(source);
        MovingDocuments to = on(target);
        for (String name : from.collections().keySet()) {
            from.forEachBatch(name, chunkKeys, true, batch -> {
                // An id that the target has keeps its document out, and the comparison tells a copy from a clash.
                to.insert(name, batch, throttle);
                List<BsonValue> amiss = to.lacking(name, batch);
                if (!amiss.isEmpty()) {
                    throw new Refusal(to.clash(name, amiss.get(0)));
                }
            });
        }
    }

    /** The target cannot be put back, since nothing tells a copy from an equal document that it had before. */
    @Override
    public void removeMerged(String source, String target, ChunkKeys chunkKeys, Throttle throttle) {
        MovingDocuments from = on(source);
        MovingDocuments to = on(target);
        for (String name : from.collections().keySet()) {
            from.forEachBatch(name, chunkKeys, true, batch -> {
                Set<BsonValue> arrived = new TreeSet<>(MovingDocuments.BY_ID);
                arrived.addAll(MovingDocuments.idsOf(batch));
                to.lacking(name, batch).forEach(arrived::remove);
                from.delete(name, List.copyOf(arrived), throttle);
            });
        }
    }

    @Override
    public void prepare(String source, String target) {
        new CollectionSchemas(on(source), on(target)).copy(on(source)::isPartitioned);
        for (ReferenceCollection collection : ReferenceCollection.all(mongo)) {
            new CollectionSchemas(on(keeper.current().home()), on(target)).copy(collection.name()::equals);
            collection.copyTo(target);
        }
        mongo.store().loadOptions(source);
    }

    @Override
    public void forEachKey(String shard, KeyVisitor visitor) {
        MovingDocuments documents = on(shard);
        for (String name : documents.collections().keySet()) {
            documents.named(() -> {
                StoredKeys.forEach(
                        documents.collection(name),
                        documents.key(name),
                        mongo.store().options(),
                        (key, records) -> visitor.visit(name, key, records));
                return name;
            });
        }
    }

    @Override
    public boolean holdsAny(String shard, ChunkKeys chunkKeys) {
        MovingDocuments documents = on(shard);
        return documents.collections().keySet().stream().anyMatch(name -> documents.count(name, chunkKeys, 1) > 0);
    }

    @Override
    public long twins(String shard, String other, String dataset, ChunkKeys chunkKeys) {
        AtomicLong twins = new AtomicLong();
        on(shard)
                .forEachBatch(
                        dataset,
                        chunkKeys,
                        false,
                        batch -> twins.addAndGet(on(other)
                                .fetch(dataset, MovingDocuments.idsOf(batch), chunkKeys)
                                .size()));
        return twins.get();
    }

    @Override
    public boolean hasCopies(String shard, String other, ChunkKeys chunkKeys) {
        MovingDocuments here = on(shard);
        MovingDocuments there = on(other);
        AtomicBoolean all = new AtomicBoolean(true);
        for (String name : here.collections().keySet()) {
            if (all.get()) {
                here.forEachBatch(
                        name,
                        chunkKeys,
                        true,
                        batch -> all.set(all.get() && there.lacking(name, batch).isEmpty()));
            }
        }
        return all.get();
    }

    @Override
    public Transfer open(String source, String target, Throttle throttle) {
        return new MongoTransfer(this, keeper, on(source), on(target), throttle);
    }

    @Override
    public void remove(String shard, ChunkKeys chunkKeys, Throttle throttle) {
        MovingDocuments documents = on(shard);
        for (String name : documents.collections().keySet()) {
            documents.overlapping(
                    name,
                    chunkKeys,
                    false,
                    throttle,
                    batch -> {
                        documents.delete(name, MovingDocuments.idsOf(batch), throttle);
                        return (long) batch.size();
                    },
                    throttle::worked);
        }
    }

    @Override
    public void tidy(String shard, Throttle throttle) {
        MovingDocuments documents = on(shard);
        throttle.check();
        documents.named(() -> {
            documents.collection(ChangeCapture.MARKERS).drop();
            return shard;
        });
    }

    private MovingDocuments on(String shard) {
        keeper.availability().requireForMover(Store.MONGODB, shard);
        return new MovingDocuments(mongo, shard);
    }
}
