package io.ringroute.internal.repository.jpa;

import org.hibernate.query.sqm.ComparisonOperator;
import org.hibernate.query.sqm.spi.BaseSemanticQueryWalker;
import org.hibernate.query.sqm.tree.SqmStatement;
import org.hibernate.query.sqm.tree.cte.SqmCteStatement;
import org.hibernate.query.sqm.tree.domain.SqmCorrelation;
import org.hibernate.query.sqm.tree.domain.SqmPath;
import org.hibernate.query.sqm.tree.from.SqmAttributeJoin;
import org.hibernate.query.sqm.tree.from.SqmFrom;
import org.hibernate.query.sqm.tree.from.SqmRoot;
import org.hibernate.query.sqm.tree.predicate.SqmComparisonPredicate;
import org.hibernate.query.sqm.tree.predicate.SqmJunctionPredicate;
import org.hibernate.query.sqm.tree.predicate.SqmPredicate;
import org.hibernate.query.sqm.tree.select.SqmQuerySpec;
import org.hibernate.query.sqm.tree.select.SqmSubQuery;
import org.jspecify.annotations.Nullable;

/** Finds where a query combines rows that may be on different shards. Rows joined by an association are on one. */
final class Locality extends BaseSemanticQueryWalker {

    private final JpaUnit unit;
    private @Nullable String obstacle;

    private Locality(JpaUnit unit) {
        this.unit = unit;
    }

    static @Nullable String obstacleIn(SqmStatement<?> statement, JpaUnit unit) {
        Locality locality = new Locality(unit);
        statement.accept(locality);
        return locality.obstacle;
    }

    @Override
    public Object visitCteStatement(SqmCteStatement<?> statement) {
        obstacle = "has a common table expression";
        return statement;
    }

    @Override
    protected void consumeFromClauseRoot(SqmRoot<?> root) {
        checkJoins(root);
        super.consumeFromClauseRoot(root);
    }

    private void checkJoins(SqmFrom<?, ?> from) {
        from.getSqmJoins().forEach(join -> {
            if (!(join instanceof SqmAttributeJoin<?, ?>) && !(join instanceof SqmCorrelation<?, ?>)) {
                obstacle = "joins by something other than an association";
            }
            checkJoins(join);
        });
    }

    @Override
    public Object visitSubQueryExpression(SqmSubQuery<?> subquery) {
        if (!(subquery.getQueryPart() instanceof SqmQuerySpec<?> spec)
                || !spec.getRootList().stream()
                        .allMatch(root ->
                                root instanceof SqmCorrelation<?, ?> || ties(spec.getRestriction(), root, spec))) {
            obstacle = "has a subquery that no association ties to the outer row";
        }
        return super.visitSubQueryExpression(subquery);
    }

    /** Whether the condition equates an entity of the subquery's root with one from outside the subquery. */
    private boolean ties(@Nullable SqmPredicate condition, SqmRoot<?> root, SqmQuerySpec<?> subquery) {
        if (condition == null || condition.isNegated()) {
            return false;
        } else if (condition instanceof SqmJunctionPredicate junction) {
            return junction.getOperator() == jakarta.persistence.criteria.Predicate.BooleanOperator.AND
                    && junction.getPredicates().stream().anyMatch(each -> ties(each, root, subquery));
        }
        return condition instanceof SqmComparisonPredicate comparison
                && comparison.getSqmOperator() == ComparisonOperator.EQUAL
                && comparison.getLeftHandExpression() instanceof SqmPath<?> left
                && comparison.getRightHandExpression() instanceof SqmPath<?> right
                && unit.table(left.getJavaType()) != null
                && ((left.findRoot().equals(root) && isOuter(right, subquery))
                        || (right.findRoot().equals(root) && isOuter(left, subquery)));
    }

    private static boolean isOuter(SqmPath<?> path, SqmQuerySpec<?> subquery) {
        SqmRoot<?> root = path.findRoot();
        return root instanceof SqmCorrelation<?, ?> || !subquery.getRootList().contains(root);
    }
}
