package io.ringroute.internal.jdbc.routing;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the application has set on a {@link LazyConnection}, for physical connections that it borrows later. */
final class ConnectionSettings {
    /** A change to a physical connection. */
    interface Change {
        void applyTo(Connection connection) throws SQLException;
    }

    @Nullable
    Boolean autoCommit;

    @Nullable
    Boolean readOnly;

    @Nullable
    Integer isolation;

    private @Nullable Map<String, Change> rare;

    void put(String setting, Change change) {
        if (rare == null) {
            rare = new LinkedHashMap<>();
        }
        rare.put(setting, change);
    }

    void applyTo(Connection physical) throws SQLException {
        if (rare != null) {
            for (Change change : rare.values()) {
                change.applyTo(physical);
            }
        }
        if (readOnly != null) {
            physical.setReadOnly(readOnly);
        }
        if (isolation != null) {
            physical.setTransactionIsolation(isolation);
        }
        if (autoCommit != null && autoCommit != physical.getAutoCommit()) {
            physical.setAutoCommit(autoCommit);
        }
    }
}
