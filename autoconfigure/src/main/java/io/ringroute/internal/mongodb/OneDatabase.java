package io.ringroute.internal.mongodb;

import com.mongodb.client.MongoDatabase;
import io.ringroute.RoutingException;
import io.ringroute.internal.key.KeyText;
import java.lang.reflect.Field;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/** Refuses a factory of the application's that gives now one database and now another, since a shard is one database. */
final class OneDatabase {
    private OneDatabase() {}

    static void require(MongoDatabase shard, MongoDatabase given) {
        require(shard, given.getName());
        if (!Objects.equals(clientOf(shard), clientOf(given))) {
            throw refusal("a database of another client than at the start");
        }
    }

    static void require(MongoDatabase shard, String given) {
        if (!shard.getName().equals(given)) {
            throw refusal(
                    "the database " + KeyText.quote(given) + ", but the shard is " + KeyText.quote(shard.getName()));
        }
    }

    /** Something that a client shares with all of its databases. The driver has no public way to it, so it may be null. */
    private static @Nullable Object clientOf(MongoDatabase database) {
        Field executor = ReflectionUtils.findField(database.getClass(), "executor");
        return (executor != null && executor.trySetAccessible()) ? ReflectionUtils.getField(executor, database) : null;
    }

    private static RoutingException refusal(String given) {
        return new RoutingException(
                "The application's MongoDB factory now gives " + given
                        + ". A shard is one database: use @PartitionKey in place of a database for each tenant, or set ringroute.enabled=false.");
    }
}
