package io.ringroute.internal.jpa.filter;

import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.spi.NavigablePath;
import org.hibernate.sql.ast.SqlAstJoinType;
import org.hibernate.sql.ast.tree.Statement;
import org.hibernate.sql.ast.tree.expression.QueryLiteral;
import org.hibernate.sql.ast.tree.from.QueryPartTableGroup;
import org.hibernate.sql.ast.tree.from.TableGroup;
import org.hibernate.sql.ast.tree.from.TableGroupJoin;
import org.hibernate.sql.ast.tree.select.QuerySpec;
import org.hibernate.sql.ast.tree.select.SelectStatement;
import org.hibernate.sql.results.internal.SqlSelectionImpl;

/**
 * Keeps the tenant filter in the subqueries whose where clause Hibernate drops. On a database without {@code lateral},
 * such as MariaDB or H2, Hibernate joins a lateral subquery with no where clause, and then keeps the rows whose values
 * the whole subquery gives too. A neighbour's row with equal values would pass. Hibernate may write a common table
 * expression in the same way. So there the conditions go into the from clause, as a last join to a table of one row.
 */
final class LateralEmulation {

    private final SessionFactoryImplementor factory;
    private final Set<QuerySpec> stripped = Collections.newSetFromMap(new IdentityHashMap<>());

    LateralEmulation(SessionFactoryImplementor factory) {
        this.factory = factory;
    }

    /** Notes a lateral subquery, or the definition of a common table expression that is not recursive. */
    void mayApplyTo(Statement subquery) {
        if (subquery instanceof SelectStatement select
                && !factory.getJdbcServices().getDialect().supportsLateral()) {
            select.getQueryPart().visitQuerySpecs(stripped::add);
        }
    }

    boolean mayDropWhereOf(QuerySpec query) {
        return stripped.contains(query);
    }

    /** Appends {@code join (select 1) on filters} to the root's joins. */
    void requireInFromClause(TableGroup root, List<TableFilter> filters) {
        QuerySpec oneRow = new QuerySpec(false);
        oneRow.getSelectClause()
                .addSqlSelection(new SqlSelectionImpl(
                        new QueryLiteral<>(1, factory.getTypeConfiguration().getBasicTypeForJavaType(Integer.class))));
        String alias = root.getPrimaryTableReference().getIdentificationVariable() + "_scope";
        NavigablePath path = new NavigablePath(alias);
        TableGroupJoin join = new TableGroupJoin(
                path,
                SqlAstJoinType.INNER,
                new QueryPartTableGroup(
                        path, null, new SelectStatement(oneRow), alias, List.of("c0"), false, true, factory));
        filters.forEach(filter -> join.applyPredicate(filter.predicate()));
        root.addTableGroupJoin(join);
    }
}
