package io.ringroute.internal.jdbc.statement;

import io.ringroute.internal.jdbc.routing.ShardConnection;
import io.ringroute.internal.jdbc.routing.StatementOptions;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The drivers' statements behind one of the application's, and the settings that each of them gets. */
final class Physicals {

    /** A change to a driver's statement. */
    interface Change {
        void applyTo(Statement target) throws SQLException;
    }

    private static final class Physical {
        final BorrowedConnection borrowed;
        final @Nullable String sql;
        final StatementOptions options;
        final Statement statement;

        /** Whether the present execution has taken the statement. */
        boolean taken = true;

        volatile @Nullable Physical next;

        Physical(BorrowedConnection borrowed, @Nullable String sql, StatementOptions options, Statement statement) {
            this.borrowed = borrowed;
            this.sql = sql;
            this.options = options;
            this.statement = statement;
        }
    }

    /** Volatile, because another thread may cancel. */
    private volatile @Nullable Physical first;

    /** Whether the application has unwrapped a statement, and so may have set parameters that only the driver knows. */
    boolean exposed;

    private @Nullable Statement latest;
    private @Nullable Map<String, Change> settings;

    /** Applies a setting, such as the fetch size, to the present statements and to later ones. */
    void set(String setting, Change change) throws SQLException {
        onEach(change);
        settings = settings == null ? new LinkedHashMap<>(4) : settings;
        settings.put(setting, change);
    }

    void onEach(Change change) throws SQLException {
        for (Physical each = first; each != null; each = each.next) {
            change.applyTo(each.statement);
        }
    }

    /** Begins an execution, which may use the earlier ones' statements again. */
    void release() {
        latest = null;
        for (Physical each = first; each != null; each = each.next) {
            each.taken = false;
        }
    }

    /** A statement that the present execution has not used yet. It is prepared unless the text is null. */
    Statement take(
            ShardConnection connection, BorrowedConnection borrowed, @Nullable String sql, StatementOptions options)
            throws SQLException {
        Physical before = null;
        for (Physical each = first; each != null; each = each.next) {
            if (each.taken || !each.borrowed.shard.equals(borrowed.shard)) {
                before = each;
            } else if (each.borrowed.equals(borrowed)
                    && Objects.equals(each.sql, sql)
                    && each.options.equals(options)) {
                each.taken = true;
                latest = each.statement;
                if (sql != null && !exposed) {
                    ((PreparedStatement) each.statement).clearParameters();
                }
                return each.statement;
            } else {
                if (before == null) {
                    first = each.next;
                } else {
                    before.next = each.next;
                }
                each.statement.close();
            }
        }
        Statement statement = connection.watched(
                sql == null ? options.create(borrowed.connection) : options.prepare(borrowed.connection, sql), sql);
        Physical made = new Physical(borrowed, sql, options, statement);
        made.next = first;
        first = made;
        latest = statement;
        if (settings != null) {
            for (Change setting : settings.values()) {
                setting.applyTo(statement);
            }
        }
        return statement;
    }

    /** The statement that the present execution took last. */
    @Nullable
    Statement latest() {
        return latest;
    }

    @Nullable
    SQLWarning warnings() throws SQLException {
        SQLWarning all = null;
        for (Physical each = first; each != null; each = each.next) {
            SQLWarning own = each.taken ? each.statement.getWarnings() : null;
            if (all == null || own == null) {
                all = all == null ? own : all;
                continue;
            }
            // Copies, because linking the drivers' own chains again at the next call would close a circle.
            SQLWarning both = new SQLWarning();
            for (SQLWarning chain : new SQLWarning[] {own, all}) {
                for (SQLWarning one = chain; one != null; one = one.getNextWarning()) {
                    both.setNextWarning(new SQLWarning(one.getMessage(), one.getSQLState(), one.getErrorCode()));
                }
            }
            all = both.getNextWarning();
        }
        return all;
    }

    void close() throws SQLException {
        SQLException failure = null;
        for (Physical each = first; each != null; each = each.next) {
            try {
                each.statement.close();
            } catch (SQLException notClosed) {
                failure = failure == null ? notClosed : failure;
            }
        }
        first = null;
        latest = null;
        if (failure != null) {
            throw failure;
        }
    }
}
