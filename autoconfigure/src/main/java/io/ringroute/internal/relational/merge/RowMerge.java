package io.ringroute.internal.relational.merge;

import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.placement.Route;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Merges rows that are sorted by mapped columns. */
public final class RowMerge {

    private final DatabaseOrder order;

    public RowMerge(SqlRouter sql) {
        this.order = new DatabaseOrder(sql);
    }

    /** The page of the merged rows. With {@code distinct}, rows that are equal in every term count as one. */
    public <T extends @Nullable Object> List<T> merge(
            Route route, List<List<Row<T>>> parts, List<SortTerm> terms, boolean distinct, Paging paging) {
        List<SortedRows<T>> filled = new ArrayList<>(parts.size());
        for (List<Row<T>> part : parts) {
            paging.check(part.size());
            if (!part.isEmpty()) {
                filled.add(SortedRows.of(stored(part, terms)));
            }
        }
        List<T> page = new ArrayList<>();
        new MergedRows<T>(filled, orderings(route, terms), distinct, paging.offset(), paging.limit())
                .forEachRemaining(page::add);
        return page;
    }

    private List<Ordering> orderings(Route route, List<SortTerm> terms) {
        return terms.stream().map(term -> order.of(route.shard(), term)).toList();
    }

    private static <T extends @Nullable Object> List<Row<T>> stored(List<Row<T>> rows, List<SortTerm> terms) {
        return terms.isEmpty()
                ? rows
                : rows.stream().map(row -> row.stored(terms)).toList();
    }
}
