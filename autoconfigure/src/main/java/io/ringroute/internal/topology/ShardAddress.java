package io.ringroute.internal.topology;

import io.ringroute.internal.key.SetupException;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DefaultValue;

/** How to reach a shard's database in each store. A store that the application does not route is null. */
public record ShardAddress(
        @Nullable Mongo mongodb, @Nullable Jdbc jdbc) {

    public Mongo requireMongodb(String shard) {
        if (mongodb == null || mongodb.uri() == null) {
            throw missing(shard, "mongodb.uri");
        }
        return mongodb;
    }

    public Jdbc requireJdbc(String shard) {
        if (jdbc == null || jdbc.url() == null) {
            throw missing(shard, "jdbc.url");
        }
        return jdbc;
    }

    private static SetupException missing(String shard, String setting) {
        return new SetupException(
                "Shard '" + shard + "' has no " + setting + ".",
                "Give every shard the same stores, each with its address.");
    }

    /**
     * A shard's MongoDB database.
     *
     * @param uri Connection string, with the database's name.
     * @param sslBundle Name of the SSL bundle to connect with.
     */
    public record Mongo(@Nullable String uri, @Nullable String sslBundle) {

        @Override
        public String toString() {
            return "Mongo[hidden]";
        }
    }

    /**
     * A shard's SQL database.
     *
     * @param url JDBC URL.
     * @param username Login name.
     * @param password Login password.
     * @param hikari Pool settings that override spring.datasource.hikari for this shard.
     */
    public record Jdbc(
            @Nullable String url,
            @Nullable String username,
            @Nullable String password,
            @DefaultValue Map<String, String> hikari) {

        @Override
        public String toString() {
            return "Jdbc[hidden]";
        }
    }
}
