package io.ringroute.internal.mongodb;

import com.mongodb.ErrorCategory;
import com.mongodb.MongoBulkWriteException;
import com.mongodb.ReadConcern;
import com.mongodb.ReadPreference;
import com.mongodb.TransactionOptions;
import com.mongodb.WriteConcern;
import com.mongodb.bulk.BulkWriteError;
import com.mongodb.client.ClientSession;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoCursor;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.CountOptions;
import com.mongodb.client.model.InsertManyOptions;
import com.mongodb.client.model.Projections;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.placement.Parcels;
import io.ringroute.internal.rebalance.Pace;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;

/** A mover's way into one shard's partitioned collections. Documents pass as raw bytes, so every value arrives as it is. */
final class MovingDocuments {

    private static final int BATCH = 1000;
    private static final int BATCH_BYTES = 8 << 20;
    private static final int DOCUMENT_FAILED_VALIDATION = 121;
    private static final SessionPools.Kind MOVER = new SessionPools.Kind("mover", SessionPools.PLAIN);
    private static final TransactionOptions DURABLE = TransactionOptions.builder()
            .writeConcern(WriteConcern.MAJORITY)
            .readConcern(ReadConcern.LOCAL)
            .readPreference(ReadPreference.primary())
            .build();

    final String shard;
    final MongoDatabase database;
    private final MongoRouter mongo;

    MovingDocuments(MongoRouter mongo, String shard) {
        this.mongo = mongo;
        this.shard = shard;
        database = mongo.store()
                .direct()
                .database(shard)
                .withReadPreference(ReadPreference.primary())
                .withReadConcern(ReadConcern.MAJORITY)
                .withWriteConcern(WriteConcern.MAJORITY);
    }

    /** The descriptions of the partitioned collections, by name. */
    SortedMap<String, BsonDocument> collections() {
        SortedMap<String, BsonDocument> found = new TreeMap<>();
        for (BsonDocument each :
                named(() -> database.listCollections(BsonDocument.class).into(new ArrayList<>()))) {
            String name = each.getString("name").getValue();
            if (isPartitioned(name)) {
                found.put(name, each);
            }
        }
        return found;
    }

    boolean isPartitioned(String name) {
        return !MongoStore.isInternal(name) && key(name).isPartitioned();
    }

    CollectionKey key(String name) {
        return mongo.catalog().lookup(name);
    }

    @Nullable
    RecordKey keyOf(String name, BsonDocument document) {
        return key(name).findKey(document, database.getCodecRegistry());
    }

    /** Gives the documents of the keys in batches, whole or with their id and key alone. */
    void forEachBatch(String name, Parcels parcels, boolean whole, Consumer<List<RawBsonDocument>> action) {
        BsonDocument filter = selection(name, parcels);
        if (filter == null) {
            return;
        }
        try (MongoCursor<RawBsonDocument> cursor = named(() -> collection(name)
                .find(filter)
                .projection(whole ? null : keyFields(name))
                .batchSize(BATCH)
                .cursor())) {
            List<RawBsonDocument> batch = new ArrayList<>();
            long bytes = 0;
            while (named(cursor::hasNext)) {
                RawBsonDocument document = cursor.next();
                if (belongs(name, document, parcels)) {
                    batch.add(document);
                    bytes += document.getByteBuffer().remaining();
                }
                if (batch.size() == BATCH || bytes > BATCH_BYTES) {
                    action.accept(batch);
                    batch = new ArrayList<>();
                    bytes = 0;
                }
            }
            if (!batch.isEmpty()) {
                action.accept(batch);
            }
        }
    }

    long count(String name, Parcels parcels, int limit) {
        BsonDocument filter = selection(name, parcels);
        return filter == null
                ? 0
                : named(() -> collection(name).countDocuments(filter, new CountOptions().limit(limit)));
    }

    /** Those of the documents with these ids that belong to the keys. */
    Map<BsonValue, RawBsonDocument> fetch(String name, Collection<BsonValue> ids, Parcels parcels) {
        return named(() -> collection(name).find(byIds(ids)).batchSize(BATCH).into(new ArrayList<>())).stream()
                .filter(document -> belongs(name, document, parcels))
                .collect(Collectors.toMap(MovingDocuments::idOf, document -> document));
    }

    /** Returns the ids of the documents that a unique index kept out. */
    List<BsonValue> insert(String name, List<RawBsonDocument> documents, Pace pace) {
        return insert(name, documents, new InsertManyOptions().ordered(false), pace);
    }

    private List<BsonValue> insert(String name, List<RawBsonDocument> documents, InsertManyOptions options, Pace pace) {
        try {
            if (!documents.isEmpty()) {
                write(
                        pace,
                        session -> session == null
                                ? collection(name).insertMany(documents, options)
                                : collection(name).insertMany(session, documents, options));
            }
            return List.of();
        } catch (MongoBulkWriteException failure) {
            List<BsonValue> clashes = new ArrayList<>();
            List<RawBsonDocument> invalid = new ArrayList<>();
            if (failure.getWriteConcernError() != null) {
                throw failure;
            }
            for (BulkWriteError error : failure.getWriteErrors()) {
                if (error.getCategory() == ErrorCategory.DUPLICATE_KEY) {
                    clashes.add(idOf(documents.get(error.getIndex())));
                } else if (error.getCode() == DOCUMENT_FAILED_VALIDATION
                        && options.getBypassDocumentValidation() == null) {
                    invalid.add(documents.get(error.getIndex()));
                } else {
                    throw new IllegalStateException(
                            "Shard '" + shard + "' rejects a document of '" + name + "': " + error.getMessage(),
                            failure);
                }
            }
            // Documents may be older than their validator. Passing it takes a privilege, so it is asked for only then.
            clashes.addAll(
                    insert(name, invalid, new InsertManyOptions().ordered(false).bypassDocumentValidation(true), pace));
            return clashes;
        }
    }

    /** In a transaction, because a plain {@code deleteMany} has no number by which it could be fenced off. */
    void delete(String name, Collection<BsonValue> ids, Pace pace) {
        if (ids.isEmpty()) {
            return;
        }
        write(pace, session -> {
            if (session == null) {
                return collection(name).deleteMany(byIds(ids));
            }
            session.startTransaction(DURABLE);
            collection(name).deleteMany(session, byIds(ids));
            session.commitTransaction();
            return session;
        });
    }

    /** The id of the session that the next write will use. */
    BsonDocument nextSession(Pace pace) {
        return write(
                pace,
                session -> Objects.requireNonNull(session).getServerSession().getIdentifier());
    }

    boolean isFenced() {
        return mongo.sessions().isFenced(shard);
    }

    <T> T named(Supplier<T> work) {
        return MongoFailures.naming(shard, work);
    }

    MongoCollection<RawBsonDocument> collection(String name) {
        return database.getCollection(name, RawBsonDocument.class);
    }

    static BsonValue idOf(BsonDocument document) {
        return Objects.requireNonNull(document.get(Filters.ID));
    }

    private <T> T write(Pace pace, Function<@Nullable ClientSession, T> work) {
        SessionPools.Loan loan = isFenced()
                ? mongo.sessions()
                        .take(
                                shard,
                                MOVER,
                                () -> mongo.store().direct().factory(shard).getSession(SessionPools.PLAIN))
                : null;
        boolean answered = true;
        try {
            pace.check();
            answered = false;
            T result = named(() -> work.apply(loan == null ? null : (ClientSession) loan.session));
            answered = true;
            return result;
        } catch (MongoBulkWriteException rejected) {
            answered = true;
            throw rejected;
        } finally {
            if (loan != null) {
                loan.giveBack(answered);
            }
        }
    }

    private boolean belongs(String name, BsonDocument document, Parcels parcels) {
        RecordKey key = keyOf(name, document);
        return key != null && parcels.contains(key);
    }

    private @Nullable BsonDocument selection(String name, Parcels parcels) {
        return ParcelFilter.of(
                key(name),
                parcels,
                mongo.store().options().collation(name) != null,
                mongo.store().direct().uuids());
    }

    private Bson keyFields(String name) {
        return Projections.include(key(name).fields().stream()
                .map(field -> field.segments().get(0))
                .distinct()
                .toList());
    }

    private static BsonDocument byIds(Collection<BsonValue> ids) {
        return new BsonDocument(Filters.ID, new BsonDocument("$in", new BsonArray(List.copyOf(ids))));
    }
}
