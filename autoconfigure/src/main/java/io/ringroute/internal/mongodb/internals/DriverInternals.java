package io.ringroute.internal.mongodb.internals;

import com.mongodb.ConnectionString;
import com.mongodb.client.MongoDatabase;
import io.ringroute.internal.key.PrivateField;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Facts about the driver's objects that its public API does not give. */
public final class DriverInternals {

    private static final PrivateField<Object> EXECUTOR =
            PrivateField.of("com.mongodb.client.internal.MongoDatabaseImpl", "executor", Object.class);

    private DriverInternals() {}

    /** An object that a client shares with all of its databases. Null for a wrapper around the driver's database. */
    public static @Nullable Object clientOf(MongoDatabase database) {
        return EXECUTOR.isIn(database) ? EXECUTOR.read(database) : null;
    }

    /** Whether the object is a blocking or reactive client that the driver made, and not a wrapper around one. */
    public static boolean isClient(Object object) {
        return object.getClass().getName().matches("com\\.mongodb\\..*\\.MongoClientImpl");
    }

    /** Whether a connection string may have this option, given in lower case. The driver only logs an unknown option. */
    public static boolean knowsOption(String name) {
        return PrivateField.of(ConnectionString.class, "ALL_KEYS", Set.class)
                .require(null)
                .contains(name);
    }
}
