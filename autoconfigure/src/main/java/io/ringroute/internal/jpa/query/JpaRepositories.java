package io.ringroute.internal.jpa.query;

import io.ringroute.internal.jpa.unit.JpaUnit;
import io.ringroute.internal.key.PrivateField;
import io.ringroute.internal.key.SpringField;
import io.ringroute.internal.relational.EntityTable;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.relational.repository.DerivedQuery;
import io.ringroute.internal.relational.repository.RepositoryAdapter;
import io.ringroute.internal.relational.repository.RepositoryModule;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.lang.reflect.Method;
import java.util.Objects;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.jspecify.annotations.Nullable;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.data.jpa.repository.Query;
import org.springframework.data.jpa.repository.aot.AotRepositoryFragmentSupport;
import org.springframework.data.jpa.repository.query.Procedure;
import org.springframework.data.jpa.repository.support.JpaRepositoryImplementation;
import org.springframework.data.jpa.repository.support.SimpleJpaRepository;
import org.springframework.data.repository.core.NamedQueries;
import org.springframework.data.repository.core.RepositoryInformation;
import org.springframework.data.repository.core.support.RepositoryFactoryBeanSupport;
import org.springframework.orm.jpa.EntityManagerFactoryInfo;

/** Adapts the repositories of Spring Data JPA. */
public final class JpaRepositories implements RepositoryModule {

    private final PrivateField<EntityManager> entityManager =
            SpringField.REPOSITORY_ENTITY_MANAGER.as(EntityManager.class);
    private final ShardCalls calls;
    private final RoutedSessions sessions;

    public JpaRepositories(ShardCalls calls, RoutedSessions sessions) {
        this.calls = calls;
        this.sessions = sessions;
    }

    @Override
    public @Nullable RepositoryAdapter adapt(
            RepositoryFactoryBeanSupport<?, ?, ?> factoryBean,
            RepositoryInformation repository,
            Object target,
            NamedQueries namedQueries) {
        if (!(target instanceof JpaRepositoryImplementation<?, ?>) || !entityManager.isIn(factoryBean)) {
            return null;
        }
        EntityManagerFactory factory = entityManager.require(factoryBean).getEntityManagerFactory();
        // Spring's own proxy tells its data source without waiting for Hibernate to start.
        boolean routed = factory instanceof EntityManagerFactoryInfo info
                ? calls.sql().manages(info.getDataSource())
                : sessions.routes(factory);
        return !routed ? null : new Adapter(() -> sessions.unitOf(factory), repository.getDomainType(), namedQueries);
    }

    /** @param unit is not asked before the first call, since Hibernate may be starting in the background */
    private record Adapter(Supplier<JpaUnit> unit, Class<?> type, NamedQueries namedQueries)
            implements RepositoryAdapter {

        @Override
        public EntityTable table() {
            return Objects.requireNonNull(unit.get().table(type));
        }

        @Override
        public Class<?> baseClass() {
            return SimpleJpaRepository.class;
        }

        @Override
        public Source sourceOf(Method method) {
            Query query = AnnotatedElementUtils.findMergedAnnotation(method, Query.class);
            if ((query != null && query.nativeQuery())
                    || AnnotatedElementUtils.hasAnnotation(method, Procedure.class)) {
                return Source.SQL;
            }
            if (query != null && !query.value().isEmpty()) {
                return Source.QUERY_LANGUAGE;
            }
            String name = query != null && !query.name().isEmpty()
                    ? query.name()
                    : type.getSimpleName() + "." + method.getName();
            var mapped = unit.get().hibernate().getQueryEngine().getNamedObjectRepository();
            if (namedQueries.hasQuery(name) || mapped.getSqmQueryMemento(name) != null) {
                return Source.QUERY_LANGUAGE;
            }
            return mapped.getNativeQueryMemento(name) != null ? Source.SQL : Source.NAME;
        }

        @Override
        public boolean isGenerated(Class<?> fragment) {
            return AotRepositoryFragmentSupport.class.isAssignableFrom(fragment);
        }

        @Override
        public @Nullable MethodInterceptor substitute(Method method, DerivedQuery query) {
            return null;
        }
    }
}
