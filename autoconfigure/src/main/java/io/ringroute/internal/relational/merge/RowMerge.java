package io.ringroute.internal.relational.merge;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.scatter.OrderedMerge;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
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
        List<List<Row<T>>> filled = new ArrayList<>(parts.size());
        for (List<Row<T>> part : parts) {
            paging.check(part.size());
            if (!part.isEmpty()) {
                filled.add(part);
            }
        }
        long wanted = paging.offset() + paging.limit();
        List<Row<T>> rows = terms.isEmpty() || filled.size() < 2
                ? filled.stream().flatMap(List::stream).toList()
                : sorted(route.shard(), filled, terms, distinct, wanted);
        List<T> page = new ArrayList<>();
        for (long i = paging.offset(); i < Math.min(wanted, rows.size()); i++) {
            page.add(rows.get((int) i).value());
        }
        return page;
    }

    /** Works in rounds: it ranks the next rows of each shard, and merges until one shard's ranked rows run out. */
    private <T extends @Nullable Object> List<Row<T>> sorted(
            String rankingShard, List<List<Row<T>>> parts, List<SortTerm> terms, boolean distinct, long wanted) {
        int step = Math.max(4, ROWS_PER_ROUND / parts.size());
        int[] taken = new int[parts.size()];
        List<Row<T>> merged = new ArrayList<>();
        while (merged.size() < wanted) {
            List<Candidate<T>> candidates = new ArrayList<>();
            int[] ends = new int[parts.size()];
            for (int part = 0; part < parts.size(); part++) {
                List<Row<T>> rows = parts.get(part);
                ends[part] = taken[part] + step;
                for (int i = taken[part]; i < Math.min(rows.size(), ends[part]); i++) {
                    candidates.add(new Candidate<>(rows.get(i), part, new Object[terms.size()]));
                }
            }
            int fresh = candidates.size();
            if (fresh == 0) {
                break;
            }
            // The last row of the round before is ranked again, to tell whether the next repeats it.
            Candidate<T> last = distinct && !merged.isEmpty()
                    ? new Candidate<>(merged.get(merged.size() - 1), -1, new Object[terms.size()])
                    : null;
            if (last != null) {
                candidates.add(last);
            }
            Comparator<Candidate<?>> comparator = order.comparator(rankingShard, terms, candidates);
            Iterator<Candidate<T>> merge =
                    new OrderedMerge<>(runsOf(candidates.subList(0, fresh), comparator), comparator);
            while (merged.size() < wanted && merge.hasNext()) {
                Candidate<T> next = merge.next();
                if (!distinct || last == null || comparator.compare(last, next) != 0) {
                    merged.add(next.row());
                    last = next;
                }
                if (++taken[next.part()] == ends[next.part()]) {
                    break;
                }
            }
        }
        return merged;
    }

    /** Each shard's candidates, which must be in order. */
    private static <T extends @Nullable Object> List<Iterator<Candidate<T>>> runsOf(
            List<Candidate<T>> candidates, Comparator<Candidate<?>> comparator) {
        List<Iterator<Candidate<T>>> runs = new ArrayList<>();
        int start = 0;
        for (int i = 1; i <= candidates.size(); i++) {
            if (i == candidates.size()
                    || candidates.get(i).part() != candidates.get(start).part()) {
                runs.add(candidates.subList(start, i).iterator());
                start = i;
            } else if (comparator.compare(candidates.get(i - 1), candidates.get(i)) > 0) {
                throw new RoutingException("A shard sorted its rows in an order that the merge cannot reproduce. Check"
                        + " that the sorted columns have one type and collation on all shards, and that the entity"
                        + " holds their values unchanged. Otherwise give the query its partition key.");
            }
        }
        return runs;
    }
}
