package io.ringroute.internal.repository.jpa;

import io.ringroute.internal.jpa.JpaCatalog;
import io.ringroute.internal.repository.DerivedQuery;
import io.ringroute.internal.repository.EntityTable;
import io.ringroute.internal.repository.Invocations;
import io.ringroute.internal.repository.RepositoryAdapter;
import io.ringroute.internal.repository.RepositoryModule;
import io.ringroute.internal.repository.ShardCalls;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.data.jpa.repository.Query;
import org.springframework.data.jpa.repository.aot.AotRepositoryFragmentSupport;
import org.springframework.data.jpa.repository.query.Procedure;
import org.springframework.data.jpa.repository.support.JpaRepositoryFactoryBean;
import org.springframework.data.repository.core.NamedQueries;
import org.springframework.data.repository.core.RepositoryInformation;
import org.springframework.data.repository.core.support.RepositoryFactoryBeanSupport;
import org.springframework.orm.jpa.EntityManagerFactoryInfo;

/** Adapts the repositories of Spring Data JPA. */
public final class JpaRepositories implements RepositoryModule {

    private final ShardCalls calls;
    private final JpaCatalog catalog;
    private final Map<EntityManagerFactory, JpaUnit> units = new ConcurrentHashMap<>();

    public JpaRepositories(ShardCalls calls, JpaCatalog catalog) {
        this.calls = calls;
        this.catalog = catalog;
    }

    @Override
    public @Nullable RepositoryAdapter adapt(
            RepositoryFactoryBeanSupport<?, ?, ?> factoryBean,
            RepositoryInformation repository,
            Object target,
            NamedQueries namedQueries) {
        if (!(factoryBean instanceof JpaRepositoryFactoryBean<?, ?, ?>)
                || !(new DirectFieldAccessor(factoryBean).getPropertyValue("entityManager")
                        instanceof EntityManager shared)
                || !(shared.getEntityManagerFactory() instanceof EntityManagerFactoryInfo info)
                || !calls.sql().manages(info.getDataSource())) {
            return null;
        }
        JpaUnit unit =
                units.computeIfAbsent(shared.getEntityManagerFactory(), each -> new JpaUnit(calls, catalog, each));
        return new Adapter(
                unit,
                repository.getDomainType(),
                namedQueries,
                new RoutingEntityManager(unit, repository.getDomainType()));
    }

    private record Adapter(JpaUnit unit, Class<?> type, NamedQueries namedQueries, MethodInterceptor routingQueries)
            implements RepositoryAdapter {

        @Override
        public EntityTable table() {
            return Objects.requireNonNull(unit.table(type));
        }

        @Override
        public Source sourceOf(Method method) {
            Query query = AnnotatedElementUtils.findMergedAnnotation(method, Query.class);
            if ((query != null && query.nativeQuery())
                    || AnnotatedElementUtils.hasAnnotation(method, Procedure.class)) {
                return Source.SQL;
            }
            String name = type.getSimpleName() + "." + method.getName();
            boolean named = namedQueries.hasQuery(name)
                    || unit.hibernate()
                                    .getQueryEngine()
                                    .getNamedObjectRepository()
                                    .getSqmQueryMemento(name)
                            != null
                    || unit.hibernate()
                                    .getQueryEngine()
                                    .getNamedObjectRepository()
                                    .getNativeQueryMemento(name)
                            != null;
            return named || (query != null && !(query.value() + query.name()).isEmpty())
                    ? Source.QUERY_LANGUAGE
                    : Source.NAME;
        }

        @Override
        public boolean isGenerated(Class<?> fragment) {
            return AotRepositoryFragmentSupport.class.isAssignableFrom(fragment);
        }

        @Override
        public @Nullable Object proceedRoutingQueries(MethodInvocation invocation) {
            return Invocations.proceedInto(invocation, routingQueries);
        }

        @Override
        public @Nullable MethodInterceptor substitute(Method method, DerivedQuery query) {
            return null;
        }
    }
}
