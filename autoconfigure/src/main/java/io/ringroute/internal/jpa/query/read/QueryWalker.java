package io.ringroute.internal.jpa.query.read;

import java.util.List;
import org.hibernate.query.sqm.spi.BaseSemanticQueryWalker;
import org.hibernate.query.sqm.tree.expression.SqmAliasedNodeRef;
import org.hibernate.query.sqm.tree.expression.SqmExpression;
import org.hibernate.query.sqm.tree.select.SqmSortSpecification;

/** Hibernate's query walker, changed to skip the leaf nodes that it would throw at. */
public abstract class QueryWalker extends BaseSemanticQueryWalker {

    @Override
    public Object visitSortSpecification(SqmSortSpecification sort) {
        visitUnlessAlias(sort.getSortExpression());
        return sort;
    }

    @Override
    public Object visitGroupByClause(List<SqmExpression<?>> expressions) {
        expressions.forEach(this::visitUnlessAlias);
        return expressions;
    }

    @Override
    public Object visitFullyQualifiedClass(Class<?> type) {
        return type;
    }

    private void visitUnlessAlias(SqmExpression<?> expression) {
        if (!(expression instanceof SqmAliasedNodeRef)) {
            expression.accept(this);
        }
    }
}
