package io.ringroute.internal.autoconfigure;

import com.mongodb.ConnectionString;
import com.mongodb.MongoClientSettings;
import io.ringroute.internal.key.SetupException;
import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import org.bson.UuidRepresentation;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.boot.mongodb.autoconfigure.MongoClientSettingsBuilderCustomizer;
import org.springframework.boot.mongodb.autoconfigure.MongoProperties;
import org.springframework.boot.mongodb.autoconfigure.StandardMongoClientSettingsBuilderCustomizer;
import org.springframework.boot.ssl.SslBundles;

/** Works out each listed shard's client settings, for the blocking and the reactive driver alike. */
record MongoClientSetup(
        RingrouteProperties properties, RingrouteMongoProperties mongo, MongoProperties boot, BeanFactory beans) {

    record Shard(String database, MongoClientSettings settings) {}

    Map<String, Shard> shards() {
        Map<String, Shard> shards = new TreeMap<>();
        properties
                .shards()
                .forEach((name, shard) -> shards.put(name, shard(name, Objects.requireNonNull(shard.mongodb()))));
        return shards;
    }

    private Shard shard(String name, RingrouteProperties.Mongo configured) {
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
                // The driver ends the calls that hang on a server once a heartbeat has gone unanswered for these two.
                .applyToSocketSettings(socket -> socket.connectTimeout(timeout, TimeUnit.MILLISECONDS))
                .applyToServerSettings(server -> server.heartbeatFrequency(
                        Math.max(500, properties.limits().checkInterval().toMillis()), TimeUnit.MILLISECONDS));
        if (boot.getRepresentation().getUuid() != UuidRepresentation.UNSPECIFIED) {
            settings.uuidRepresentation(boot.getRepresentation().getUuid());
        }
        settings.applyConnectionString(uri);
        String bundle = configured.sslBundle() != null
                ? configured.sslBundle()
                : boot.getSsl().getBundle();
        if (bundle != null) {
            settings.applyToSslSettings(ssl -> ssl.enabled(true)
                    .context(beans.getBean(SslBundles.class).getBundle(bundle).createSslContext()));
        }
        // Boot's standard customizer would point every shard at spring.mongodb.uri.
        beans.getBeanProvider(MongoClientSettingsBuilderCustomizer.class)
                .orderedStream()
                .filter(customizer -> !(customizer instanceof StandardMongoClientSettingsBuilderCustomizer))
                .forEach(customizer -> customizer.customize(settings));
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

    private ConnectionString parse(String uri, String setting) {
        String own =
                uri.contains("?") ? "&" + uri.substring(uri.indexOf('?') + 1).toLowerCase(Locale.ROOT) : "";
        StringBuilder full = new StringBuilder(uri);
        mongo.options().forEach((option, value) -> {
            String name = option.replace("-", "");
            if (!own.contains("&" + name.toLowerCase(Locale.ROOT) + "=")) {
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
