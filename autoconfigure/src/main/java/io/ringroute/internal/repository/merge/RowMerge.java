package io.ringroute.internal.repository.merge;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.SqlRouter;
import io.ringroute.internal.routing.OrderedMerge;
import io.ringroute.internal.routing.Route;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Merges the shards' sorted rows. Ties go to the earlier shard, so that pages neither repeat nor skip a row. */
public final class RowMerge {

    /** How many rows the database is asked to put in order at once. */
    private static final int ROWS_PER_ROUND = 300;

    private final DatabaseOrder order;

    public RowMerge(SqlRouter sql) {
        this.order = new DatabaseOrder(sql);
    }

    /** The page of the merged rows. With {@code distinct}, rows that are equal in every term count as one. */
    public <T extends @Nullable Object> List<T> merge(
            Route route, List<List<Row<T>>> parts, List<SortTerm> terms, boolean distinct, Paging paging) {
        parts.forEach(part -> paging.check(part.size()));
        List<List<Row<T>>> filled =
                parts.stream().filter(part -> !part.isEmpty()).toList();
        Stream<Row<T>> rows = terms.isEmpty() || filled.size() < 2
                ? filled.stream().flatMap(List::stream)
                : sorted(route.shard(), filled, terms, distinct, paging.offset() + paging.limit()).stream();
        return rows.skip(paging.offset())
                .limit(paging.limit())
                .map(Row::value)
                .collect(Collectors.toCollection(ArrayList::new));
    }

    /** Works in rounds: it ranks the next rows of each shard, and merges until one shard's ranked rows run out. */
    private <T extends @Nullable Object> List<Row<T>> sorted(
            String judge, List<List<Row<T>>> parts, List<SortTerm> terms, boolean distinct, long wanted) {
        int step = Math.max(4, ROWS_PER_ROUND / parts.size());
        int[] taken = new int[parts.size()];
        List<Row<T>> merged = new ArrayList<>();
        while (merged.size() < wanted) {
            List<Iterator<Row<T>>> sources = new ArrayList<>();
            List<List<Row<T>>> windows = new ArrayList<>();
            IdentityHashMap<Row<T>, Integer> owners = new IdentityHashMap<>();
            for (int part = 0; part < parts.size(); part++) {
                List<Row<T>> rows = parts.get(part);
                windows.add(rows.subList(taken[part], Math.min(rows.size(), taken[part] + step)));
                for (Row<T> row : windows.get(part)) {
                    owners.put(row, part);
                }
                sources.add(windows.get(part).iterator());
            }
            if (owners.isEmpty()) {
                break;
            }
            List<Row<T>> candidates = new ArrayList<>(owners.keySet());
            candidates.addAll(merged.subList(Math.max(0, merged.size() - 1), merged.size()));
            Comparator<Row<?>> comparator = order.comparator(judge, terms, candidates);
            windows.forEach(window -> requireSorted(window, comparator));
            int[] start = taken.clone();
            for (Iterator<Row<T>> merge = new OrderedMerge<>(sources, comparator); merge.hasNext(); ) {
                Row<T> row = merge.next();
                if (!distinct || merged.isEmpty() || comparator.compare(merged.get(merged.size() - 1), row) != 0) {
                    merged.add(row);
                }
                int part = Objects.requireNonNull(owners.get(row));
                if (++taken[part] == start[part] + step) {
                    break;
                }
            }
        }
        return merged;
    }

    private static void requireSorted(List<? extends Row<?>> rows, Comparator<Row<?>> comparator) {
        for (int i = 1; i < rows.size(); i++) {
            if (comparator.compare(rows.get(i - 1), rows.get(i)) > 0) {
                throw new RoutingException("A shard sorted its rows in an order that the merge cannot reproduce. Check"
                        + " that the sorted columns have one type and collation on all shards, and that the entity"
                        + " holds their values unchanged. Otherwise give the query its partition key.");
            }
        }
    }
}
