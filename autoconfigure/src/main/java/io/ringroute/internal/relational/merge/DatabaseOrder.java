package io.ringroute.internal.relational.merge;

import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.relational.SqlColumn;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Compares values as the database does. Numbers, times and booleans that are stored as such are compared here. Text,
 * enums, UUIDs and the rest are ranked by a shard: see {@link ColumnOrder}.
 */
final class DatabaseOrder {

    private final SqlRouter sql;
    private final Map<String, ColumnOrder> orders = new ConcurrentHashMap<>();
    private volatile @Nullable Boolean nullsAreLow;

    DatabaseOrder(SqlRouter sql) {
        this.sql = sql;
    }

    /** The order of a term's stored values, by the rules of the given shard. */
    Ordering of(String shard, SortTerm term) {
        SqlColumn column = term.column();
        return new Ordering() {
            private @Nullable ColumnOrder order;

            @Override
            public boolean ascending() {
                return term.ascending();
            }

            @Override
            public boolean nullsFirst() {
                return term.nullsFirst() != null ? term.nullsFirst() : nullsAreLow(shard) == term.ascending();
            }

            @Override
            public boolean isNatural(Object value) {
                return column == null || (SortTerm.hasNaturalOrder(value.getClass()) && order().isQuantity());
            }

            @Override
            public Map<Object, Long> rank(List<Object> values) {
                ColumnOrder known = order();
                return sql.direct(shard, connection -> known.rank(connection, Objects.requireNonNull(column), values));
            }

            private ColumnOrder order() {
                if (order == null) {
                    order = orderOf(shard, Objects.requireNonNull(column));
                }
                return order;
            }
        };
    }

    private ColumnOrder orderOf(String shard, SqlColumn column) {
        String name = column.table() + "." + column.name();
        ColumnOrder order = orders.get(name);
        if (order == null) {
            order = sql.direct(shard, connection -> ColumnOrder.of(connection, column));
            orders.put(name, order);
        }
        return order;
    }

    /** Asked by a query, since drivers misreport it. */
    private boolean nullsAreLow(String shard) {
        Boolean known = nullsAreLow;
        if (known == null) {
            String query = "select v from (select 1 as v union all select null) u order by v";
            known = sql.direct(shard, connection -> {
                try (Statement statement = connection.createStatement();
                        ResultSet rows = statement.executeQuery(query)) {
                    return rows.next() && rows.getObject(1) == null;
                }
            });
            nullsAreLow = known;
        }
        return known;
    }
}
