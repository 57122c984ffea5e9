package io.ringroute.internal.mongodb.shard;

import com.mongodb.client.MongoDatabase;
import io.ringroute.RoutingException;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.PrivateField;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Refuses a factory of the application's that gives now one database and now another, since a shard is one database. */
public final class OneDatabase {
    private static final PrivateField<Object> EXECUTOR =
            PrivateField.of("com.mongodb.client.internal.MongoDatabaseImpl", "executor", Object.class);

    private OneDatabase() {}

    public static void require(MongoDatabase shard, MongoDatabase given) {
        require(shard, given.getName());
        if (!Objects.equals(clientOf(shard), clientOf(given))) {
            throw refusal("a database of another client than at the start");
        }
    }

    public static void require(MongoDatabase shard, String given) {
        if (!shard.getName().equals(given)) {
            throw refusal(
                    "the database " + KeyText.quote(given) + ", but the shard is " + KeyText.quote(shard.getName()));
        }
    }

    /** Something that a client shares with all of its databases. A wrapper around the driver's database hides it. */
    private static @Nullable Object clientOf(MongoDatabase database) {
        return EXECUTOR.isIn(database) ? EXECUTOR.read(database) : null;
    }

    private static RoutingException refusal(String given) {
        return new RoutingException(
                "The application's MongoDB factory now gives " + given
                        + ". A shard is one database: use @PartitionKey in place of a database for each tenant, or set ringroute.enabled=false.");
    }
}
