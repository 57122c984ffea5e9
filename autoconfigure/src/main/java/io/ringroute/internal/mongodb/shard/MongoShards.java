package io.ringroute.internal.mongodb.shard;

import com.mongodb.client.MongoDatabase;
import io.ringroute.internal.mongodb.bson.BsonValues;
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

    /** Whose work a client does. One client does all of it unless the application's settings are in the way. */
    public enum Purpose {
        APPLICATION,
        /** Sees documents as they are stored, never decrypted, and may send commands outside the Stable API. */
        VERBATIM,
        /** As {@link #VERBATIM}, and with no timeout, since reading a large partition takes as long as it takes. */
        MOVER
    }

    /** What the application's client does about field encryption. */
    public enum Encryption {
        NONE,
        /** It decrypts what it reads, and sends commands as they are. */
        DECRYPTS,
        /** It also rewrites commands, by the schema of their collection. */
        REWRITES
    }

    /** Opens the clients. */
    public interface Clients {
        /** Gives the same factory each time, because a session works only with the client that made it. */
        MongoDatabaseFactory factory(String shard, Purpose purpose);

        default Encryption encryption() {
            return Encryption.NONE;
        }

        default void close() {}
    }

    private final Clients clients;
    private final Map<String, MongoDatabase> databases = new TreeMap<>();
    private final Map<String, MongoDatabase> verbatim = new HashMap<>();
    private final UuidRepresentation uuids;

    public MongoShards(Set<String> names, Clients clients) {
        this.clients = clients;
        for (String shard : names) {
            databases.put(shard, clients.factory(shard, Purpose.APPLICATION).getMongoDatabase());
            verbatim.put(shard, clients.factory(shard, Purpose.VERBATIM).getMongoDatabase());
        }
        uuids = BsonValues.uuidRepresentation(any().getCodecRegistry());
    }

    /** Sorted. */
    public Set<String> names() {
        return databases.keySet();
    }

    public MongoDatabase database(String shard) {
        return database(shard, Purpose.APPLICATION);
    }

    public MongoDatabase database(String shard, Purpose purpose) {
        return switch (purpose) {
            case APPLICATION -> require(databases.get(shard), shard);
            case VERBATIM -> require(verbatim.get(shard), shard);
            case MOVER -> factory(shard, purpose).getMongoDatabase();
        };
    }

    public MongoDatabaseFactory factory(String shard) {
        return factory(shard, Purpose.APPLICATION);
    }

    public MongoDatabaseFactory factory(String shard, Purpose purpose) {
        require(databases.get(shard), shard);
        return clients.factory(shard, purpose);
    }

    public Encryption encryption() {
        return clients.encryption();
    }

    /** For the settings that all shards share, such as codecs. */
    public MongoDatabase any() {
        return database(names().iterator().next());
    }

    public UuidRepresentation uuids() {
        return uuids;
    }

    public static <T> T require(@Nullable T found, String shard) {
        if (found == null) {
            throw Availability.notConfigured(shard);
        }
        return found;
    }

    @Override
    public void close() {
        clients.close();
    }
}
