package io.ringroute.internal.autoconfigure.mongodb;

import com.mongodb.AutoEncryptionSettings;
import com.mongodb.MongoClientSettings;
import com.mongodb.ServerApi;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.mongodb.shard.MongoShards.Encryption;
import io.ringroute.internal.mongodb.shard.MongoShards.Purpose;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.core.SimpleMongoClientDatabaseFactory;

/** The blocking clients of the listed shards. A shard gets a further client only for a purpose that needs other settings. */
public final class MongoShardClients implements MongoShards.Clients {

    private record Use(String shard, Purpose purpose) {}

    private final Map<String, MongoClientSetup.Shard> shards;
    private final Map<Use, MongoDatabaseFactory> factories = new HashMap<>();
    private final List<MongoClient> clients = new ArrayList<>();
    private final Encryption encryption;
    private boolean closed;

    public MongoShardClients(Map<String, MongoClientSetup.Shard> shards) {
        this.shards = shards;
        encryption = shards.values().stream()
                .map(shard -> encryptionOf(shard.settings().getAutoEncryptionSettings()))
                .max(Comparator.naturalOrder())
                .orElse(Encryption.NONE);
    }

    @Override
    public synchronized MongoDatabaseFactory factory(String shard, Purpose purpose) {
        Use use = new Use(shard, purpose);
        MongoDatabaseFactory factory = factories.get(use);
        if (factory == null) {
            factory = open(shard, purpose);
            factories.put(use, factory);
        }
        return factory;
    }

    private MongoDatabaseFactory open(String name, Purpose purpose) {
        MongoClientSetup.Shard shard = Objects.requireNonNull(shards.get(name));
        MongoClientSettings given = shard.settings();
        ServerApi api = given.getServerApi();
        boolean strict = api != null && api.getStrict().orElse(false);
        boolean hasTimeout = given.getTimeout(TimeUnit.MILLISECONDS) != null;
        boolean hasSocketTimeout = given.getSocketSettings().getReadTimeout(TimeUnit.MILLISECONDS) > 0;
        if (purpose == Purpose.VERBATIM && !strict && given.getAutoEncryptionSettings() == null) {
            return factory(name, Purpose.APPLICATION);
        } else if (purpose == Purpose.MOVER && !hasTimeout && !hasSocketTimeout) {
            return factory(name, Purpose.VERBATIM);
        } else if (closed) {
            throw new IllegalStateException("The application has been closed.");
        }
        MongoClientSettings.Builder settings = MongoClientSettings.builder(given);
        if (purpose != Purpose.APPLICATION) {
            settings.autoEncryptionSettings(null).applyToConnectionPoolSettings(pool -> pool.minSize(0));
            if (api != null) {
                settings.serverApi(ServerApi.builder().version(api.getVersion()).build());
            }
        }
        if (purpose == Purpose.MOVER) {
            // FrozenServers still ends a call to a server that has stopped answering.
            settings.applyToSocketSettings(socket -> socket.readTimeout(0, TimeUnit.MILLISECONDS));
            if (hasTimeout) {
                settings.timeout(0, TimeUnit.MILLISECONDS);
            }
        }
        MongoClient client = new MongoClientSetup.Shard(shard.database(), settings.build()).open(MongoClients::create);
        clients.add(client);
        return new SimpleMongoClientDatabaseFactory(client, shard.database());
    }

    private static Encryption encryptionOf(@Nullable AutoEncryptionSettings settings) {
        return settings == null
                ? Encryption.NONE
                : settings.isBypassAutoEncryption() ? Encryption.DECRYPTS : Encryption.REWRITES;
    }

    @Override
    public Encryption encryption() {
        return encryption;
    }

    @Override
    public synchronized void close() {
        closed = true;
        clients.forEach(MongoClient::close);
    }
}
