package io.ringroute.internal.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** A function that may fail as JDBC does. */
@FunctionalInterface
public interface SqlWork<A, R extends @Nullable Object> {

    R apply(A argument) throws SQLException;

    /** Reads from PostgreSQL, and fails in place of waiting for a lock. */
    static <T> T withoutWaiting(Connection postgres, SqlWork<Connection, T> read) throws SQLException {
        postgres.setAutoCommit(false);
        try (Statement statement = postgres.createStatement()) {
            statement.execute("set local lock_timeout = '100ms'");
            return read.apply(postgres);
        } finally {
            postgres.rollback();
            postgres.setAutoCommit(true);
        }
    }
}
