package io.ringroute.internal.mongodb;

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
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.ShardStore;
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
import org.bson.BsonInt64;
import org.bson.BsonString;
import org.bson.RawBsonDocument;
import org.jspecify.annotations.Nullable;
import org.springframework.util.PatternMatchUtils;

/** Keeps the topology record in MongoDB, and answers what the start-up checks ask about the data. */
public final class MongoStore implements ShardStore {

    static final String RECORDS = MongoShards.OWN_PREFIX + "topology";
    private static final long OPTIONS_MAX_AGE = TimeUnit.SECONDS.toNanos(10);

    private final MongoShards shards;
    private final Duration timeout;
    private final CollectionOptions options = new CollectionOptions();
    private final Map<String, Long> optionsLoaded = new ConcurrentHashMap<>();
    private final Map<String, Map<String, Runnable>> owedSchema = new ConcurrentHashMap<>();

    public MongoStore(MongoShards shards, Duration timeout) {
        this.shards = shards;
        this.timeout = timeout;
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
            return optionsLoaded.put(shard, System.nanoTime());
        });
    }

    @Override
    public boolean writeRecord(String shard, long expectedVersion, long version, String text) {
        BsonDocument record =
                recordId().append("version", new BsonInt64(version)).append("record", new BsonString(text));
        try {
            return bounded(
                    shard,
                    database -> expectedVersion == 0
                            ? records(database).insertOne(record).wasAcknowledged()
                            : records(database)
                                            .replaceOne(
                                                    recordId().append("version", new BsonInt64(expectedVersion)),
                                                    record)
                                            .getMatchedCount()
                                    == 1);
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
        BsonDocument found = bounded(
                shard,
                database -> records(database)
                        .withReadConcern(ReadConcern.LOCAL)
                        .find(heartbeatId())
                        .first());
        return found == null
                ? null
                : found.getString("text", new BsonString("")).getValue();
    }

    @Override
    public void writeHeartbeat(String shard, String text) {
        bounded(
                shard,
                database -> records(database)
                        .withWriteConcern(WriteConcern.W1)
                        .replaceOne(
                                heartbeatId(),
                                heartbeatId().append("text", new BsonString(text)),
                                new ReplaceOptions().upsert(true)));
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
        CollectionKey key = CollectionKey.unmapped(dataset, definition, true, shards.uuids());
        MongoDatabase database = shards.database(shard).withReadPreference(ReadPreference.primary());
        for (String name : collections(database, dataset)) {
            StoredKeys.forEach(
                    database.getCollection(name, RawBsonDocument.class),
                    key,
                    options,
                    (found, records) -> action.accept(found));
        }
    }

    /** Keeps a change of schema for a shard that is away. One with the same description replaces the earlier. */
    void owe(String shard, String description, Runnable change) {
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

    <T extends @Nullable Object> T bounded(String shard, Function<MongoDatabase, T> work) {
        return MongoFailures.naming(
                shard,
                () -> work.apply(shards.database(shard)
                        .withReadPreference(ReadPreference.primary())
                        .withTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS)));
    }

    /** Nobody may route by a record that a failover could still roll back. */
    private static MongoCollection<BsonDocument> records(MongoDatabase database) {
        return database.getCollection(RECORDS, BsonDocument.class)
                .withReadConcern(ReadConcern.MAJORITY)
                .withWriteConcern(WriteConcern.MAJORITY);
    }

    private static BsonDocument recordId() {
        return new BsonDocument(Filters.ID, new BsonString("topology"));
    }

    private static BsonDocument heartbeatId() {
        return new BsonDocument(Filters.ID, new BsonString("heartbeat"));
    }
}
