package io.ringroute.internal.relational.merge;

import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.relational.SqlColumn;
import java.sql.ResultSet;
import java.sql.Statement;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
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

    /** Fills in the candidates' keys, and gives a comparator that knows only those candidates. */
    Comparator<Candidate<?>> comparator(String shard, List<SortTerm> terms, List<? extends Candidate<?>> candidates) {
        boolean[] nullsFirst = new boolean[terms.size()];
        for (int i = 0; i < terms.size(); i++) {
            SortTerm term = terms.get(i);
            boolean hasNulls = fillKeys(shard, term.column(), i, candidates);
            nullsFirst[i] =
                    term.nullsFirst() != null ? term.nullsFirst() : hasNulls && nullsAreLow(shard) == term.ascending();
        }
        return (left, right) -> {
            int order = 0;
            for (int i = 0; i < nullsFirst.length && order == 0; i++) {
                order = compare(left.keys()[i], right.keys()[i], terms.get(i).ascending(), nullsFirst[i]);
            }
            return order;
        };
    }

    /** Returns whether any of the term's values is null. */
    private boolean fillKeys(
            String shard, @Nullable SqlColumn column, int term, List<? extends Candidate<?>> candidates) {
        boolean hasNulls = false;
        boolean natural = true;
        for (Candidate<?> candidate : candidates) {
            Object value = candidate.row().sortValue(term);
            Object stored =
                    value == null || column == null ? value : column.stored().apply(value);
            candidate.keys()[term] = stored;
            hasNulls |= stored == null;
            natural &= stored == null || SortTerm.hasNaturalOrder(stored.getClass());
        }
        if (column != null && !(natural && orderOf(shard, column).isQuantity())) {
            List<Object> values = candidates.stream()
                    .flatMap(each -> Stream.ofNullable(each.keys()[term]))
                    .distinct()
                    .toList();
            ColumnOrder order = orderOf(shard, column);
            Map<Object, Long> ranks = values.size() < 2
                    ? values.stream().collect(Collectors.toMap(value -> value, value -> 0L))
                    : sql.direct(shard, connection -> order.rank(connection, column, values));
            for (Candidate<?> candidate : candidates) {
                Object stored = candidate.keys()[term];
                candidate.keys()[term] = stored == null ? null : Objects.requireNonNull(ranks.get(stored));
            }
        }
        return hasNulls;
    }

    private static int compare(@Nullable Object left, @Nullable Object right, boolean ascending, boolean nullsFirst) {
        if (left == null || right == null) {
            int nullsLast = Boolean.compare(left == null, right == null);
            return nullsFirst ? -nullsLast : nullsLast;
        }
        return ascending ? compare(left, right) : compare(right, left);
    }

    @SuppressWarnings("unchecked") // The values of one term have one comparable type.
    private static int compare(Object left, Object right) {
        if (left instanceof OffsetDateTime time) {
            return OffsetDateTime.timeLineOrder().compare(time, (OffsetDateTime) right);
        } else if (left instanceof ZonedDateTime time) {
            return time.toInstant().compareTo(((ZonedDateTime) right).toInstant());
        } else if (left instanceof Double || left instanceof Float) {
            // Adding zero makes -0.0 equal to 0.0, as it is in SQL.
            return Double.compare(((Number) left).doubleValue() + 0.0, ((Number) right).doubleValue() + 0.0);
        }
        return ((Comparable<Object>) left).compareTo(right);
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
