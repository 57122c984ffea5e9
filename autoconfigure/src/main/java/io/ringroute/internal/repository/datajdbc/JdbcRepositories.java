package io.ringroute.internal.repository.datajdbc;

import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.repository.DerivedQuery;
import io.ringroute.internal.repository.EntityTable;
import io.ringroute.internal.repository.RepositoryAdapter;
import io.ringroute.internal.repository.RepositoryModule;
import io.ringroute.internal.repository.ShardCalls;
import java.lang.reflect.Method;
import org.aopalliance.intercept.MethodInterceptor;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.data.jdbc.core.JdbcAggregateOperations;
import org.springframework.data.jdbc.core.JdbcAggregateTemplate;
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

    private final ShardCalls calls;
    private final SpelAwareProxyProjectionFactory projections = new SpelAwareProxyProjectionFactory();

    public JdbcRepositories(ShardCalls calls, BeanFactory beans) {
        this.calls = calls;
        projections.setBeanFactory(beans);
    }

    @Override
    public @Nullable RepositoryAdapter adapt(
            RepositoryFactoryBeanSupport<?, ?, ?> factoryBean,
            RepositoryInformation repository,
            Object target,
            NamedQueries namedQueries) {
        if (!(target instanceof SimpleJdbcRepository<?, ?>)
                || !(new DirectFieldAccessor(target).getPropertyValue("entityOperations")
                        instanceof JdbcAggregateOperations template)
                || !DataAccessPostProcessor.usesShards(template.getDataAccessStrategy(), calls.sql())) {
            return null;
        }
        if (!(template.getDataAccessStrategy() instanceof RoutedDataAccess access)) {
            throw new SetupException(
                    repository.getRepositoryInterface().getSimpleName()
                            + " uses a DataAccessStrategy that is no bean, so it cannot be routed.",
                    "Declare the strategy as a bean, and give that to the JdbcAggregateTemplate.");
        }
        if (template instanceof JdbcAggregateTemplate standard) {
            TemplateListeners.setApart(standard, calls);
        }
        AggregateTable table = access.table(repository.getDomainType());
        return new RepositoryAdapter() {
            @Override
            public EntityTable table() {
                return table;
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
                return new DerivedThroughTemplate(
                        template,
                        new JdbcQueryMethod(method, repository, projections, namedQueries, context),
                        query.tree(),
                        AnnotatedElementUtils.findMergedAnnotation(method, Lock.class));
            }
        };
    }
}
