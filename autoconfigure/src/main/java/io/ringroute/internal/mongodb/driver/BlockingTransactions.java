package io.ringroute.internal.mongodb.driver;

import com.mongodb.MongoException;
import com.mongodb.TransactionOptions;
import com.mongodb.client.ClientSession;
import com.mongodb.client.TransactionBody;
import io.ringroute.DataMovedException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.request.RoutedSession;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Ends and retries the blocking driver's transactions. */
public final class BlockingTransactions {

    /** The driver's own limit for {@code withTransaction}. */
    private static final Duration RETRY_FOR = Duration.ofMinutes(2);

    private BlockingTransactions() {}

    public static @Nullable Object end(RoutedSession session, boolean commit) {
        RoutedSession.Ending ending = session.end();
        if (ending.beside() instanceof ClientSession reader) {
            reader.abortTransaction();
        }
        if (ending.session() instanceof ClientSession real) {
            try {
                if (commit && ending.doomed() == null) {
                    real.commitTransaction();
                } else {
                    real.abortTransaction();
                }
            } catch (MongoException failure) {
                session.failed(failure);
                // Callers retry a commit by the labels of the driver's own exception.
                throw failure.getErrorLabels().isEmpty()
                        ? MongoFailures.translate(String.valueOf(ending.shard()), failure)
                        : failure;
            }
        }
        session.ended();
        session.runFollowUps();
        if (commit && ending.doomed() != null) {
            throw ending.doomed();
        }
        return null;
    }

    /** Retries as the driver's method of the same name does. */
    static @Nullable Object withTransaction(ClientSession session, Invocation call) {
        long deadline = System.nanoTime() + RETRY_FOR.toNanos();
        boolean onlyCommit = false;
        Object result = null;
        while (true) {
            try {
                if (!onlyCommit) {
                    session.startTransaction(Objects.requireNonNullElse(
                            call.argument(TransactionOptions.class),
                            TransactionOptions.builder().build()));
                    result = ((TransactionBody<?>) Objects.requireNonNull(call.argument(0))).execute();
                }
                if (onlyCommit || session.hasActiveTransaction()) {
                    session.commitTransaction();
                }
                return result;
            } catch (RuntimeException failure) {
                if (session.hasActiveTransaction()) {
                    session.abortTransaction();
                }
                onlyCommit = hasLabel(failure, MongoException.UNKNOWN_TRANSACTION_COMMIT_RESULT_LABEL);
                if (System.nanoTime() - deadline > 0
                        || !(onlyCommit
                                || failure instanceof DataMovedException
                                || hasLabel(failure, MongoException.TRANSIENT_TRANSACTION_ERROR_LABEL))) {
                    throw failure;
                }
            }
        }
    }

    private static boolean hasLabel(Throwable failure, String label) {
        return (failure instanceof ShardUnavailableException ? failure.getCause() : failure)
                        instanceof MongoException mongo
                && mongo.hasErrorLabel(label);
    }
}
