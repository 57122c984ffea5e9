package io.ringroute.internal.repository.jpa;

import io.ringroute.internal.repository.merge.Paging;
import io.ringroute.internal.repository.merge.Row;
import io.ringroute.internal.repository.merge.SortTerm;
import io.ringroute.internal.routing.Route;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import org.hibernate.query.sqm.NodeBuilder;
import org.hibernate.query.sqm.tree.SqmTypedNode;
import org.hibernate.query.sqm.tree.expression.SqmAggregateFunction;
import org.hibernate.query.sqm.tree.expression.SqmDistinct;
import org.hibernate.query.sqm.tree.expression.SqmExpression;
import org.hibernate.query.sqm.tree.expression.SqmFunction;
import org.hibernate.query.sqm.tree.expression.SqmOver;
import org.hibernate.query.sqm.tree.select.SqmQuerySpec;
import org.hibernate.query.sqm.tree.select.SqmSelection;
import org.hibernate.query.sqm.tree.select.SqmSubQuery;
import org.jspecify.annotations.Nullable;
import org.springframework.util.NumberUtils;

/** Combines the shards' answers to a select of counts, sums, minima, maxima and averages over all its rows. */
final class Aggregates {

    private final JpaUnit unit;
    private final Predicate<SqmExpression<?>> onOneShard;
    private final List<BiFunction<Route, List<@Nullable Object[]>, @Nullable Object>> columns = new ArrayList<>();

    /** Whether the select has an aggregate. Refuses one with a function that cannot be merged at all. */
    static boolean areIn(SqmQuerySpec<?> spec) {
        Finder finder = new Finder();
        finder.visitSelectClause(spec.getSelectClause());
        finder.visitOrderByClause(spec.getOrderByClause());
        return finder.found;
    }

    /**
     * Adds to the select what an average needs.
     *
     * @param onOneShard tells whether equal values of an expression are on one shard
     */
    Aggregates(JpaUnit unit, SqmQuerySpec<?> spec, Predicate<SqmExpression<?>> onOneShard) {
        this.unit = unit;
        this.onOneShard = onOneShard;
        for (SqmSelection<?> selection : List.copyOf(spec.getSelectClause().getSelections())) {
            if (!(selection.getSelectableNode() instanceof SqmAggregateFunction<?> aggregate)
                    || !(aggregate instanceof SqmFunction<?> function)) {
                throw Unmergeable.because("computes with an aggregate, where it could select the aggregate itself");
            }
            add(function, aggregate.getFilter() != null, spec);
        }
    }

    @Nullable
    Object[] combine(Route route, List<List<Row<@Nullable Object>>> parts) {
        List<@Nullable Object[]> rows = parts.stream()
                .flatMap(List::stream)
                .map(row -> (@Nullable Object[]) Objects.requireNonNull(row.value()))
                .toList();
        return columns.stream().map(column -> column.apply(route, rows)).toArray();
    }

    private void add(SqmFunction<?> function, boolean filtered, SqmQuerySpec<?> spec) {
        int position = columns.size();
        String name = function.getFunctionName();
        SqmTypedNode<?> argument = function.getArguments().get(0);
        if (argument instanceof SqmDistinct<?> distinct && !onOneShard.test(distinct.getExpression())) {
            throw Unmergeable.because("aggregates distinct values, which may repeat between shards");
        } else if (name.equals("count") || name.equals("sum")) {
            columns.add((route, rows) -> sum(valuesAt(position, rows)));
        } else if ((name.equals("min") || name.equals("max")) && argument instanceof SqmExpression<?> value) {
            SortTerm term = new SortTerm(SortColumns.of(unit, value), name.equals("min"), null);
            columns.add((route, rows) -> first(route, term, valuesAt(position, rows)));
        } else if (name.equals("avg") && !filtered && argument instanceof SqmExpression<?> value) {
            int sum = spec.getSelectClause().getSelections().size();
            selectSumAndCount(value, spec);
            columns.add((route, rows) -> average(valuesAt(sum, rows), valuesAt(sum + 1, rows)));
        } else {
            throw Unmergeable.because("uses the aggregate " + name);
        }
    }

    @SuppressWarnings("unchecked") // What can be averaged is a number.
    private static void selectSumAndCount(SqmExpression<?> value, SqmQuerySpec<?> spec) {
        NodeBuilder builder = spec.nodeBuilder();
        spec.getSelectClause().add(new SqmSelection<>(builder.sum((SqmExpression<Number>) value), null, builder));
        spec.getSelectClause().add(new SqmSelection<>(builder.count(value), null, builder));
    }

    private static List<Object> valuesAt(int position, List<@Nullable Object[]> rows) {
        List<Object> values = new ArrayList<>();
        rows.forEach(row -> Optional.ofNullable(row[position]).ifPresent(values::add));
        return values;
    }

    private static @Nullable Object sum(List<Object> values) {
        return values.isEmpty()
                ? null
                : NumberUtils.convertNumberToTargetClass(total(values), ((Number) values.get(0)).getClass());
    }

    private static @Nullable Object average(List<Object> sums, List<Object> counts) {
        return sums.isEmpty()
                ? null
                : total(sums).divide(total(counts), MathContext.DECIMAL128).doubleValue();
    }

    private static BigDecimal total(List<Object> values) {
        return values.stream().map(value -> new BigDecimal(value.toString())).reduce(BigDecimal.ZERO, BigDecimal::add);
    }

    private @Nullable Object first(Route route, SortTerm term, List<Object> values) {
        List<List<Row<Object>>> parts = values.stream()
                .map(value -> List.of(new Row<>(value, new Object[] {value})))
                .toList();
        List<Object> first = unit.merge.merge(route, parts, List.of(term), false, new Paging(0, 1, 1, false));
        return first.isEmpty() ? null : first.get(0);
    }

    private static final class Finder extends QueryWalker {
        private boolean found;

        @Override
        public Object visitFunction(SqmFunction<?> function) {
            if (Set.of("sql", "rownum").contains(function.getFunctionName())) {
                throw Unmergeable.because("has hand-written SQL in it");
            }
            found |= function instanceof SqmAggregateFunction<?>;
            return super.visitFunction(function);
        }

        @Override
        public Object visitOver(SqmOver<?> window) {
            throw Unmergeable.because("has a window function");
        }

        /** Its aggregates are over the rows of one outer row, which are on that row's shard. */
        @Override
        public Object visitSubQueryExpression(SqmSubQuery<?> subquery) {
            return subquery;
        }
    }
}
