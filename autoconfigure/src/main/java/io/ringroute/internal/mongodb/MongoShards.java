package io.ringroute.internal.mongodb;

import com.mongodb.client.MongoDatabase;
import io.ringroute.internal.topology.Availability;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.bson.UuidRepresentation;
import org.jspecify.annotations.Nullable;
import org.springframework.data.mongodb.MongoDatabaseFactory;

/** The way straight into each shard's database, with no routing. */
public final class MongoShards implements AutoCloseable {

    /** Collections with this prefix are ours, and hidden from the application's listings. */
    public static final String OWN_PREFIX = "ringroute_";

    private final Map<String, MongoDatabaseFactory> factories;
    private final Map<String, MongoDatabase> databases = new HashMap<>();
    private final UuidRepresentation uuids;
    private final Runnable closer;

    public MongoShards(Map<String, MongoDatabaseFactory> factories, Runnable closer) {
        this.factories = new TreeMap<>(factories);
        this.closer = closer;
        factories.forEach((shard, factory) -> databases.put(shard, factory.getMongoDatabase()));
        uuids = BsonValues.uuidRepresentation(any().getCodecRegistry());
    }

    /** Sorted. */
    public Set<String> names() {
        return factories.keySet();
    }

    public MongoDatabase database(String shard) {
        return require(databases.get(shard), shard);
    }

    public MongoDatabaseFactory factory(String shard) {
        return require(factories.get(shard), shard);
    }

    /** For the settings that all shards share, such as codecs. */
    MongoDatabase any() {
        return database(names().iterator().next());
    }

    public UuidRepresentation uuids() {
        return uuids;
    }

    static <T> T require(@Nullable T found, String shard) {
        if (found == null) {
            throw Availability.notConfigured(shard);
        }
        return found;
    }

    @Override
    public void close() {
        closer.run();
    }
}
