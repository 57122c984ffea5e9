package io.ringroute.internal.mongodb.shard;

import com.mongodb.MongoCommandException;
import com.mongodb.MongoConnectionPoolClearedException;
import com.mongodb.MongoException;
import com.mongodb.MongoExecutionTimeoutException;
import com.mongodb.MongoNodeIsRecoveringException;
import com.mongodb.MongoNotPrimaryException;
import com.mongodb.MongoQueryException;
import com.mongodb.MongoSecurityException;
import com.mongodb.MongoServerException;
import com.mongodb.MongoServerUnavailableException;
import com.mongodb.MongoSocketException;
import com.mongodb.MongoTimeoutException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.topology.Secrets;
import java.util.function.Supplier;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.jspecify.annotations.Nullable;

/** Puts the shard's name on the driver's failures. */
public final class MongoFailures {

    private static final int TRANSACTION_TOO_OLD = 225;
    public static final int DUPLICATE_KEY = 11000;

    private MongoFailures() {}

    /** An outage becomes a {@link ShardUnavailableException}. Anything else is what one database would have thrown. */
    public static RuntimeException translate(String shard, RuntimeException failure) {
        boolean outage = failure instanceof MongoSocketException
                || failure instanceof MongoTimeoutException
                || failure instanceof MongoNotPrimaryException
                || failure instanceof MongoNodeIsRecoveringException
                || failure instanceof MongoConnectionPoolClearedException
                || failure instanceof MongoServerUnavailableException
                || failure instanceof MongoSecurityException;
        return outage ? new ShardUnavailableException(shard, Secrets.describe(failure), failure) : failure;
    }

    /** Runs one shard's part of a scatter. A server's error keeps its type and code, and gains the shard's name. */
    public static <T extends @Nullable Object> T naming(String shard, Supplier<T> work) {
        try {
            return work.get();
        } catch (MongoException failure) {
            RuntimeException translated = translate(shard, failure);
            String prefix = "On shard '" + shard + "': ";
            if (translated instanceof MongoCommandException command) {
                BsonDocument response = Filters.copy(command.getResponse())
                        .append("errmsg", new BsonString(prefix + command.getErrorMessage()));
                throw command instanceof MongoQueryException
                        ? new MongoQueryException(response, command.getServerAddress())
                        : new MongoCommandException(response, command.getServerAddress());
            }
            throw translated instanceof MongoExecutionTimeoutException
                    ? new MongoExecutionTimeoutException(failure.getCode(), prefix + failure.getMessage())
                    : translated;
        }
    }

    /** Whether the failure is the server's last word on the command, so that nothing of it can happen later. */
    public static boolean isAnswer(Throwable failure) {
        return failure instanceof MongoServerException && !isFencedOff(failure);
    }

    public static boolean hasCode(Throwable failure, int code) {
        return failure instanceof MongoException mongo && mongo.getCode() == code;
    }

    /** Whether a mover has fenced the write's session: see {@link MongoMembershipTable}. */
    public static boolean isFencedOff(Throwable failure) {
        return hasCode(failure, TRANSACTION_TOO_OLD);
    }

    public static boolean isDuplicateKey(RuntimeException failure) {
        return hasCode(failure, DUPLICATE_KEY);
    }
}
