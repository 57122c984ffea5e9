package io.ringroute.internal.relational.merge;

import io.ringroute.RoutingException;
import io.ringroute.internal.scatter.OrderedMerge;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Merges the shards' sorted rows as they are asked for. Ties go to the earlier shard, so that pages neither repeat nor skip
 * a row. A shard is moved on only when the next row is asked for, so a row may be its open cursor.
 *
 * <p>When two values meet that Java cannot compare, the database ranks them together with those that come next.
 */
public final class MergedRows<T extends @Nullable Object> implements Iterator<T> {

    /** How many rows the database is asked to put in order at once. */
    private static final int ROWS_PER_ROUND = 300;

    private final List<? extends SortedRows<T>> shards;
    private final List<? extends Ordering> terms;
    private final boolean distinct;
    private final Iterator<Row<T>> merge;

    /** For each term, the ranks of its latest round. */
    private final List<Map<Object, Long>> ranks;

    private long toSkip;
    private long wanted;
    private @Nullable Row<T> last;
    private boolean lastIsWaiting;

    /** With {@code distinct}, rows that are equal in every term count as one. */
    public MergedRows(
            List<? extends SortedRows<T>> shards,
            List<? extends Ordering> terms,
            boolean distinct,
            long offset,
            long limit) {
        this.shards = shards;
        this.terms = terms;
        this.distinct = distinct;
        toSkip = offset;
        wanted = limit;
        ranks = new ArrayList<>(Collections.nCopies(terms.size(), Map.of()));
        merge = new OrderedMerge<Row<T>>(shards, this::compare);
    }

    @Override
    public boolean hasNext() {
        while (!lastIsWaiting && wanted > 0 && merge.hasNext()) {
            Row<T> row = merge.next();
            int order = last == null || shards.size() == 1 ? -1 : compare(last, row);
            if (order > 0) {
                throw new RoutingException("A shard sorted its rows in an order that the merge cannot reproduce. Check"
                        + " that the sorted columns have one type and collation on all shards, and that the entity"
                        + " holds their values unchanged. Otherwise give the query its partition key.");
            }
            last = row;
            lastIsWaiting = (order < 0 || !distinct) && toSkip-- <= 0;
        }
        return lastIsWaiting;
    }

    @Override
    public T next() {
        if (!hasNext()) {
            throw new NoSuchElementException();
        }
        lastIsWaiting = false;
        wanted--;
        return Objects.requireNonNull(last).value();
    }

    private int compare(Row<T> left, Row<T> right) {
        int order = 0;
        for (int term = 0; term < terms.size() && order == 0; term++) {
            Object one = left.sortValue(term);
            Object other = right.sortValue(term);
            if (Objects.deepEquals(one, other)) {
                continue;
            } else if (one == null || other == null) {
                return (one == null) == terms.get(term).nullsFirst() ? -1 : 1;
            }
            order = terms.get(term).ascending() ? compare(term, one, other) : compare(term, other, one);
        }
        return order;
    }

    private int compare(int term, Object left, Object right) {
        Ordering ordering = terms.get(term);
        if (ordering.isNatural(left) && ordering.isNatural(right)) {
            return compareNaturally(left, right);
        }
        Map<Object, Long> known = ranks.get(term);
        if (!known.containsKey(left) || !known.containsKey(right)) {
            known = ordering.rank(withUpcoming(term, left, right));
            ranks.set(term, known);
        }
        return Objects.requireNonNull(known.get(left)).compareTo(Objects.requireNonNull(known.get(right)));
    }

    private List<Object> withUpcoming(int term, Object left, Object right) {
        Set<Object> values = new LinkedHashSet<>(List.of(left, right));
        List<Row<?>> rows = new ArrayList<>();
        if (last != null) {
            rows.add(last);
        }
        shards.forEach(shard -> rows.addAll(shard.upcoming(Math.max(4, ROWS_PER_ROUND / shards.size()))));
        for (Row<?> row : rows) {
            Object value = row.sortValue(term);
            if (value != null) {
                values.add(value);
            }
        }
        return List.copyOf(values);
    }

    @SuppressWarnings("unchecked") // The values of one term have one comparable type.
    private static int compareNaturally(Object left, Object right) {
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
}
