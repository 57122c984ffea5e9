package io.ringroute.internal.jpa.query.read;

import io.ringroute.internal.jpa.unit.JpaTable;
import io.ringroute.internal.jpa.unit.JpaUnit;
import io.ringroute.internal.key.KeyProperty;
import jakarta.persistence.criteria.Predicate.BooleanOperator;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.hibernate.query.sqm.ComparisonOperator;
import org.hibernate.query.sqm.tree.SqmDeleteOrUpdateStatement;
import org.hibernate.query.sqm.tree.SqmDmlStatement;
import org.hibernate.query.sqm.tree.SqmJoinType;
import org.hibernate.query.sqm.tree.SqmStatement;
import org.hibernate.query.sqm.tree.cte.SqmCteStatement;
import org.hibernate.query.sqm.tree.domain.SqmCorrelatedRootJoin;
import org.hibernate.query.sqm.tree.domain.SqmCorrelation;
import org.hibernate.query.sqm.tree.domain.SqmCteRoot;
import org.hibernate.query.sqm.tree.domain.SqmDerivedRoot;
import org.hibernate.query.sqm.tree.domain.SqmFunctionRoot;
import org.hibernate.query.sqm.tree.domain.SqmPath;
import org.hibernate.query.sqm.tree.expression.SqmExpression;
import org.hibernate.query.sqm.tree.from.SqmAttributeJoin;
import org.hibernate.query.sqm.tree.from.SqmCrossJoin;
import org.hibernate.query.sqm.tree.from.SqmEntityJoin;
import org.hibernate.query.sqm.tree.from.SqmFrom;
import org.hibernate.query.sqm.tree.from.SqmJoin;
import org.hibernate.query.sqm.tree.from.SqmRoot;
import org.hibernate.query.sqm.tree.predicate.SqmComparisonPredicate;
import org.hibernate.query.sqm.tree.predicate.SqmGroupedPredicate;
import org.hibernate.query.sqm.tree.predicate.SqmJunctionPredicate;
import org.hibernate.query.sqm.tree.predicate.SqmPredicate;
import org.hibernate.query.sqm.tree.select.SqmQuerySpec;
import org.jspecify.annotations.Nullable;

/**
 * Finds where a query takes its rows from. Rows that an association, an id or a whole key ties together are on one shard,
 * so only the sources that nothing ties to an earlier one decide where the query must run.
 */
public final class Sources extends QueryWalker {

    /** An entity that the query reads, and the conditions that hold for each of its rows that matters to the answer. */
    public record Source(JpaTable table, SqmFrom<?, ?> from, List<SqmPredicate> conditions) {}

    private final JpaUnit unit;

    private final List<Source> free = new ArrayList<>();
    private final Set<SqmPath<?>> spread = Collections.newSetFromMap(new IdentityHashMap<>(4));
    private List<SqmPredicate> where = List.of();
    private @Nullable String obstacle;
    private boolean unknown;

    public Sources(JpaUnit unit, SqmStatement<?> statement) {
        this.unit = unit;

        if (statement instanceof SqmDeleteOrUpdateStatement<?> change) {
            where = conjuncts(
                    change.getWhereClause() == null
                            ? null
                            : change.getWhereClause().getPredicate());
            consumeFromClauseRoot(change.getTarget());
        } else if (statement instanceof SqmDmlStatement<?> insert) {
            add(insert.getTarget(), List.of());
        }
        try {
            statement.accept(this);
        } catch (UnsupportedOperationException unwalkable) {
            unknown = true;
        }
    }

    /** The sources that nothing ties to an earlier one, in the order of the query. */
    public List<Source> free() {
        return free;
    }

    /** Why the shards' answers could not be put together even if there is one source, or null. */
    @Nullable
    String obstacle() {
        return obstacle;
    }

    /** Whether some source could not be read, or is no single entity class, such as a mapped superclass. */
    public boolean hasUnknown() {
        return unknown;
    }

    /** The conditions that must all hold. */
    public static List<SqmPredicate> conjuncts(@Nullable SqmPredicate condition) {
        if (condition == null) {
            return List.of();
        } else if (condition instanceof SqmGroupedPredicate group && !group.isNegated()) {
            return conjuncts(group.getSubPredicate());
        } else if (condition instanceof SqmJunctionPredicate junction
                && !junction.isNegated()
                && junction.getOperator() == BooleanOperator.AND) {
            return junction.getPredicates().stream()
                    .flatMap(each -> conjuncts(each).stream())
                    .toList();
        }
        return List.of(condition);
    }

    /** The two sides of each equation, both ways round. */
    static List<List<SqmExpression<?>>> equations(List<SqmPredicate> conditions) {
        List<List<SqmExpression<?>>> pairs = new ArrayList<>();
        for (SqmPredicate condition : conditions) {
            if (condition instanceof SqmComparisonPredicate comparison
                    && !comparison.isNegated()
                    && comparison.getSqmOperator() == ComparisonOperator.EQUAL) {
                pairs.add(List.of(comparison.getLeftHandExpression(), comparison.getRightHandExpression()));
                pairs.add(List.of(comparison.getRightHandExpression(), comparison.getLeftHandExpression()));
            }
        }
        return pairs;
    }

    /** The root or unassociated join that a path starts from, or null if the expression is no path. */
    static @Nullable SqmPath<?> originOf(SqmExpression<?> expression) {
        SqmPath<?> path = expression instanceof SqmPath<?> start ? start : null;
        while (path != null) {
            SqmPath<?> next = path instanceof SqmCorrelation<?, ?> correlation
                    ? correlation.getWrappedPath()
                    : path instanceof SqmEntityJoin<?, ?> || path instanceof SqmCrossJoin<?> ? null : path.getLhs();
            if (next == null) {
                break;
            }
            path = next;
        }
        return path;
    }

    @Override
    public Object visitQuerySpec(SqmQuerySpec<?> spec) {
        List<SqmPredicate> outer = where;
        where = conjuncts(spec.getRestriction());
        super.visitQuerySpec(spec);
        where = outer;
        return spec;
    }

    @Override
    public Object visitCteStatement(SqmCteStatement<?> statement) {
        obstacle = "has a common table expression";
        return super.visitCteStatement(statement);
    }

    @Override
    protected void consumeFromClauseRoot(SqmRoot<?> root) {
        if (root instanceof SqmDerivedRoot<?> || root instanceof SqmCteRoot<?> || root instanceof SqmFunctionRoot<?>) {
            obstacle = "selects from something other than an entity";
        } else if (!(root instanceof SqmCorrelation<?, ?>) && !(root instanceof SqmCorrelatedRootJoin<?>)) {
            add(root, where);
        }
        super.consumeFromClauseRoot(root);
    }

    @Override
    protected void consumeExplicitJoin(SqmJoin<?, ?> join, boolean transitive) {
        boolean keepsUnmatched =
                join.getSqmJoinType() == SqmJoinType.RIGHT || join.getSqmJoinType() == SqmJoinType.FULL;
        if (keepsUnmatched) {
            obstacle = "has a right or full join";
        }
        if (join instanceof SqmCorrelation<?, ?>) {
            consumeExplicitJoins(join);
            return;
        } else if (join instanceof SqmEntityJoin<?, ?> || join instanceof SqmCrossJoin<?>) {
            List<SqmPredicate> on =
                    keepsUnmatched || join instanceof SqmCrossJoin<?> ? List.of() : conjuncts(join.getJoinPredicate());
            add(join, Stream.concat(on.stream(), where.stream()).toList());
        } else if (join instanceof SqmAttributeJoin<?, ?> && keepsUnmatched && unit.spreadTable(join) != null) {
            free.add(new Source(Objects.requireNonNull(unit.spreadTable(join)), join, where));
        }
        super.consumeExplicitJoin(join, transitive);
    }

    private void add(SqmFrom<?, ?> from, List<SqmPredicate> conditions) {
        JpaTable table = unit.table(from.getJavaType());
        if (table == null) {
            unknown = true;
            return;
        } else if (spread.isEmpty() || !table.isSpread() || !isTied(table, from, conditions)) {
            free.add(new Source(table, from, conditions));
        }
        if (table.isSpread()) {
            spread.add(from);
        }
    }

    @SuppressWarnings("ReferenceEquality") // Two roots of one entity are equal, but stand for different rows.
    private boolean isTied(JpaTable table, SqmFrom<?, ?> from, List<SqmPredicate> conditions) {
        IdentityHashMap<SqmPath<?>, Set<Integer>> equalSlots = new IdentityHashMap<>();
        for (List<SqmExpression<?>> sides : equations(conditions)) {
            SqmPath<?> earlier = originOf(sides.get(1));
            if (originOf(sides.get(0)) != from || earlier == null || !spread.contains(earlier)) {
                continue;
            }
            JpaTable own = unit.identified(sides.get(0));
            JpaTable other = unit.identified(sides.get(1));
            if (own != null
                    && other != null
                    && own.dataset().name().equals(other.dataset().name())) {
                return true;
            }
            JpaTable earlierTable = Objects.requireNonNull(unit.spreadTable(earlier));
            int slot = WhereClause.slotOf(table, from, sides.get(0));
            if (slot >= 0
                    && isPlacedAlike(table, earlierTable)
                    && slot == WhereClause.slotOf(earlierTable, earlier, sides.get(1))) {
                equalSlots.computeIfAbsent(earlier, each -> new HashSet<>()).add(slot);
            }
        }
        return equalSlots.values().stream()
                .anyMatch(slots -> slots.size() == table.slots().size());
    }

    private static boolean isPlacedAlike(JpaTable one, JpaTable other) {
        return other.isPartitioned()
                && one.key().parts().size() == other.key().parts().size()
                && one.slots().stream()
                        .map(KeyProperty::type)
                        .toList()
                        .equals(other.slots().stream().map(KeyProperty::type).toList());
    }
}
