package io.ringroute.internal.jdbc.statement;

import io.ringroute.internal.jdbc.SqlWork;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** What a statement's latest execution gave: the results of one driver's statement, or those of several put together. */
final class Results {

    private final PlainStatement owner;
    private @Nullable Statement single;
    private String shard = "";
    private @Nullable RowChanges changes;
    private @Nullable Rows rows;
    private long count = -1;
    private @Nullable SqlWork<PlainStatement, Rows> keySource;
    private @Nullable Rows keys;

    Results(PlainStatement owner) {
        this.owner = owner;
    }

    void clear() throws SQLException {
        Rows open = rows;
        Rows openKeys = keys;
        single = null;
        changes = null;
        rows = null;
        keys = null;
        keySource = null;
        count = -1;
        if (open != null) {
            open.close();
        }
        if (openKeys != null) {
            openKeys.close();
        }
    }

    void ofOne(Statement statement, String from, @Nullable RowChanges check) {
        single = statement;
        shard = from;
        changes = check;
    }

    /** @param combined null if the statements gave counts */
    void ofSeveral(@Nullable Rows combined, long sum, @Nullable SqlWork<PlainStatement, Rows> generated) {
        rows = combined;
        count = combined == null ? sum : -1;
        keySource = generated;
    }

    boolean isOfOneStatement() {
        return single != null;
    }

    /** Takes the present result of the one statement. */
    ResultSet show(ResultSet result) {
        rows = wrap(result);
        rows.changes = changes;
        return rows.view;
    }

    private Rows wrap(ResultSet result) {
        String from = shard;
        return new Rows(owner, result, () -> from);
    }

    @Nullable
    ResultSet rows() throws SQLException {
        ResultSet result = rows == null && single != null ? single.getResultSet() : null;
        if (result != null) {
            return show(result);
        }
        return rows == null ? null : rows.view;
    }

    int count() throws SQLException {
        return single != null ? single.getUpdateCount() : PlainStatement.narrow(count);
    }

    long largeCount() throws SQLException {
        return single != null ? single.getLargeUpdateCount() : count;
    }

    /** @param current null to leave the choice to the driver */
    boolean more(@Nullable Integer current) throws SQLException {
        Rows open = rows;
        rows = null;
        count = -1;
        if (open != null && (current == null || current != Statement.KEEP_CURRENT_RESULT)) {
            open.close();
        }
        return single != null && (current == null ? single.getMoreResults() : single.getMoreResults(current));
    }

    ResultSet keys() throws SQLException {
        if (single != null) {
            keys = wrap(single.getGeneratedKeys());
        } else if (keys == null && keySource != null) {
            keys = keySource.apply(owner);
        } else if (keys == null) {
            // As after an empty batch. The driver decides between no rows and a failure.
            Request own = owner.ownRequest();
            if (own == null) {
                throw new SQLException("The statement has run no write, so it has no generated keys.", "24000");
            }
            keys = wrap(owner.describer(own).getGeneratedKeys());
        }
        return keys.view;
    }
}
