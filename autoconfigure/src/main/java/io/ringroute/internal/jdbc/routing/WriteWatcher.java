package io.ringroute.internal.jdbc.routing;

import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** Stands between routing and the drivers, and may add work of its own to a write. Schema tools go around it. */
public interface WriteWatcher {

    /** What is done in place of a watched execution, always in a transaction. */
    interface Watch {
        <R> R run(WatchedConnection connection, SqlRouter.Work<R, SQLException> execution) throws SQLException;
    }

    /**
     * The statement to use in place of a driver's.
     *
     * @param sql null unless it is prepared
     */
    default <S extends Statement> S wrap(S statement, @Nullable String sql) {
        return statement;
    }

    /**
     * Null if the execution needs nothing.
     *
     * @param sql null for a batch of texts
     */
    default @Nullable Watch watch(Statement statement, @Nullable String sql) throws SQLException {
        return null;
    }
}
