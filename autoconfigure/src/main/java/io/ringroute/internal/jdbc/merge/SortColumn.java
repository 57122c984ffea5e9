package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.relational.merge.Ordering;
import java.nio.ByteBuffer;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A column of the shards' rows that they are sorted by. */
final class SortColumn implements Ordering {

    private final ShardReads run;
    private final int position;
    private final SortKey key;
    private final ValueType type;
    private final BoundRows ranking;

    SortColumn(ShardReads run, BoundSql select, ResultSetMetaData columns, int position, SortKey key)
            throws SQLException {
        this.run = run;
        this.position = position;
        this.key = key;
        type = ValueType.of(run.engine, columns, position);
        ranking = BoundRows.ranking(run, select, columns, position);
    }

    @Nullable
    Object read(ResultSet row) throws SQLException {
        Object natural = type.natural(row, position);
        return natural != null ? natural : type.read(row, position, run.isMySqlFamily());
    }

    @Override
    public boolean ascending() {
        return key.ascending();
    }

    @Override
    public boolean nullsFirst() {
        return key.nullsFirst() != null
                ? key.nullsFirst()
                : UncheckedSqlException.wrapping(run::nullsAreLow) == key.ascending();
    }

    /** PostgreSQL orders UUIDs as their text. */
    @Override
    public boolean isNatural(Object value) {
        return !(value instanceof String || value instanceof ByteBuffer)
                || type.sql().equals("\"uuid\"");
    }

    @Override
    public Map<Object, Long> rank(List<Object> values) {
        long[] ranks = UncheckedSqlException.wrapping(() -> ranking.rank(values));
        return IntStream.range(0, ranks.length).boxed().collect(Collectors.toMap(values::get, i -> ranks[i]));
    }
}
