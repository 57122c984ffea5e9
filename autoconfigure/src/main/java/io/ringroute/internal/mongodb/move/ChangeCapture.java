package io.ringroute.internal.mongodb.move;

import com.mongodb.WriteConcern;
import com.mongodb.client.MongoCursor;
import com.mongodb.client.model.Aggregates;
import com.mongodb.client.model.Projections;
import io.ringroute.DataMovedException;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.Paths;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.rebalance.store.Throttle;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonObjectId;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;

/** Reads a replica set's changes to partitioned collections, each time up to a marker document that this class writes. */
final class ChangeCapture implements AutoCloseable {

    static final String MARKERS = MongoShards.OWN_PREFIX + "markers";

    private static final Set<String> OF_DOCUMENTS = Set.of("insert", "update", "replace", "delete");
    private static final int BATCH = 2000;
    private static final long AWAIT_MILLIS = 200;

    /** @param key null unless the document was inserted */
    record Event(String collection, BsonValue id, @Nullable RecordKey key) {}

    private final MovingDocuments source;
    private final Throttle throttle;
    private final MongoCursor<RawBsonDocument> stream;

    ChangeCapture(MovingDocuments source, Topology topology, Throttle throttle) {
        this.source = source;
        this.throttle = throttle;
        // The mover only deletes on the source. A filter on the session lets the server skip those transactions whole.
        BsonDocument ownCleanUp =
                new BsonDocument("lsid.id", new BsonDocument("$in", new BsonArray(source.nextSessions())));
        Stream<String> keyFields = topology.keysOf(Store.MONGODB).values().stream()
                .flatMap(key -> key.fields().stream())
                .map(field -> "fullDocument." + Paths.segments(field.path()).get(0));
        List<Bson> pipeline = List.of(
                new BsonDocument("$match", Filters.not(ownCleanUp)),
                Aggregates.project(Projections.include(
                        Stream.concat(Stream.of("operationType", "ns", "to", "documentKey"), keyFields)
                                .distinct()
                                .toList())));
        stream = source.named(() -> source.database
                .watch(pipeline)
                .batchSize(BATCH)
                .maxAwaitTime(AWAIT_MILLIS, TimeUnit.MILLISECONDS)
                .withDocumentClass(RawBsonDocument.class)
                .cursor());
    }

    /** Gives every change that was made before this call. Each is then majority-committed, so the mover's reads see it. */
    void drain(Consumer<Event> action) {
        BsonValue marker = new BsonObjectId();
        source.named(() -> source.database
                .getCollection(MARKERS, BsonDocument.class)
                .withWriteConcern(WriteConcern.MAJORITY)
                .insertOne(new BsonDocument(Filters.ID, marker)));
        while (true) {
            throttle.check();
            BsonDocument change = MongoFailures.<@Nullable BsonDocument>naming(source.shard, stream::tryNext);
            if (change == null) {
                continue;
            }
            String type = change.getString("operationType").getValue();
            String name = collectionIn(change, "ns");
            if (!OF_DOCUMENTS.contains(type)) {
                if (name.isEmpty()
                        || source.isPartitioned(name)
                        || (change.containsKey("to") && source.isPartitioned(collectionIn(change, "to")))) {
                    throw new DataMovedException(
                            "A collection was dropped or renamed on shard '" + source.shard + "' during the copy.");
                }
                continue;
            }
            BsonValue id = MovingDocuments.idOf(change.getDocument("documentKey"));
            if (id.equals(marker)) {
                return;
            } else if (source.isPartitioned(name)) {
                action.accept(new Event(name, id, type.equals("insert") ? keyOf(name, change) : null));
            }
        }
    }

    /** Fails the attempt if the key is unreadable. The next attempt's scan tells a new collection from a document with no key. */
    private RecordKey keyOf(String name, BsonDocument insert) {
        RecordKey key = source.keyOf(name, insert.getDocument("fullDocument", new BsonDocument()));
        if (key == null) {
            throw new DataMovedException("The key of a new document in '" + name + "' could not be read.");
        }
        return key;
    }

    private static String collectionIn(BsonDocument change, String field) {
        return change.getDocument(field, new BsonDocument())
                .getString("coll", new BsonString(""))
                .getValue();
    }

    @Override
    public void close() {
        stream.close();
    }
}
