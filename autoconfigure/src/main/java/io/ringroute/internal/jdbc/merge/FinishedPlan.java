package io.ringroute.internal.jdbc.merge;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Iterator;
import java.util.stream.Stream;

/**
 * A select that one shard finishes, over rows that are gathered from all.
 *
 * @param shape the application's select, cut to no rows. The database checks and describes it.
 */
record FinishedPlan(Fragment shape, Fragment finish) implements Plan {

    @Override
    public Answer open(ShardReads run) throws SQLException {
        ResultSet described = run.ask(run.sql(shape));
        ResultSet rows = run.ask(run.sql(finish));
        Cursor cursor = new Cursor(rows, null);
        long maxRows = run.maxRows();
        Iterator<Cursor> all = Stream.generate(() -> UncheckedSqlException.wrapping(rows::next))
                .limit(maxRows)
                .takeWhile(found -> found)
                .map(found -> cursor)
                .iterator();
        return new Answer(described, described.getMetaData().getColumnCount(), all, true);
    }
}
