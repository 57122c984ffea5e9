package io.ringroute.internal.mongodb.shard;

import com.mongodb.client.MongoDatabase;
import io.ringroute.RoutingException;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.mongodb.internals.DriverInternals;
import java.util.Objects;

/** Refuses a factory of the application's that switches between databases, since a shard is one database. */
public final class OneDatabase {

    private OneDatabase() {}

    public static void require(MongoDatabase shard, MongoDatabase given) {
        require(shard, given.getName());
        if (!Objects.equals(DriverInternals.clientOf(shard), DriverInternals.clientOf(given))) {
            throw refusal("a database of another client than at the start");
        }
    }

    public static void require(MongoDatabase shard, String given) {
        if (!shard.getName().equals(given)) {
            throw refusal(
                    "the database " + KeyText.quote(given) + ", but the shard is " + KeyText.quote(shard.getName()));
        }
    }

    private static RoutingException refusal(String given) {
        return new RoutingException(
                "The application's MongoDB factory now gives " + given
                        + ". A shard is one database: use @PartitionKey in place of a database for each tenant, or set ringroute.enabled=false.");
    }
}
