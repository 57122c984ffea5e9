package io.ringroute.internal.mongodb.shard;

import com.mongodb.MongoCommandException;
import com.mongodb.MongoException;
import com.mongodb.ReadConcern;
import com.mongodb.ReadPreference;
import com.mongodb.WriteConcern;
import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import com.mongodb.client.model.Projections;
import com.mongodb.client.model.ReplaceOptions;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.mongodb.shard.MongoShards.Purpose;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.ShardStore;
import io.ringroute.internal.topology.TopologyKeeper;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.bson.BsonDocument;
import org.bson.BsonInt32;
import org.bson.BsonInt64;
import org.bson.BsonString;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;
import org.springframework.util.PatternMatchUtils;

/** Keeps the topology record in MongoDB, and answers what the start-up checks ask about the data. */
public final class MongoStore implements ShardStore {

    public static final String RECORDS = MongoShards.OWN_PREFIX + "topology";
    private static final String HEARTBEAT = "heartbeat";
    private static final int API_STRICT_ERROR = 323;
    private static final long OPTIONS_MAX_AGE = TimeUnit.SECONDS.toNanos(10);

    private final MongoShards shards;
    private final Duration timeout;
    private final boolean listed;
    private volatile @Nullable Boolean hasArbiter;
    private final CollectionOptions options = new CollectionOptions();
    private final Map<String, CollectionKey> declared = new ConcurrentHashMap<>();
    private final Map<String, Long> optionsLoaded = new ConcurrentHashMap<>();
    private final Map<String, Map<String, Runnable>> owedSchema = new ConcurrentHashMap<>();

    /** The shards are not listed if the application's own database is the one shard. */
    public MongoStore(MongoShards shards, Duration timeout, boolean listed) {
        this.listed = listed;
        this.shards = shards;
        this.timeout = timeout;
        shards.registry().onRemoved(shard -> {
            optionsLoaded.remove(shard);
            owedSchema.remove(shard);
            options.forget(shard);
        });
    }

    @Override
    public Store kind() {
        return Store.MONGODB;
    }

    @Override
    public Set<String> shards() {
        return shards.names();
    }

    public MongoShards direct() {
        return shards;
    }

    public CollectionOptions options() {
        return options;
    }

    @Override
    public @Nullable String readRecord(String shard) {
        BsonDocument found =
                bounded(shard, database -> records(database).find(recordId()).first());
        Long loaded = optionsLoaded.get(shard);
        if (loaded == null || System.nanoTime() - loaded > OPTIONS_MAX_AGE) {
            loadOptions(shard);
        }
        return found == null
                ? null
                : found.getString("record", new BsonString("")).getValue();
    }

    public void loadOptions(String shard) {
        bounded(shard, database -> {
            options.load(shard, database);
            hasArbiter = null;
            return optionsLoaded.put(shard, System.nanoTime());
        });
    }

    @Override
    public boolean writeRecord(String shard, long expectedVersion, long version, String text) {
        BsonDocument record =
                recordId().append("version", new BsonInt64(version)).append("record", new BsonString(text));
        try {
            if (expectedVersion == 0) {
                return bounded(shard, database -> records(database).insertOne(record))
                        .wasAcknowledged();
            }
            BsonDocument expected = recordId().append("version", new BsonInt64(expectedVersion));
            return bounded(shard, database -> records(database).replaceOne(expected, record))
                            .getMatchedCount()
                    == 1;
        } catch (MongoException failure) {
            if (MongoFailures.isDuplicateKey(failure)) {
                return false;
            }
            throw new SetupException(
                    "The topology record could not be written on shard '" + shard + "': " + Secrets.describe(failure),
                    "Let the application read and write the collection " + RECORDS + ".",
                    failure);
        }
    }

    @Override
    public @Nullable String readHeartbeat(String shard) {
        return readText(shard, HEARTBEAT);
    }

    /** A text that is kept beside the record. */
    public @Nullable String readText(String shard, String name) {
        BsonDocument found = bounded(
                shard,
                database -> records(database)
                        .withReadConcern(ReadConcern.LOCAL)
                        .find(idOf(name))
                        .first());
        return found == null
                ? null
                : found.getString("text", new BsonString("")).getValue();
    }

    @Override
    public void writeHeartbeat(String shard, String text) {
        bounded(shard, database -> write(records(database).withWriteConcern(WriteConcern.W1), HEARTBEAT, text));
    }

    public void writeText(String shard, String name, String text) {
        bounded(shard, database -> write(records(database), name, text));
    }

    private static Object write(MongoCollection<BsonDocument> records, String name, String text) {
        return records.replaceOne(
                idOf(name), idOf(name).append("text", new BsonString(text)), new ReplaceOptions().upsert(true));
    }

    @Override
    public Set<String> populated(String shard) {
        return bounded(
                shard,
                database -> collections(database, "*").stream()
                        .filter(name -> hasDocument(database, name))
                        .collect(Collectors.toSet()));
    }

    @Override
    public boolean holdsData(String shard, String dataset) {
        return bounded(
                shard,
                database -> collections(database, dataset).stream().anyMatch(name -> hasDocument(database, name)));
    }

    private static boolean hasDocument(MongoDatabase database, String collection) {
        return database.getCollection(collection, RawBsonDocument.class)
                        .find()
                        .projection(Projections.include(Filters.ID))
                        .first()
                != null;
    }

    @Override
    public void forEachKey(
            String shard, String dataset, KeyDefinition definition, Consumer<@Nullable RecordKey> action) {
        CollectionKey key = Objects.requireNonNull(declared.get(dataset));
        MongoDatabase database = shards.database(shard, Purpose.MOVER).withReadPreference(ReadPreference.primary());
        for (String name : collections(database, dataset)) {
            StoredKeys.forEach(
                    database.getCollection(name, RawBsonDocument.class),
                    key,
                    options,
                    (found, records) -> action.accept(found));
        }
    }

    /** Records a collection's key. Stored documents are checked by the derivation that calls will use. */
    public void declare(TopologyKeeper keeper, CollectionKey key) {
        declared.put(key.dataset().name(), key);
        keeper.declare(this, key.dataset().name(), key.dataset().key());
    }

    /** Keeps a change of schema for a shard that is down. A change with the same description replaces the earlier. */
    public void owe(String shard, String description, Runnable change) {
        owedSchema
                .computeIfAbsent(shard, name -> Collections.synchronizedMap(new LinkedHashMap<>()))
                .put(description, change);
    }

    @Override
    public void prepare(String shard) {
        Map<String, Runnable> owed = owedSchema.getOrDefault(shard, Map.of());
        while (!owed.isEmpty()) {
            String first;
            synchronized (owed) {
                first = owed.keySet().iterator().next();
            }
            Objects.requireNonNull(owed.get(first)).run();
            owed.remove(first);
        }
        loadOptions(shard);
    }

    /** The application's collections whose names match the pattern. */
    public static List<String> collections(MongoDatabase database, String pattern) {
        return database.listCollectionNames().into(new ArrayList<>()).stream()
                .filter(name -> !isInternal(name) && PatternMatchUtils.simpleMatch(pattern, name))
                .toList();
    }

    public static boolean isInternal(String collection) {
        return collection.startsWith(MongoShards.OWN_PREFIX) || collection.startsWith("system.");
    }

    public <T extends @Nullable Object> T bounded(String shard, Function<MongoDatabase, T> work) {
        return MongoFailures.naming(
                shard,
                () -> work.apply(shards.database(shard, Purpose.VERBATIM)
                        .withReadPreference(ReadPreference.primary())
                        .withTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS)));
    }

    private MongoCollection<BsonDocument> records(MongoDatabase database) {
        return own(database, RECORDS);
    }

    /**
     * One of Ringroute's own collections. Nobody may route by a record that a failover could still roll back, so a majority confirms
     * reads and writes. But a set with an arbiter has a primary even without such a majority. An application that lists no
     * shards has one placement only, and must keep working then.
     */
    public MongoCollection<BsonDocument> own(MongoDatabase database, String name) {
        boolean primaryAlone = !listed && hasArbiter(database);
        return database.getCollection(name, BsonDocument.class)
                .withReadConcern(primaryAlone ? ReadConcern.LOCAL : ReadConcern.MAJORITY)
                .withWriteConcern(primaryAlone ? WriteConcern.W1.withJournal(true) : WriteConcern.MAJORITY);
    }

    private boolean hasArbiter(MongoDatabase database) {
        Boolean known = hasArbiter;
        if (known == null) {
            known = hello(database).containsKey("arbiters");
            hasArbiter = known;
        }
        return known;
    }

    /** Embedded servers know only this command's old name, and log an error at the new one. The strict Stable API allows only the new. */
    static BsonDocument hello(MongoDatabase database) {
        try {
            return database.runCommand(new BsonDocument("ismaster", new BsonInt32(1)), BsonDocument.class);
        } catch (MongoCommandException failure) {
            if (failure.getCode() != API_STRICT_ERROR) {
                throw failure;
            }
            return database.runCommand(new BsonDocument("hello", new BsonInt32(1)), BsonDocument.class);
        }
    }

    private static BsonDocument recordId() {
        return new BsonDocument(Filters.ID, new BsonString("topology"));
    }

    private static BsonDocument idOf(String name) {
        return new BsonDocument(Filters.ID, new BsonString(name));
    }
}
