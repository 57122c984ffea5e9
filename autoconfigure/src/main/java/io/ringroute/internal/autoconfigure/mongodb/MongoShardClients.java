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
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.core.SimpleMongoClientDatabaseFactory;

/** The blocking clients of one listed shard, which gets a further client only for a purpose that needs other settings. */
public final class MongoShardClients implements MongoShards.Clients {

    private final MongoClientSetup.Shard shard;
    private final Map<Purpose, MongoDatabaseFactory> factories = new EnumMap<>(Purpose.class);
    private final List<MongoClient> clients = new ArrayList<>();

    private boolean closed;

    public MongoShardClients(MongoClientSetup.Shard shard) {
        this.shard = shard;
    }

    @Override
    public synchronized MongoDatabaseFactory factory(Purpose purpose) {
        MongoDatabaseFactory factory = factories.get(purpose);
        if (factory == null) {
            factory = open(purpose);
            factories.put(purpose, factory);
        }
        return factory;
    }

    private MongoDatabaseFactory open(Purpose purpose) {
        MongoClientSettings given = shard.settings();
        ServerApi api = given.getServerApi();
        boolean strict = api != null && api.getStrict().orElse(false);
        boolean hasTimeout = given.getTimeout(TimeUnit.MILLISECONDS) != null;
        boolean hasSocketTimeout = given.getSocketSettings().getReadTimeout(TimeUnit.MILLISECONDS) > 0;
        if (purpose == Purpose.VERBATIM && !strict && given.getAutoEncryptionSettings() == null) {
            return factory(Purpose.APPLICATION);
        } else if (purpose == Purpose.MOVER && !hasTimeout && !hasSocketTimeout) {
            return factory(Purpose.VERBATIM);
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

    @Override
    public Encryption encryption() {
        AutoEncryptionSettings settings = shard.settings().getAutoEncryptionSettings();
        return settings == null
                ? Encryption.NONE
                : settings.isBypassAutoEncryption() ? Encryption.DECRYPTS : Encryption.REWRITES;
    }

    @Override
    public synchronized void close() {
        closed = true;
        clients.forEach(MongoClient::close);
    }
}
