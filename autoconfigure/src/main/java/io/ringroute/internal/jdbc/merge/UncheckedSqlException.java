package io.ringroute.internal.jdbc.merge;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Carries a driver's exception through an iterator or from a shard's thread, to be thrown as it was. */
final class UncheckedSqlException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    /** Work that may fail as JDBC does. */
    interface Work<T extends @Nullable Object> {
        T get() throws SQLException;
    }

    final SQLException failure;

    private UncheckedSqlException(SQLException failure) {
        super(null, null, false, false);
        this.failure = failure;
    }

    static <T extends @Nullable Object> T wrapping(Work<T> work) {
        try {
            return work.get();
        } catch (SQLException failure) {
            throw new UncheckedSqlException(failure);
        }
    }

    static <T extends @Nullable Object> T unwrapping(Work<T> work) throws SQLException {
        try {
            return work.get();
        } catch (UncheckedSqlException carrier) {
            throw carrier.failure;
        }
    }
}
