package io.ringroute.internal.jpa.query.read;

import io.ringroute.internal.jpa.unit.JpaTable;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.relational.Condition;
import io.ringroute.internal.relational.KeyConditions;
import jakarta.persistence.criteria.Predicate.BooleanOperator;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.hibernate.query.sqm.ComparisonOperator;
import org.hibernate.query.sqm.internal.AbstractSqmSelectionQuery;
import org.hibernate.query.sqm.tree.domain.SqmBasicValuedSimplePath;
import org.hibernate.query.sqm.tree.domain.SqmCorrelation;
import org.hibernate.query.sqm.tree.domain.SqmPath;
import org.hibernate.query.sqm.tree.expression.SqmExpression;
import org.hibernate.query.sqm.tree.from.SqmCrossJoin;
import org.hibernate.query.sqm.tree.from.SqmEntityJoin;
import org.hibernate.query.sqm.tree.predicate.SqmBetweenPredicate;
import org.hibernate.query.sqm.tree.predicate.SqmComparisonPredicate;
import org.hibernate.query.sqm.tree.predicate.SqmGroupedPredicate;
import org.hibernate.query.sqm.tree.predicate.SqmInListPredicate;
import org.hibernate.query.sqm.tree.predicate.SqmJunctionPredicate;
import org.hibernate.query.sqm.tree.predicate.SqmPredicate;
import org.jspecify.annotations.Nullable;

/** Reads the key from the conditions of JPQL, a specification or an example. */
public final class WhereClause {

    private final JpaTable table;
    private final SqmPath<?> root;
    private final AbstractSqmSelectionQuery<?> query;

    WhereClause(JpaTable table, SqmPath<?> root, AbstractSqmSelectionQuery<?> query) {
        this.table = table;
        this.root = root;
        this.query = query;
    }

    Condition read(@Nullable SqmPredicate predicate) {
        if (predicate == null) {
            return Condition.NONE;
        } else if (predicate.isNegated()) {
            return mentions(predicate);
        } else if (predicate instanceof SqmGroupedPredicate group) {
            return read(group.getSubPredicate());
        } else if (predicate instanceof SqmJunctionPredicate junction) {
            boolean all = junction.getOperator() == BooleanOperator.AND;
            return junction.getPredicates().stream()
                    .map(this::read)
                    .reduce(all ? Condition::and : Condition::or)
                    .orElse(Condition.NONE);
        } else if (predicate instanceof SqmComparisonPredicate comparison) {
            SqmExpression<?> left = comparison.getLeftHandExpression();
            SqmExpression<?> right = comparison.getRightHandExpression();
            Condition condition = compare(left, comparison.getSqmOperator(), right);
            condition = condition != null
                    ? condition
                    : compare(right, comparison.getSqmOperator().invert(), left);
            return condition != null ? condition : mentions(predicate);
        } else if (predicate instanceof SqmInListPredicate<?> in && pathOf(in.getTestExpression()) != null) {
            List<@Nullable Object> values = new ArrayList<>();
            for (SqmExpression<?> item : in.getListExpressions()) {
                Object value = GivenValues.of(item, query);
                values.addAll(value instanceof Collection<?> many ? many : Collections.singleton(value));
            }
            return on(in.getTestExpression(), false, key -> key.in(values));
        } else if (predicate instanceof SqmBetweenPredicate range && pathOf(range.getExpression()) != null) {
            return on(
                    range.getExpression(),
                    false,
                    key -> key.between(
                            GivenValues.of(range.getLowerBound(), query),
                            GivenValues.of(range.getUpperBound(), query),
                            true));
        }
        return mentions(predicate);
    }

    private @Nullable Condition compare(
            SqmExpression<?> property, ComparisonOperator operator, SqmExpression<?> other) {
        if (pathOf(property) == null || other instanceof SqmPath<?>) {
            return null;
        }
        Object value = GivenValues.of(other, query);
        return on(property, operator == ComparisonOperator.EQUAL, key -> switch (operator) {
                    case EQUAL -> key.equalTo(value);
                    case GREATER_THAN, GREATER_THAN_OR_EQUAL -> key.between(value, null, true);
                    case LESS_THAN, LESS_THAN_OR_EQUAL ->
                        key.between(null, value, operator != ComparisonOperator.LESS_THAN);
                    default -> KeyFilter.ANY;
                })
                .withValue(value);
    }

    private Condition on(SqmExpression<?> property, boolean fixed, Function<KeyConditions, KeyFilter> filter) {
        String path = Objects.requireNonNull(pathOf(property));
        // The root itself stands for its id, and is compared with an entity that may be a stale copy.
        return path.isEmpty()
                ? Condition.NONE
                : Condition.on(path, filter.apply(new KeyConditions(table, path)), fixed);
    }

    private Condition mentions(SqmPredicate predicate) {
        Set<String> named = new HashSet<>();
        predicate.accept(new QueryWalker() {
            @Override
            public Object visitBasicValuedPath(SqmBasicValuedSimplePath<?> path) {
                Optional.ofNullable(pathOf(path)).ifPresent(named::add);
                return path;
            }
        });
        return new Condition(KeyFilter.ANY, Set.of(), named);
    }

    /** Which of the key's slots the expression is in the root's rows, or -1. */
    public static int slotOf(JpaTable table, SqmPath<?> root, SqmExpression<?> expression) {
        String path = pathOf(root, expression);
        return table.slots().stream()
                .map(slot -> slot.path().equals(path) || slot.attribute().equals(path))
                .toList()
                .indexOf(true);
    }

    private @Nullable String pathOf(SqmExpression<?> expression) {
        return pathOf(root, expression);
    }

    /** The property's path from the root, or null if the expression is none. */
    @SuppressWarnings("ReferenceEquality") // Two roots of one entity are equal, but stand for different rows.
    private static @Nullable String pathOf(SqmPath<?> root, SqmExpression<?> expression) {
        Deque<String> names = new ArrayDeque<>();
        for (SqmPath<?> path = expression instanceof SqmPath<?> start ? start : null;
                path != null;
                path = path.getLhs()) {
            if (path == root
                    || (path instanceof SqmCorrelation<?, ?> correlation && correlation.getWrappedPath() == root)) {
                return String.join(".", names);
            } else if (path instanceof SqmEntityJoin<?, ?> || path instanceof SqmCrossJoin<?>) {
                return null;
            }
            names.addFirst(path.getReferencedPathSource().getPathName());
        }
        return null;
    }
}
