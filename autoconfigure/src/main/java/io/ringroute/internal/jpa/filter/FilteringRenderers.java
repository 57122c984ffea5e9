package io.ringroute.internal.jpa.filter;

import io.ringroute.internal.jpa.mapping.HibernateFields;
import io.ringroute.internal.key.EntityKeys;
import java.lang.reflect.Proxy;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.hibernate.engine.jdbc.env.spi.JdbcEnvironment;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.sql.ast.SqlAstTranslator;
import org.hibernate.sql.ast.SqlAstTranslatorFactory;
import org.hibernate.sql.ast.tree.MutationStatement;
import org.hibernate.sql.ast.tree.select.SelectStatement;
import org.hibernate.sql.exec.spi.JdbcOperation;
import org.hibernate.sql.exec.spi.JdbcOperationQueryMutation;
import org.hibernate.sql.exec.spi.JdbcSelect;
import org.hibernate.sql.model.ast.TableMutation;
import org.hibernate.sql.model.jdbc.JdbcMutationOperation;
import org.springframework.aop.support.AopUtils;
import org.springframework.util.function.SingletonSupplier;

/**
 * Stands between Hibernate's SQL trees and their text. A bulk statement on an entity that lies in several tables passes
 * no other hook, so every bulk statement is filtered here. The text of each filtered statement is then checked for a
 * table that the filter did not meet. Loads are filtered only where they read a shared entity's collection, and the writes
 * of a flush not at all: {@link LoadGuard} and the event listeners check each entity instead.
 */
final class FilteringRenderers implements SqlAstTranslatorFactory {

    private final SessionFactoryImplementor sessionFactory;
    private final SqlAstTranslatorFactory dialects;
    private final FilterConditions conditions;
    private final EntityKeys entityKeys;

    /** The table aliases that the filter met in each query that is about to be rendered. */
    private final Map<SelectStatement, Set<String>> queries = Collections.synchronizedMap(new WeakHashMap<>());

    private volatile boolean hasCheckedText;

    private FilteringRenderers(SessionFactoryImplementor factory, FilterConditions conditions, EntityKeys entityKeys) {
        sessionFactory = factory;
        dialects = installed(factory);
        this.conditions = conditions;
        this.entityKeys = entityKeys;
    }

    static void install(SessionFactoryImplementor factory, FilterConditions conditions, EntityKeys entityKeys) {
        JdbcEnvironment environment = factory.getJdbcServices().getJdbcEnvironment();
        HibernateFields.translatorFactory(environment)
                .write(environment, new FilteringRenderers(factory, conditions, entityKeys));
    }

    static FilteringRenderers of(SessionFactoryImplementor factory) {
        return (FilteringRenderers) installed(factory);
    }

    private static SqlAstTranslatorFactory installed(SessionFactoryImplementor factory) {
        return factory.getJdbcServices().getJdbcEnvironment().getSqlAstTranslatorFactory();
    }

    boolean hasCheckedText() {
        return hasCheckedText;
    }

    EntityKeys entityKeys() {
        return entityKeys;
    }

    void filterQuery(SelectStatement query) {
        FilterPlacement placement = new FilterPlacement(conditions, sessionFactory, false);
        query.accept(placement);
        queries.put(query, placement.aliases());
    }

    @Override
    public SqlAstTranslator<JdbcSelect> buildSelectTranslator(
            SessionFactoryImplementor factory, SelectStatement statement) {
        Set<String> met = queries.get(statement);
        return checked(placement -> {
            if (met != null) {
                placement.aliases().addAll(met);
            } else if (statement.getCteStatements().isEmpty()) {
                placement.filterLoader(statement);
            } else {
                // On PostgreSQL a bulk statement over several tables is a select from the changes to each.
                statement.accept(placement);
            }
            return dialects.buildSelectTranslator(factory, statement);
        });
    }

    @Override
    public SqlAstTranslator<? extends JdbcOperationQueryMutation> buildMutationTranslator(
            SessionFactoryImplementor factory, MutationStatement statement) {
        return this.<JdbcOperationQueryMutation>checked(
                placement -> dialects.buildMutationTranslator(factory, placement.filtered(statement)));
    }

    @Override
    public <O extends JdbcMutationOperation> SqlAstTranslator<O> buildModelMutationTranslator(
            TableMutation<O> mutation, SessionFactoryImplementor factory) {
        return dialects.buildModelMutationTranslator(mutation, factory);
    }

    /** Filters only when the translator is first used, since Hibernate may ask for it before the tree is complete. */
    @SuppressWarnings("unchecked") // The proxy returns what the real translator does.
    private <T extends JdbcOperation> SqlAstTranslator<T> checked(
            Function<FilterPlacement, SqlAstTranslator<? extends T>> filtering) {
        FilterPlacement placement = new FilterPlacement(conditions, sessionFactory, true);
        Supplier<SqlAstTranslator<? extends T>> real = SingletonSupplier.of(() -> filtering.apply(placement));
        return (SqlAstTranslator<T>) Proxy.newProxyInstance(
                SqlAstTranslator.class.getClassLoader(),
                new Class<?>[] {SqlAstTranslator.class},
                (proxy, method, arguments) -> {
                    Object result = AopUtils.invokeJoinpointUsingReflection(real.get(), method, arguments);
                    if (result instanceof JdbcOperation rendered
                            && placement.checkNoneMissed(rendered.getSqlString())) {
                        hasCheckedText = true;
                    }
                    return result;
                });
    }
}
