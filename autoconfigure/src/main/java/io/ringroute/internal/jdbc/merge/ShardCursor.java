package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.relational.merge.Row;
import io.ringroute.internal.relational.merge.SortedRows;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One shard's rows in a {@link StreamedPlan}.
 *
 * <p>The merge must look ahead to have many values ranked at once, but a stream cannot go back to the row that the
 * application is to read. So a second cursor, the scout, runs the same query ahead of it. The scout only suggests which
 * values to rank: a row that changes between the two costs a query, and is still put in its place.
 */
final class ShardCursor implements SortedRows<Plan.Cursor> {

    private final ShardReads run;
    private final String shard;
    private final Plan.Cursor cursor;

    /** The query of a stream; null if the rows have been read whole. */
    private final @Nullable BoundSql streamed;

    /** The rows that follow the current one, as far as they are known. */
    private final Deque<Row<Plan.Cursor>> ahead = new ArrayDeque<>();

    private List<SortColumn> terms = List.of();
    private @Nullable Row<Plan.Cursor> current;
    private boolean currentIsWaiting;
    private boolean ended;
    private long rowsRead;
    private @Nullable ResultSet scout;
    private long rowsScouted;

    ShardCursor(ShardReads run, String shard, ResultSet rows, @Nullable BoundSql streamed) {
        this.run = run;
        this.shard = shard;
        this.cursor = new Plan.Cursor(rows, shard);
        this.streamed = streamed;
    }

    ResultSet rows() {
        return cursor.row();
    }

    /** Reads the first row, by which time the shard has its snapshot. */
    void start(List<SortColumn> sortedBy) throws SQLException {
        terms = sortedBy;
        if (streamed == null) {
            rows().beforeFirst();
            while (rows().next()) {
                ahead.add(read(rows()));
            }
            rows().beforeFirst();
        }
        advance();
    }

    @Override
    public boolean hasNext() {
        return currentIsWaiting || (!ended && UncheckedSqlException.wrapping(this::advance));
    }

    private boolean advance() throws SQLException {
        try {
            currentIsWaiting = rows().next();
        } catch (SQLException failure) {
            if (SqlFailures.isConnectionLost(failure)) {
                throw SqlFailures.unavailable(shard, failure);
            }
            throw failure;
        }
        ended = !currentIsWaiting;
        Row<Plan.Cursor> foreseen = ahead.poll();
        current = ended ? null : streamed == null ? foreseen : read(rows());
        rowsRead++;
        return currentIsWaiting;
    }

    @Override
    public Row<Plan.Cursor> next() {
        if (!hasNext()) {
            throw new NoSuchElementException();
        }
        currentIsWaiting = false;
        return Objects.requireNonNull(current);
    }

    @Override
    public List<Row<Plan.Cursor>> upcoming(int count) {
        if (current == null) {
            return List.of();
        }
        BoundSql query = streamed;
        if (query != null) {
            UncheckedSqlException.wrapping(() -> scoutAhead(query, count));
        }
        return Stream.concat(Stream.of(current), ahead.stream().limit(count)).toList();
    }

    private int scoutAhead(BoundSql query, int count) throws SQLException {
        if (scout == null) {
            scout = run.streamAgain(shard, query);
        }
        while (ahead.size() < count && scout.next()) {
            if (++rowsScouted > rowsRead) {
                ahead.add(read(scout));
            }
        }
        return ahead.size();
    }

    private Row<Plan.Cursor> read(ResultSet row) throws SQLException {
        @Nullable Object[] values = new Object[terms.size()];
        for (int i = 0; i < values.length; i++) {
            values[i] = terms.get(i).read(row);
        }
        return new Row<>(cursor, values);
    }
}
