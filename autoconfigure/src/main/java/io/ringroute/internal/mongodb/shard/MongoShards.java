package io.ringroute.internal.mongodb.shard;

import com.mongodb.client.MongoDatabase;
import io.ringroute.internal.mongodb.bson.BsonValues;
import io.ringroute.internal.topology.Availability;
import io.ringroute.internal.topology.PerShard;
import io.ringroute.internal.topology.ShardRegistry;
import java.util.Collections;
import java.util.Set;
import java.util.function.Function;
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

    /** Opens one shard's clients. */
    public interface Clients {
        /** Gives the same factory each time, because a session works only with the client that made it. */
        MongoDatabaseFactory factory(Purpose purpose);

        default Encryption encryption() {
            return Encryption.NONE;
        }

        default void close() {}
    }

    private record Connected(Clients clients, MongoDatabase application, MongoDatabase verbatim) {

        Connected(Clients clients) {
            this(
                    clients,
                    clients.factory(Purpose.APPLICATION).getMongoDatabase(),
                    clients.factory(Purpose.VERBATIM).getMongoDatabase());
        }
    }

    private final ShardRegistry registry;
    private final PerShard<Connected> shards;
    private final Encryption encryption;
    private final UuidRepresentation uuids;

    public MongoShards(ShardRegistry registry, Function<String, Clients> open) {
        this.registry = registry;
        shards = registry.attach(
                shard -> new Connected(open.apply(shard)),
                connected -> connected.clients().close());
        encryption = Collections.max(shards.asMap().values().stream()
                .map(connected -> connected.clients().encryption())
                .toList());
        uuids = BsonValues.uuidRepresentation(any().getCodecRegistry());
    }

    ShardRegistry registry() {
        return registry;
    }

    /** Sorted. */
    public Set<String> names() {
        return registry.names();
    }

    public MongoDatabase database(String shard) {
        return database(shard, Purpose.APPLICATION);
    }

    public MongoDatabase database(String shard, Purpose purpose) {
        return switch (purpose) {
            case APPLICATION -> shards.get(shard).application();
            case VERBATIM -> shards.get(shard).verbatim();
            case MOVER -> factory(shard, purpose).getMongoDatabase();
        };
    }

    public MongoDatabaseFactory factory(String shard) {
        return factory(shard, Purpose.APPLICATION);
    }

    public MongoDatabaseFactory factory(String shard, Purpose purpose) {
        return shards.get(shard).clients().factory(purpose);
    }

    public Encryption encryption() {
        return encryption;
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
        shards.close();
    }
}
