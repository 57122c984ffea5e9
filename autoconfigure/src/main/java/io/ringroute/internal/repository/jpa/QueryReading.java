package io.ringroute.internal.repository.jpa;

import io.ringroute.internal.repository.Condition;
import io.ringroute.internal.routing.Call;
import org.hibernate.query.sqm.internal.SqmQueryImpl;
import org.hibernate.query.sqm.tree.SqmDeleteOrUpdateStatement;
import org.hibernate.query.sqm.tree.SqmStatement;
import org.hibernate.query.sqm.tree.expression.SqmFunction;
import org.hibernate.query.sqm.tree.from.SqmRoot;
import org.hibernate.query.sqm.tree.predicate.SqmWhereClause;
import org.hibernate.query.sqm.tree.select.SqmQuerySpec;
import org.hibernate.query.sqm.tree.select.SqmSelectStatement;
import org.hibernate.query.sqm.tree.update.SqmUpdateStatement;
import org.jspecify.annotations.Nullable;

/**
 * What routing reads from a query.
 *
 * @param obstacle why one shard's rows are not enough to answer for that shard, or null if they are
 */
record QueryReading(
        JpaTable table,
        Condition condition,
        @Nullable SqmStatement<?> statement,
        @Nullable String obstacle) {

    /** @param fallback the table to route by if the query does not name one */
    static QueryReading of(JpaUnit unit, @Nullable SqmQueryImpl<?> query, JpaTable fallback) {
        if (query == null) {
            return new QueryReading(fallback, Condition.NONE, null, "is hand-written SQL");
        }
        SqmStatement<?> statement = query.getSqmStatement();
        SqmRoot<?> root = null;
        SqmWhereClause where = null;
        if (statement instanceof SqmSelectStatement<?> select
                && select.getQueryPart() instanceof SqmQuerySpec<?> spec
                && spec.getRootList().size() == 1) {
            root = spec.getRootList().get(0);
            where = spec.getWhereClause();
        } else if (statement instanceof SqmDeleteOrUpdateStatement<?> change) {
            root = change.getTarget();
            where = change.getWhereClause();
        }
        JpaTable table = root == null ? null : unit.table(root.getJavaType());
        if (root == null || table == null) {
            return new QueryReading(fallback, Condition.NONE, statement, "does not select from exactly one entity");
        }
        String obstacle = Locality.obstacleIn(statement, unit);
        if (obstacle != null) {
            // Even with a key in its conditions it reads other partitions, and so it is not to be sent home either.
            return new QueryReading(fallback, Condition.NONE, statement, obstacle);
        }
        Condition condition = new WhereClause(table, root, query.getParameterBindings())
                .read(where == null ? null : where.getPredicate());
        return new QueryReading(table, condition, statement, null);
    }

    String operation(boolean write) {
        if (write) {
            return statement instanceof SqmDeleteOrUpdateStatement<?> && !(statement instanceof SqmUpdateStatement<?>)
                    ? "delete"
                    : "update";
        }
        return statement instanceof SqmSelectStatement<?> select
                        && select.getQueryPart().getFirstQuerySpec().getSelection() instanceof SqmFunction<?> function
                        && function.getFunctionName().equals("count")
                ? "count"
                : "find";
    }

    Call.Shape shape() {
        return condition.shape(table);
    }
}
