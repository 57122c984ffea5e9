package io.ringroute.internal.datajdbc;

import io.ringroute.internal.key.PrivateField;
import io.ringroute.internal.key.SpringField;
import io.ringroute.internal.relational.EntityTable;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.relational.repository.DerivedQuery;
import io.ringroute.internal.relational.repository.RepositoryAdapter;
import io.ringroute.internal.relational.repository.RepositoryModule;
import java.lang.reflect.Method;
import org.aopalliance.intercept.MethodInterceptor;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.data.jdbc.core.JdbcAggregateOperations;
import org.springframework.data.jdbc.repository.aot.AotRepositoryFragmentSupport;
import org.springframework.data.jdbc.repository.query.JdbcQueryMethod;
import org.springframework.data.jdbc.repository.query.Query;
import org.springframework.data.jdbc.repository.support.SimpleJdbcRepository;
import org.springframework.data.projection.SpelAwareProxyProjectionFactory;
import org.springframework.data.relational.repository.Lock;
import org.springframework.data.repository.core.NamedQueries;
import org.springframework.data.repository.core.RepositoryInformation;
import org.springframework.data.repository.core.support.RepositoryFactoryBeanSupport;

/** Adapts the repositories of Spring Data JDBC. */
public final class JdbcRepositories implements RepositoryModule {

    private final PrivateField<JdbcAggregateOperations> operations =
            SpringField.REPOSITORY_TEMPLATE.as(JdbcAggregateOperations.class);
    private final AggregateCatalog catalog;
    private final TemplateListeners listeners;
    private final ShardCalls calls;
    private final SpelAwareProxyProjectionFactory projections = new SpelAwareProxyProjectionFactory();

    public JdbcRepositories(ShardCalls calls, AggregateCatalog catalog, BeanFactory beans) {
        this.catalog = catalog;
        this.listeners = new TemplateListeners(calls);
        this.calls = calls;
        projections.setBeanFactory(beans);
    }

    @Override
    public @Nullable RepositoryAdapter adapt(
            RepositoryFactoryBeanSupport<?, ?, ?> factoryBean,
            RepositoryInformation repository,
            Object target,
            NamedQueries namedQueries) {
        JdbcAggregateOperations template = operations.isIn(target) ? operations.require(target) : null;
        if (template == null || !DataAccessPostProcessor.usesShards(template.getDataAccessStrategy(), calls.sql())) {
            return null;
        }
        String user = "The repository " + repository.getRepositoryInterface().getSimpleName();
        DataAccessPostProcessor.requireRouted(template, user);
        listeners.wrap(template, user);
        AggregateTable table = catalog.table(repository.getDomainType(), template.getDataAccessStrategy());
        return new RepositoryAdapter() {
            @Override
            public EntityTable table() {
                return table;
            }

            @Override
            public Class<?> baseClass() {
                return SimpleJdbcRepository.class;
            }

            @Override
            public Source sourceOf(Method method) {
                return AnnotatedElementUtils.hasAnnotation(method, Query.class)
                                || namedQueries.hasQuery(table.type().getSimpleName() + "." + method.getName())
                        ? Source.SQL
                        : Source.NAME;
            }

            @Override
            public boolean isGenerated(Class<?> fragment) {
                return AotRepositoryFragmentSupport.class.isAssignableFrom(fragment);
            }

            @Override
            public MethodInterceptor substitute(Method method, DerivedQuery query) {
                var context = template.getConverter().getMappingContext();
                var queryMethod = new JdbcQueryMethod(method, repository, projections, namedQueries, context);
                return new DerivedThroughTemplate(
                        template,
                        queryMethod,
                        query.tree(),
                        AnnotatedElementUtils.findMergedAnnotation(method, Lock.class),
                        queryMethod.getResultProcessor().getReturnedType().getDomainType());
            }
        };
    }
}
