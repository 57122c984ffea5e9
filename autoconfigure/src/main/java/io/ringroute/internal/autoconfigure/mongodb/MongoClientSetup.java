package io.ringroute.internal.autoconfigure.mongodb;

import com.mongodb.ConnectionString;
import com.mongodb.MongoClientSettings;
import com.mongodb.connection.TransportSettings;
import io.ringroute.internal.autoconfigure.properties.RingrouteMongoProperties;
import io.ringroute.internal.autoconfigure.properties.RingrouteProperties;
import io.ringroute.internal.autoconfigure.properties.Settings;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.mongodb.internals.DriverInternals;
import io.ringroute.internal.mongodb.internals.FrozenServers;
import io.ringroute.internal.topology.PerShard;
import io.ringroute.internal.topology.ShardAddress;
import io.ringroute.internal.topology.ShardRegistry;
import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.bson.UuidRepresentation;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.boot.mongodb.autoconfigure.MongoClientSettingsBuilderCustomizer;
import org.springframework.boot.mongodb.autoconfigure.MongoProperties;
import org.springframework.boot.mongodb.autoconfigure.StandardMongoClientSettingsBuilderCustomizer;
import org.springframework.boot.ssl.SslBundles;

/** Works out each listed shard's client settings, for the blocking and the reactive driver alike. */
public final class MongoClientSetup {

    private final RingrouteProperties properties;
    private final RingrouteMongoProperties mongo;
    private final MongoProperties boot;
    private final MongoShardTags tags;
    private final BeanFactory beans;
    private final PerShard<Shard> shards;
    private @Nullable TransportSettings bootsTransport;

    public MongoClientSetup(
            ShardRegistry registry,
            RingrouteProperties properties,
            RingrouteMongoProperties mongo,
            MongoProperties boot,
            MongoShardTags tags,
            BeanFactory beans) {
        this.properties = properties;
        this.mongo = mongo;
        this.boot = boot;
        this.tags = tags;
        this.beans = beans;
        shards = registry.attach(name -> shard(name, registry.address(name).requireMongodb(name)));
    }

    public record Shard(String database, MongoClientSettings settings) {

        public <C> C open(Function<MongoClientSettings, C> driver) {
            FrozenServers frozen = new FrozenServers();
            MongoClientSettings.Builder watched = MongoClientSettings.builder(settings);
            frozen.listenTo(watched);
            return frozen.watch(driver.apply(watched.build()));
        }
    }

    public Shard of(String shard) {
        return shards.get(shard);
    }

    private Shard shard(String name, ShardAddress.Mongo configured) {
        ConnectionString uri =
                parse(String.valueOf(configured.uri()).strip(), "ringroute.shards." + name + ".mongodb.uri");
        String database = uri.getDatabase() != null ? uri.getDatabase() : boot.getDatabase();
        if (database == null) {
            throw new SetupException(
                    "The MongoDB URI of shard '" + name + "' names no database.", "Add it, as in mongodb://host/shop.");
        }
        long timeout = properties.limits().shardTimeout().toMillis();
        MongoClientSettings.Builder settings = MongoClientSettings.builder(
                        beans.getBeanProvider(MongoClientSettings.class)
                                .getIfUnique(() -> MongoClientSettings.builder().build()))
                .applyToClusterSettings(cluster -> cluster.serverSelectionTimeout(timeout, TimeUnit.MILLISECONDS))
                // A server counts as frozen once a heartbeat has gone unanswered for the sum of these two.
                .applyToSocketSettings(socket -> socket.connectTimeout(timeout, TimeUnit.MILLISECONDS))
                .applyToServerSettings(server -> server.heartbeatFrequency(
                        Math.max(500, properties.limits().checkInterval().toMillis()), TimeUnit.MILLISECONDS));
        if (boot.getRepresentation().getUuid() != UuidRepresentation.UNSPECIFIED) {
            settings.uuidRepresentation(boot.getRepresentation().getUuid());
        }
        settings.applyConnectionString(uri);
        applySsl(name, configured, settings);
        settings.applyToConnectionPoolSettings(pool -> pool.addConnectionPoolListener(tags.listener(name)));
        // Boot's standard customizer would point every shard at spring.mongodb.uri.
        beans.getBeanProvider(MongoClientSettingsBuilderCustomizer.class)
                .orderedStream()
                .filter(customizer -> !(customizer instanceof StandardMongoClientSettingsBuilderCustomizer))
                .forEach(customizer -> apply(customizer, settings));
        MongoClientSettings built = settings.build();
        if (!uri.isSrvProtocol()
                && !built.getClusterSettings()
                        .getHosts()
                        .equals(MongoClientSettings.builder()
                                .applyConnectionString(uri)
                                .build()
                                .getClusterSettings()
                                .getHosts())) {
            throw new SetupException(
                    "A MongoClientSettingsBuilderCustomizer changes the hosts of shard '" + name + "'.",
                    "Leave the hosts to ringroute.shards.");
        }
        return new Shard(database, built);
    }

    /** Boot's Netty customizer starts new threads at each call and stops only the last, so all shards share the first threads. */
    private void apply(MongoClientSettingsBuilderCustomizer customizer, MongoClientSettings.Builder settings) {
        if (!customizer.getClass().getName().endsWith("$NettyDriverMongoClientSettingsBuilderCustomizer")) {
            customizer.customize(settings);
        } else if (bootsTransport == null) {
            customizer.customize(settings);
            bootsTransport = settings.build().getTransportSettings();
        } else {
            settings.transportSettings(bootsTransport);
        }
    }

    private void applySsl(String shard, ShardAddress.Mongo configured, MongoClientSettings.Builder settings) {
        if (configured.sslBundle() == null && !boot.getSsl().isEnabled()) {
            return;
        }
        settings.applyToSslSettings(ssl -> ssl.enabled(true));
        String bundle = configured.sslBundle() != null
                ? configured.sslBundle()
                : boot.getSsl().getBundle();
        if (bundle != null) {
            SslBundles bundles = beans.getBeanProvider(SslBundles.class).getIfAvailable();
            if (bundles == null || !bundles.getBundleNames().contains(bundle)) {
                throw new SetupException(
                        "Shard '" + shard + "' uses the SSL bundle " + KeyText.quote(bundle)
                                + ", which does not exist.",
                        "Define it under spring.ssl.bundle, or correct its name.");
            }
            settings.applyToSslSettings(
                    ssl -> ssl.context(bundles.getBundle(bundle).createSslContext()));
        }
    }

    private ConnectionString parse(String uri, String setting) {
        String own =
                uri.contains("?") ? "&" + uri.substring(uri.indexOf('?') + 1).toLowerCase(Locale.ROOT) : "";
        StringBuilder full = new StringBuilder(uri);
        mongo.options().forEach((option, value) -> {
            String name = Settings.uniform(option);
            if (!DriverInternals.knowsOption(name)) {
                throw new SetupException(
                        "ringroute.mongodb.options has " + KeyText.quote(option)
                                + ", which the MongoDB driver does not know.",
                        "Correct it to an option of a connection string, such as maxPoolSize.");
            }
            if (!own.contains("&" + name + "=")) {
                full.append(full.indexOf("?") < 0 ? '?' : '&')
                        .append(name)
                        .append('=')
                        .append(java.net.URLEncoder.encode(value, StandardCharsets.UTF_8));
            }
        });
        try {
            return new ConnectionString(full.toString());
        } catch (IllegalArgumentException malformed) {
            // The driver's message may quote the password, so it is left out.
            throw new SetupException(
                    setting + ", with ringroute.mongodb.options, is not a valid connection string.",
                    "Write it like mongodb://user:password@host/shop?option=value, with special characters percent-encoded.");
        }
    }
}
