package io.ringroute.internal.mongodb.move;

import com.mongodb.WriteConcern;
import io.ringroute.internal.mongodb.MongoRouter;
import io.ringroute.internal.mongodb.StoredKeys;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.placement.Parcels;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.rebalance.Membership;
import io.ringroute.internal.rebalance.MovableStore;
import io.ringroute.internal.rebalance.Pace;
import io.ringroute.internal.rebalance.Transfer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonString;

/** What a rebalance does in MongoDB. */
public final class MongoMovableStore implements MovableStore {

    private final MongoRouter mongo;

    public MongoMovableStore(MongoRouter mongo) {
        this.mongo = mongo;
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
        List<String> obstacles = new ArrayList<>();
        Map<String, BsonDocument> there = on(target).collections();
        on(source).collections().forEach((name, description) -> {
            BsonDocument options = optionsOf(description);
            if (!description
                            .getString("type", new BsonString("collection"))
                            .getValue()
                            .equals("collection")
                    || options.containsKey("capped")
                    || options.containsKey("encryptedFields")) {
                obstacles.add(
                        "'" + name
                                + "' is a view, or a capped, time series or queryable-encrypted collection, whose documents cannot be moved. Copy them to a plain collection.");
            } else if (there.containsKey(name)
                    && !Objects.equals(
                            options.get("collation"), optionsOf(there.get(name)).get("collation"))) {
                obstacles.add("'" + name + "' has another collation on shard '" + target + "' than on '" + source
                        + "'. Drop it there if it is empty, and it is made anew.");
            }
        });
        return obstacles;
    }

    /** Goes by what is stored, so that options and indexes that were made by hand arrive too. */
    @Override
    public void prepare(String source, String target) {
        MovingDocuments from = on(source);
        MovingDocuments to = on(target);
        Map<String, BsonDocument> there = to.collections();
        from.collections().forEach((name, description) -> {
            BsonDocument options = optionsOf(description);
            if (!there.containsKey(name)) {
                run(to, "create", name, options);
            } else if (options.containsKey("validator")
                    && !optionsOf(there.get(name)).containsKey("validator")) {
                BsonDocument validation = Filters.copy(options);
                validation.keySet().removeIf(option -> !option.startsWith("validat"));
                run(to, "collMod", name, validation);
            }
            List<BsonDocument> missing = indexes(from, name);
            missing.removeAll(indexes(to, name));
            if (!missing.isEmpty()) {
                run(to, "createIndexes", name, new BsonDocument("indexes", new BsonArray(missing)));
            }
        });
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
    public boolean holdsAny(String shard, Parcels parcels) {
        MovingDocuments documents = on(shard);
        return documents.collections().keySet().stream().anyMatch(name -> documents.count(name, parcels, 1) > 0);
    }

    @Override
    public long twins(String shard, String other, String dataset, Parcels parcels) {
        AtomicLong twins = new AtomicLong();
        on(shard)
                .forEachBatch(
                        dataset,
                        parcels,
                        false,
                        batch -> twins.addAndGet(on(other)
                                .fetch(dataset, MovingDocuments.idsOf(batch), parcels)
                                .size()));
        return twins.get();
    }

    @Override
    public Transfer open(String source, String target, Pace pace) {
        return new MongoTransfer(this, mongo.routing().keeper(), on(source), on(target), pace);
    }

    @Override
    public void remove(String shard, Parcels parcels, Pace pace) {
        MovingDocuments documents = on(shard);
        for (String name : documents.collections().keySet()) {
            documents.overlapping(
                    name,
                    parcels,
                    false,
                    pace,
                    batch -> {
                        documents.delete(name, MovingDocuments.idsOf(batch), pace);
                        return (long) batch.size();
                    },
                    pace::worked);
        }
    }

    @Override
    public void tidy(String shard, Pace pace) {
        MovingDocuments documents = on(shard);
        pace.check();
        documents.named(() -> {
            documents.collection(ChangeCapture.MARKERS).drop();
            return shard;
        });
    }

    private MovingDocuments on(String shard) {
        mongo.routing().keeper().availability().requireForMover(Store.MONGODB, shard);
        return new MovingDocuments(mongo, shard);
    }

    private static void run(MovingDocuments shard, String command, String collection, BsonDocument arguments) {
        BsonDocument whole = new BsonDocument(command, new BsonString(collection));
        whole.putAll(arguments);
        whole.put("writeConcern", WriteConcern.MAJORITY.asDocument());
        shard.named(() -> shard.database.runCommand(whole));
    }

    private static List<BsonDocument> indexes(MovingDocuments shard, String name) {
        List<BsonDocument> indexes = shard.named(
                () -> shard.collection(name).listIndexes(BsonDocument.class).into(new ArrayList<>()));
        indexes.removeIf(index -> index.containsKey("clustered")
                || index.getString("name").getValue().equals("_id_"));
        indexes.forEach(index -> index.remove("ns"));
        return indexes;
    }

    private static BsonDocument optionsOf(BsonDocument description) {
        return description.getDocument("options", new BsonDocument());
    }
}
