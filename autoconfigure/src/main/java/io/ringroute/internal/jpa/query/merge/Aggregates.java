package io.ringroute.internal.jpa.query.merge;

import io.ringroute.internal.jpa.query.read.QueryWalker;
import io.ringroute.internal.jpa.unit.JpaUnit;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.relational.SqlColumn;
import io.ringroute.internal.relational.merge.Paging;
import io.ringroute.internal.relational.merge.Row;
import io.ringroute.internal.relational.merge.SortTerm;
import io.ringroute.internal.relational.merge.Unmergeable;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import org.hibernate.metamodel.mapping.JdbcMapping;
import org.hibernate.query.sqm.NodeBuilder;
import org.hibernate.query.sqm.SqmExpressible;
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
import org.springframework.util.ClassUtils;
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
        } else if (Set.of("sum", "avg").contains(name) && !(isNumber(argument) && isNumber(function))) {
            throw Unmergeable.because("takes the " + name + " of something that is not stored as a number");
        } else if (name.equals("count") || name.equals("sum")) {
            columns.add((route, rows) -> sum(valuesAt(position, rows)));
        } else if ((name.equals("min") || name.equals("max")) && argument instanceof SqmExpression<?> value) {
            SortTerm term = new SortTerm(columnOfExtreme(name, value), name.equals("min"), null);
            columns.add((route, rows) -> first(route, term, valuesAt(position, rows)));
        } else if (name.equals("avg") && !filtered && argument instanceof SqmExpression<?> value) {
            int sum = spec.getSelectClause().getSelections().size();
            selectSumAndCount(value, spec);
            columns.add((route, rows) -> average(valuesAt(sum, rows), valuesAt(sum + 1, rows)));
        } else {
            throw Unmergeable.because("uses the aggregate " + name);
        }
    }

    /**
     * MariaDB sorts an enum column by position, but takes its least and greatest by text, so the function's own result
     * gives the order. PostgreSQL has no {@code min(uuid)} to ask: Hibernate takes that of the text, which sorts alike.
     */
    private @Nullable SqlColumn columnOfExtreme(String function, SqmExpression<?> value) {
        SqlColumn column = SortColumns.of(unit, value);
        return column == null || value.getJavaType() == UUID.class ? column : column.inside(function);
    }

    /** Whether Java adds the values as the database does, which rules out one that a converter has made. */
    private static boolean isNumber(SqmTypedNode<?> node) {
        SqmTypedNode<?> value = node instanceof SqmDistinct<?> distinct ? distinct.getExpression() : node;
        SqmExpressible<?> type = value.getExpressible();
        Class<?> javaType = value instanceof SqmExpression<?> expression ? expression.getJavaType() : null;
        return !(type != null
                        && type.getSqmType() instanceof JdbcMapping mapping
                        && mapping.getValueConverter() != null)
                && (javaType == null
                        || javaType == Object.class
                        || Number.class.isAssignableFrom(ClassUtils.resolvePrimitiveIfNecessary(javaType)));
    }

    /** A database averages in a wider type than it sums: PostgreSQL sums a {@code real} in single precision. */
    @SuppressWarnings("unchecked") // What can be averaged is a number.
    private static void selectSumAndCount(SqmExpression<?> value, SqmQuerySpec<?> spec) {
        NodeBuilder builder = spec.nodeBuilder();
        Class<?> type = value.getJavaType() == null
                ? Double.class
                : ClassUtils.resolvePrimitiveIfNecessary(value.getJavaType());
        SqmExpression<? extends Number> wide = type == Float.class || type == Double.class
                ? value.cast(Double.class)
                : builder.sum((SqmExpression<Number>) value, builder.literal(new BigDecimal("0.0")));
        spec.getSelectClause().add(new SqmSelection<>(builder.sum(wide), null, builder));
        spec.getSelectClause().add(new SqmSelection<>(builder.count(value), null, builder));
    }

    private static List<Object> valuesAt(int position, List<@Nullable Object[]> rows) {
        List<Object> values = new ArrayList<>();
        rows.forEach(row -> Optional.ofNullable(row[position]).ifPresent(values::add));
        return values;
    }

    private static @Nullable Object sum(List<Object> values) {
        if (values.isEmpty()) {
            return null;
        } else if (!(values.get(0) instanceof Number first)) {
            throw Unmergeable.because("takes the sum of something that is not a number");
        } else {
            return NumberUtils.convertNumberToTargetClass(
                    areFinite(values) ? total(values) : (Number) floatingTotal(values), first.getClass());
        }
    }

    private static @Nullable Object average(List<Object> sums, List<Object> counts) {
        if (sums.isEmpty()) {
            return null;
        }
        return areFinite(sums)
                ? total(sums).divide(total(counts), MathContext.DECIMAL128).doubleValue()
                : floatingTotal(sums);
    }

    private static boolean areFinite(List<Object> values) {
        return values.stream()
                .noneMatch(value -> (value instanceof Double || value instanceof Float)
                        && !Double.isFinite(((Number) value).doubleValue()));
    }

    /** NaN or an infinity, by the rules that Java and SQL share. */
    private static double floatingTotal(List<Object> values) {
        return values.stream()
                .mapToDouble(value -> ((Number) value).doubleValue())
                .reduce(0, Double::sum);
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

        /** Skips a subquery: its aggregates are over the rows of one outer row, which are on that row's shard. */
        @Override
        public Object visitSubQueryExpression(SqmSubQuery<?> subquery) {
            return subquery;
        }
    }
}
