package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.relational.merge.MergedRows;
import io.ringroute.internal.relational.merge.Unmergeable;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;

/**
 * A select whose every row comes from one shard. The shards' cursors are merged as the application reads, and it reads
 * each row from the driver's own result set.
 *
 * @param select without its order and range, and with the added columns last
 * @param added how many columns have been added to sort by
 */
record StreamedPlan(Fragment select, int added, List<SortKey> order, boolean distinct, RowRange range) implements Plan {

    /** Without a fetch size, an answer of at most this many rows is read whole, and the merge can look ahead in it. */
    private static final int SHORT_ANSWER = 10_000;

    @Override
    public Answer open(ShardReads run) throws SQLException {
        BoundSql unsorted = run.sql(select);
        List<SortKey> keys = new ArrayList<>(order);
        if (distinct) {
            // Sorted by all of their values, equal rows meet in the merge, and the database decides what is equal.
            int all = run.ask(
                    run.sql(unsorted, " limit 0"), none -> none.getMetaData().getColumnCount());
            IntStream.rangeClosed(1, all - added)
                    .filter(column -> order.stream().noneMatch(key -> key.position() == column))
                    .forEach(column -> keys.add(new SortKey(column, true, null)));
        }
        long limit = Math.min(range.limit().in(run), run.maxRows());
        long end = range.end(run, limit);
        Fragment sorted = Fragment.of(
                unsorted,
                Fragment.clause("order by", keys.stream().map(SortKey::sql).toList()));
        List<ShardCursor> cursors = openCursors(run, sorted, end);

        ResultSet shape = cursors.get(0).rows();
        ResultSetMetaData columns = shape.getMetaData();
        int width = columns.getColumnCount() - added;
        List<SortColumn> terms = new ArrayList<>();
        for (SortKey key : keys) {
            terms.add(new SortColumn(run, unsorted, columns, key.column(width), key));
        }
        for (ShardCursor cursor : cursors) {
            if (cursor.rows().getMetaData().getColumnCount() != width + added) {
                throw Unmergeable.because("selects all columns of a table whose columns differ between the shards");
            }
            cursor.start(terms);
        }
        return new Answer(
                shape,
                width,
                new MergedRows<>(cursors, terms, distinct, range.offset().in(run), limit),
                false);
    }

    StreamedPlan firstRow() {
        return range.isWhole()
                ? new StreamedPlan(select, added, order, distinct, new RowRange(range.offset(), run -> 1))
                : this;
    }

    /**
     * The same rows as a query that one shard can answer, for use within another.
     *
     * @param untyped the items to repeat in that query, by their positions
     * @param sortedOutside see {@link BoundRows#output}
     */
    Fragment gathered(Map<Integer, Fragment> untyped, boolean sortedOutside) {
        Fragment part = sql -> sql.add(
                select,
                Fragment.clause("order by", order.stream().map(SortKey::sql).toList()),
                RowRange.limit(range.end(sql.run, range.limit().in(sql.run))));
        return sql -> {
            BoundRows rows = sql.run.gather(part);
            int width = rows.labels().size() - added;
            List<Fragment> items = new ArrayList<>();
            for (int column = 1; column <= width; column++) {
                Object value = untyped.containsKey(column) ? untyped.get(column) : rows.output(column, sortedOutside);
                items.add(Fragment.of(value, " as ", rows.label(column)));
            }
            List<String> terms = new ArrayList<>();
            for (SortKey key : order) {
                if (!untyped.containsKey(key.position())) {
                    terms.add(rows.sortExpression(key.column(width))
                            + SortKey.direction(key.ascending(), key.nullsFirst()));
                }
            }
            sql.add(distinct ? "select distinct " : "select ", Fragment.join(", ", items), " from ", rows.table());
            sql.add(Fragment.clause("order by", terms), range.clause());
        };
    }

    /** Reads each shard's answer whole if it is short, and otherwise asks again for a stream. */
    private static List<ShardCursor> openCursors(ShardReads run, Fragment sorted, long end) throws SQLException {
        int fetchSize = run.application.statement().getFetchSize();
        int whole = Math.min(
                fetchSize == 0 ? SHORT_ANSWER : Math.max(1, fetchSize),
                run.room() / run.shards().size());
        BoundSql first = run.sql(sorted, RowRange.limit(Math.min(end, whole + 1L)));
        Map<String, ShardCursor> cursors = new HashMap<>();
        Iterator<String> shards = run.shards().iterator();
        for (ResultSet rows : run.load(first, 0, ResultSet.TYPE_SCROLL_INSENSITIVE)) {
            String shard = shards.next();
            if (end > whole && rows.absolute(whole + 1)) {
                rows.close();
            } else {
                cursors.put(shard, new ShardCursor(run, shard, rows, null));
            }
        }
        List<String> longer = run.shards().stream()
                .filter(shard -> !cursors.containsKey(shard))
                .toList();
        if (!longer.isEmpty()) {
            BoundSql all = run.sql(sorted, RowRange.limit(end));
            Iterator<ResultSet> streams = run.stream(longer, all).iterator();
            longer.forEach(shard -> cursors.put(shard, new ShardCursor(run, shard, streams.next(), all)));
        }
        return run.shards().stream()
                .map(shard -> Objects.requireNonNull(cursors.get(shard)))
                .toList();
    }
}
