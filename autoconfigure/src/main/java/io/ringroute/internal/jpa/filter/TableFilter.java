package io.ringroute.internal.jpa.filter;

import java.util.ArrayList;
import java.util.List;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.metamodel.mapping.JdbcMapping;
import org.hibernate.metamodel.mapping.JdbcMappingContainer;
import org.hibernate.sql.ast.SqlAstTranslator;
import org.hibernate.sql.ast.spi.AbstractSqlAstTranslator;
import org.hibernate.sql.ast.spi.SqlAppender;
import org.hibernate.sql.ast.tree.expression.ColumnReference;
import org.hibernate.sql.ast.tree.expression.FunctionExpression;
import org.hibernate.sql.ast.tree.expression.SelfRenderingExpression;
import org.hibernate.sql.ast.tree.predicate.GroupedPredicate;
import org.hibernate.sql.ast.tree.predicate.Junction;
import org.hibernate.sql.ast.tree.predicate.Predicate;
import org.hibernate.sql.ast.tree.predicate.SelfRenderingPredicate;
import org.hibernate.sql.exec.spi.JdbcParameterBinder;
import org.jspecify.annotations.Nullable;

/**
 * A table's condition for one use of the table, as a node of Hibernate's SQL tree. It poses as a function of its columns,
 * so that Hibernate sees which table it names when it decides where to put parentheses.
 *
 * @param mayBeAbsent whether it also passes a row that an outer join made without this table
 */
record TableFilter(TenantFilter scope, TableCondition condition, String alias, boolean mayBeAbsent)
        implements SelfRenderingExpression, FunctionExpression {

    TableFilter orAbsent() {
        return new TableFilter(scope, condition, alias, true);
    }

    boolean comparesKey() {
        return condition.comparesKey();
    }

    /** Whether this is a subclass's or a secondary table of the other, whose condition is then the cheaper one. */
    boolean isExtensionOf(TableFilter other) {
        return other.condition.equals(condition.extended());
    }

    Predicate predicate() {
        return new SelfRenderingPredicate(this);
    }

    /** Whether the clause already requires this. */
    boolean isIn(@Nullable Predicate clause) {
        if (clause instanceof Junction all && all.getNature() == Junction.Nature.CONJUNCTION) {
            return all.getPredicates().stream().anyMatch(this::isIn);
        }
        return clause instanceof GroupedPredicate group
                ? isIn(group.getSubPredicate())
                : clause instanceof SelfRenderingPredicate own && equals(own.getSelfRenderingExpression());
    }

    @Override
    public void renderToSql(SqlAppender sql, SqlAstTranslator<?> translator, SessionFactoryImplementor factory) {
        if (mayBeAbsent) {
            sql.append("( ");
            column(condition.required()).accept(translator);
            sql.append(" is null or ");
        }
        condition.read(
                sql::append,
                name -> column(name).accept(translator),
                name -> renderParameter(scope.parameter(name), sql, translator, factory));
        if (mayBeAbsent) {
            sql.append(" )");
        }
    }

    /**
     * Adds a plain JDBC parameter. Some dialects inline the value of a Hibernate parameter into SQL text that every
     * tenant shares.
     */
    @SuppressWarnings("unchecked") // Hibernate's binder is a raw type.
    private static void renderParameter(
            TenantFilter.Parameter parameter,
            SqlAppender sql,
            SqlAstTranslator<?> translator,
            SessionFactoryImplementor factory) {
        JdbcMapping type = parameter.type().apply(factory);
        List<JdbcParameterBinder> binders = ((AbstractSqlAstTranslator<?>) translator).getParameterBinders();
        binders.add((statement, position, bindings, execution) -> type.getJdbcValueBinder()
                .bind(
                        statement,
                        type.convertToRelationalValue(parameter.value().get()),
                        position,
                        execution.getSession()));
        String marker =
                factory.getJdbcServices().getParameterMarkerStrategy().createMarker(binders.size(), type.getJdbcType());
        type.getJdbcType()
                .appendWriteExpression(
                        marker, null, sql, factory.getJdbcServices().getDialect());
    }

    @Override
    public List<ColumnReference> getArguments() {
        List<ColumnReference> columns = new ArrayList<>(List.of(column(condition.required())));
        condition.read(text -> {}, name -> columns.add(column(name)), name -> {});
        return columns;
    }

    private ColumnReference column(String name) {
        return new ColumnReference(alias, name, false, null, null);
    }

    @Override
    public String getFunctionName() {
        return "tenant_filter";
    }

    @Override
    public @Nullable JdbcMappingContainer getExpressionType() {
        return null;
    }
}
