package io.ringroute.internal.jpa.query.merge;

import io.ringroute.internal.jpa.query.read.Sources;
import jakarta.persistence.metamodel.SingularAttribute;
import org.hibernate.query.sqm.tree.SqmJoinType;
import org.hibernate.query.sqm.tree.domain.SqmEntityValuedSimplePath;
import org.hibernate.query.sqm.tree.domain.SqmPath;
import org.hibernate.query.sqm.tree.from.SqmJoin;
import org.hibernate.query.sqm.tree.predicate.SqmNullnessPredicate;
import org.hibernate.query.sqm.tree.select.SqmQuerySpec;

/**
 * Finds the entities that may be null in a query's rows. Rows with equal entities share a shard, but rows with null do
 * not.
 */
final class OptionalPaths {

    private OptionalPaths() {}

    /** Whether an entity, or its id, may be null in a row of the query. */
    static boolean mayBeNull(Object entityOrId, SqmQuerySpec<?> spec) {
        if (!(entityOrId instanceof SqmPath<?> path) || isRequired(path, spec)) {
            return false;
        } else if (path instanceof SqmJoin<?, ?> join) {
            return join.getSqmJoinType() == SqmJoinType.LEFT;
        } else if (path instanceof SqmEntityValuedSimplePath<?>) {
            // Hibernate reaches an association that is selected through an inner join.
            if (spec.getSelectClause().getSelections().stream()
                    .anyMatch(each -> path.equals(each.getSelectableNode()))) {
                return false;
            } else if (!(path.getReferencedPathSource() instanceof SingularAttribute<?, ?> attribute)
                    || attribute.isOptional()) {
                return true;
            }
        }
        return path.getLhs() != null && mayBeNull(path.getLhs(), spec);
    }

    private static boolean isRequired(SqmPath<?> path, SqmQuerySpec<?> spec) {
        return Sources.conjuncts(spec.getRestriction()).stream()
                .anyMatch(each -> each instanceof SqmNullnessPredicate test
                        && test.isNegated()
                        && path.equals(test.getExpression()));
    }
}
