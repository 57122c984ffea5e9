package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.text.Parameters;
import io.ringroute.internal.jdbc.text.Reading;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.relational.merge.Unmergeable;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.Dispatcher;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** One execution of a select on several shards. See {@link Planner} for how it is merged. */
public final class MergedQuery implements AutoCloseable {

    private final Plan plan;
    private final ShardReads run;
    private @Nullable MergedResultSet rows;

    /**
     * Refuses a select whose answers could not be merged. Nothing is sent yet.
     *
     * @param lastResort whether whole tables may be gathered
     */
    public MergedQuery(
            Reading reading,
            SqlCatalog catalog,
            ScatteredStatement statement,
            Parameters parameters,
            Dispatcher dispatcher,
            Call call,
            Route route,
            boolean lastResort)
            throws SQLException {
        plan = reading.derived(Plan.class, read -> Planner.plan(read, catalog));
        if (plan instanceof WholeTablesPlan whole) {
            if (!lastResort) {
                throw Unmergeable.because("must gather whole tables");
            } else if (statement.isForMapper()) {
                whole.requireNoEntities();
            }
        }
        run = new ShardReads(catalog.syntax().engine(), statement, parameters, dispatcher, call, route);
    }

    /**
     * Runs the select, whose route must be admitted and locked. The lock may be released once this returns: each shard
     * then has the snapshot that its rows come from, so no later move can repeat or hide one.
     */
    public ResultSet execute() throws SQLException {
        try {
            rows = new MergedResultSet(run, UncheckedSqlException.unwrapping(() -> plan.open(run)));
            return rows.proxy();
        } finally {
            if (rows == null) {
                run.close();
            }
        }
    }

    /** The shard of the current row; null if there is no row, or if it is computed from several shards' rows. */
    public @Nullable String shard() {
        return rows == null ? null : rows.shard();
    }

    /** May be called from any thread. */
    public void cancel() {
        run.cancel();
    }

    /** Closes the result set, and gives back every connection. */
    @Override
    public void close() {
        if (rows != null) {
            rows.close();
        }
    }
}
