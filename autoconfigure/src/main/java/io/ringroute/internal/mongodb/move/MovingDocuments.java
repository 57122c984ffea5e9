package io.ringroute.internal.mongodb.move;

import com.mongodb.ErrorCategory;
import com.mongodb.MongoBulkWriteException;
import com.mongodb.MongoExecutionTimeoutException;
import com.mongodb.MongoServerException;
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
import com.mongodb.client.model.DeleteOneModel;
import com.mongodb.client.model.InsertManyOptions;
import com.mongodb.client.model.Projections;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.mongodb.bson.BsonOrder;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.StoredText;
import io.ringroute.internal.mongodb.key.ChunkFilter;
import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import io.ringroute.internal.mongodb.shard.MongoShards.Purpose;
import io.ringroute.internal.mongodb.shard.MongoStore;
import io.ringroute.internal.mongodb.shard.SessionPools;
import io.ringroute.internal.placement.ChunkKeys;
import io.ringroute.internal.rebalance.store.Throttle;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;

/** Reads and writes one shard's partitioned collections for a mover. Documents pass as raw bytes, so every value arrives as it is. */
final class MovingDocuments {

    /** Ids are equal as the server sees it. To {@code equals}, {a: 1, b: 2} and {b: 2, a: 1} would be one id. */
    static final Comparator<BsonValue> BY_ID = BsonOrder::compare;

    private static final Log LOG = LogFactory.getLog(MovingDocuments.class);
    private static final int BATCH = 1000;

    /** For a move without a throttle, where few large writes are faster because each waits for the disk. */
    private static final int LARGE_BATCH = 4000;

    private static final int BATCH_BYTES = 2 << 20;
    private static final int DELETE_LIMIT_MILLIS = 5000;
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
    private final Map<String, DeleteSize> deleteSizes = new ConcurrentHashMap<>();
    private volatile boolean transactionFailed;

    MovingDocuments(MongoRouter mongo, String shard) {
        this.mongo = mongo;
        this.shard = shard;
        database = mongo.store()
                .direct()
                .database(shard, Purpose.MOVER)
                .withReadPreference(ReadPreference.primary())

                // Without a change stream, nothing waits until a majority has the last writes before a cut-over.
                .withReadConcern(isFenced() ? ReadConcern.MAJORITY : ReadConcern.LOCAL)
                .withWriteConcern(WriteConcern.MAJORITY);
    }

    /** The descriptions of the partitioned collections, by name. */
    SortedMap<String, BsonDocument> collections() {
        return collections(this::isPartitioned);
    }

    SortedMap<String, BsonDocument> collections(Predicate<String> wanted) {
        SortedMap<String, BsonDocument> found = new TreeMap<>();
        for (BsonDocument each :
                named(() -> database.listCollections(BsonDocument.class).into(new ArrayList<>()))) {
            String name = each.getString("name").getValue();
            if (wanted.test(name)) {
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
    void forEachBatch(String name, ChunkKeys chunkKeys, boolean whole, Consumer<List<RawBsonDocument>> action) {
        read(name, chunkKeys, whole, BATCH, action);
    }

    /** Makes a request for each batch, on another thread while this one reads on and takes the answers. */
    <T> void overlapping(
            String name,
            ChunkKeys chunkKeys,
            boolean whole,
            Throttle throttle,
            Function<List<RawBsonDocument>, T> request,
            Consumer<T> answered) {
        try (Overlap overlap = new Overlap()) {
            read(name, chunkKeys, whole, throttle.isLimited() ? BATCH : LARGE_BATCH, batch -> {
                overlap.start(() -> request.apply(batch), answered);
                // Only one batch with a very large document is in the heap at a time.
                if (throttle.isLimited() || sizeOf(batch.get(batch.size() - 1)) > BATCH_BYTES) {
                    overlap.finish();
                }
            });
            overlap.finish();
        }
    }

    private void read(
            String name, ChunkKeys chunkKeys, boolean whole, int size, Consumer<List<RawBsonDocument>> action) {
        BsonDocument filter = selection(name, chunkKeys);
        if (filter == null) {
            return;
        }
        Predicate<BsonDocument> belongs = belonging(name, chunkKeys);
        try (MongoCursor<RawBsonDocument> cursor = named(() -> collection(name)
                .find(filter)
                .projection(whole ? null : keyFields(name))
                .batchSize(size)
                .cursor())) {
            List<RawBsonDocument> batch = new ArrayList<>();
            long bytes = 0;
            while (named(cursor::hasNext)) {
                RawBsonDocument document = cursor.next();
                if (belongs.test(document)) {
                    batch.add(document);
                    bytes += sizeOf(document);
                }
                if (batch.size() == size || bytes > BATCH_BYTES) {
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

    long count(String name, ChunkKeys chunkKeys, int limit) {
        BsonDocument filter = selection(name, chunkKeys);
        return filter == null
                ? 0
                : named(() -> collection(name).countDocuments(filter, new CountOptions().limit(limit)));
    }

    /** Those of the documents with these ids that belong to the keys. */
    Map<BsonValue, RawBsonDocument> fetch(String name, Collection<BsonValue> ids, ChunkKeys chunkKeys) {
        return withIds(name, ids).stream()
                .filter(belonging(name, chunkKeys))
                .collect(Collectors.toMap(
                        MovingDocuments::idOf, document -> document, (one, same) -> one, () -> new TreeMap<>(BY_ID)));
    }

    /** The ids of those of the documents that this shard does not have, byte for byte. */
    List<BsonValue> lacking(String name, List<RawBsonDocument> documents) {
        Set<ByteBuffer> stored = withIds(name, idsOf(documents)).stream()
                .map(MovingDocuments::bytesOf)
                .collect(Collectors.toSet());
        return idsOf(documents.stream()
                .filter(document -> !stored.contains(bytesOf(document)))
                .toList());
    }

    private List<RawBsonDocument> withIds(String name, Collection<BsonValue> ids) {
        // With room to spare, the first answer also ends the cursor.
        return named(() ->
                collection(name).find(byIds(ids)).batchSize(ids.size() + 1).into(new ArrayList<>()));
    }

    /** Returns the ids of the documents that a unique index kept out. */
    List<BsonValue> insert(String name, List<RawBsonDocument> documents, Throttle throttle) {
        return insert(name, documents, new InsertManyOptions().ordered(false), throttle);
    }

    private List<BsonValue> insert(
            String name, List<RawBsonDocument> documents, InsertManyOptions options, Throttle throttle) {
        try {
            if (!documents.isEmpty()) {
                write(
                        throttle,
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
                    // The server's own words may quote the document.
                    throw new IllegalStateException(
                            "Shard '" + shard + "' rejects a document of '" + name + "' with the error code "
                                    + error.getCode() + ". Compare the collection's indexes on the two shards.");
                }
            }
            // Documents may be older than their validator. Bypassing it takes a privilege, so only those documents ask
            // for that.
            clashes.addAll(insert(
                    name, invalid, new InsertManyOptions().ordered(false).bypassDocumentValidation(true), throttle));
            return clashes;
        }
    }

    /**
     * A plain {@code deleteMany} has no transaction number and cannot be fenced, so this uses short transactions. One may
     * still be too much for the server's cache or the time limit. Single deletes have numbers too, and are slower but never
     * too much.
     */
    void delete(String name, List<BsonValue> ids, Throttle throttle) {
        DeleteSize size = deleteSizes.computeIfAbsent(name, absent -> new DeleteSize());
        int done = 0;
        while (done < ids.size()) {
            List<BsonValue> rest = ids.subList(done, ids.size());
            done += write(throttle, session -> {
                if (session == null) {
                    collection(name).deleteMany(byIds(rest));
                    return rest.size();
                }
                List<BsonValue> step = rest.subList(0, Math.min(rest.size(), size.next()));
                if (!transactionFailed && throttle.setbacks() == 0 && deleteAtOnce(session, name, step, size)) {
                    return step.size();
                }
                // In the same session, so that the server drops the failed transaction and its locks at once.
                collection(name)
                        .bulkWrite(
                                session,
                                rest.stream()
                                        .map(id -> new DeleteOneModel<RawBsonDocument>(Filters.equal(Filters.ID, id)))
                                        .toList());
                return rest.size();
            });
        }
    }

    private boolean deleteAtOnce(ClientSession session, String name, List<BsonValue> ids, DeleteSize size) {
        // A command, because deleteMany takes no time limit that binds the server alone.
        BsonDocument delete = new BsonDocument("delete", new BsonString(name))
                .append(
                        "deletes",
                        new BsonArray(List.of(new BsonDocument("q", byIds(ids)).append("limit", new BsonInt32(0)))))
                .append("maxTimeMS", new BsonInt32(DELETE_LIMIT_MILLIS));
        try {
            return named(() -> {
                session.startTransaction(DURABLE);
                long start = System.nanoTime();
                database.runCommand(session, delete, BsonDocument.class);
                size.took(ids.size(), Duration.ofNanos(System.nanoTime() - start));
                // A write error aborts the transaction on the server, so it makes the commit fail.
                session.commitTransaction();
                return true;
            });
        } catch (MongoServerException | MongoExecutionTimeoutException failure) {
            if (MongoFailures.isFencedOff(failure)) {
                throw failure;
            }
            if (session.hasActiveTransaction()) {
                session.abortTransaction();
            }
            transactionFailed = true;
            return false;
        }
    }

    /** The ids of the sessions that the next writes will use, since the last to be given back is the first to be lent. */
    List<BsonValue> nextSessions() {
        Deque<SessionPools.BorrowedSession> borrowings = new ArrayDeque<>();
        try {
            while (borrowings.size() < Overlap.WIDTH) {
                borrowings.push(mongo.borrowSession(shard, MOVER, Purpose.MOVER));
            }
            return borrowings.stream()
                    .<BsonValue>map(borrowed ->
                            borrowed.session.getServerSession().getIdentifier().getBinary("id"))
                    .toList();
        } finally {
            borrowings.forEach(borrowed -> borrowed.giveBack(true));
        }
    }

    /** Logs the id, and gives the message for a document that a unique index keeps out of this shard. */
    String clash(String name, BsonValue id) {
        logId(name, id);
        return "Documents of '" + name + "' cannot move to shard '" + shard
                + "', where another document has the same id or the same value in a unique index. The log names one. Change or delete one of the two, and resume.";
    }

    /** An id may be a key, so it stays out of messages, which the endpoint shows. */
    void logId(String name, BsonValue id) {
        LOG.warn(KeyText.printable(
                "The document " + new BsonDocument(Filters.ID, id).toJson() + " of '" + name + "' cannot move."));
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
        return Objects.requireNonNull(StoredText.field(document, Filters.ID));
    }

    static List<BsonValue> idsOf(List<RawBsonDocument> documents) {
        return documents.stream().map(MovingDocuments::idOf).toList();
    }

    static ByteBuffer bytesOf(RawBsonDocument document) {
        return document.getByteBuffer().asNIO();
    }

    private static int sizeOf(RawBsonDocument document) {
        return bytesOf(document).remaining();
    }

    private <T> T write(Throttle throttle, Function<@Nullable ClientSession, T> work) {
        SessionPools.BorrowedSession borrowed = isFenced() ? mongo.borrowSession(shard, MOVER, Purpose.MOVER) : null;
        boolean answered = true;
        try {
            throttle.check();
            answered = false;
            T result = named(() -> work.apply(borrowed == null ? null : (ClientSession) borrowed.session));
            answered = true;
            return result;
        } catch (MongoBulkWriteException rejected) {
            answered = true;
            throw rejected;
        } finally {
            if (borrowed != null) {
                borrowed.giveBack(answered);
            }
        }
    }

    private Predicate<BsonDocument> belonging(String name, ChunkKeys chunkKeys) {
        CollectionKey key = key(name);
        return document -> {
            RecordKey found = key.findKey(document, database.getCodecRegistry());
            return found != null && chunkKeys.contains(found);
        };
    }

    private @Nullable BsonDocument selection(String name, ChunkKeys chunkKeys) {
        return ChunkFilter.of(
                key(name),
                chunkKeys,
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
