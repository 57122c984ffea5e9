package io.ringroute.internal.jdbc;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.topology.Secrets;
import java.sql.SQLException;
import java.sql.SQLNonTransientConnectionException;
import java.sql.SQLTransientConnectionException;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Tells what a driver's exception means. */
public final class SqlFailures {

    /** PostgreSQL's states for a server that is going down or coming up, and H2's for a broken or closed database. */
    private static final Set<String> GONE = Set.of("57P01", "57P02", "57P03", "90067", "90098", "90121");

    private static final Set<String> NO_TABLE = Set.of("42P01", "42S02", "42S03", "42S04", "42X05", "S0002");

    private static final String PROTOCOL_VIOLATION = "08P01";
    private static final String CONNECTION_REJECTED = "08004";

    private SqlFailures() {}

    /** Whether a running server turned a new connection away, for want of room or of the right password. */
    public static boolean isRejection(@Nullable Throwable failure) {
        return failure instanceof SQLException refusal
                && refusal.getSQLState() != null
                && (refusal.getSQLState().equals(CONNECTION_REJECTED) || !isConnectionLost(refusal));
    }

    public static boolean isConnectionLost(SQLException failure) {
        String state = failure.getSQLState();
        return state == null
                ? failure instanceof SQLTransientConnectionException
                        || failure instanceof SQLNonTransientConnectionException
                : (state.startsWith("08") && !state.equals(PROTOCOL_VIOLATION)) || GONE.contains(state);
    }

    /** Whether PostgreSQL has ended the session, as it does for an eviction. */
    public static boolean isEndedByServer(SQLException failure) {
        return "57P01".equals(failure.getSQLState());
    }

    public static boolean isDenied(SQLException failure) {
        return "42501".equals(failure.getSQLState());
    }

    public static boolean isMissingTable(SQLException failure) {
        return failure.getSQLState() != null && NO_TABLE.contains(failure.getSQLState());
    }

    public static boolean isDuplicate(SQLException failure) {
        return failure.getSQLState() != null && failure.getSQLState().startsWith("23");
    }

    public static ShardUnavailableException unavailable(String shard, Throwable failure) {
        Throwable reason = failure.getCause() instanceof SQLException driver ? driver : failure;
        return new ShardUnavailableException(shard, Secrets.describe(reason), withoutSecrets(failure));
    }

    /** The failure, or null if a stack trace of it would show a credential. */
    public static @Nullable Throwable withoutSecrets(Throwable failure) {
        for (Throwable each = failure; each != null; each = each.getCause()) {
            String message = each.getMessage();
            if (message != null && !Secrets.scrub(message).equals(message)) {
                return null;
            }
        }
        return failure;
    }
}
