package io.ringroute.internal.jpa.query;

import io.ringroute.internal.jdbc.routing.Nesting;
import io.ringroute.internal.jdbc.routing.RoutingContext;
import io.ringroute.internal.jpa.event.BulkUnlinks;
import io.ringroute.internal.jpa.event.QueryRouting;
import io.ringroute.internal.jpa.event.SideSessions;
import io.ringroute.internal.jpa.filter.FittedStatements;
import io.ringroute.internal.jpa.mapping.JpaCatalog;
import io.ringroute.internal.jpa.unit.JpaUnit;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.relational.ShardCalls;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.PersistenceException;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import org.hibernate.SharedSessionContract;
import org.hibernate.binder.internal.TenantIdBinder;
import org.hibernate.engine.creation.CommonBuilder;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.query.sqm.internal.AbstractSqmSelectionQuery;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/**
 * Stands in for Hibernate's factory, so that every session hands out queries that find their own shards. Repositories,
 * with their paging and projections, and the application's own JPQL then work unchanged above it.
 */
public final class RoutedSessions implements QueryRouting {

    private static final Set<String> LOOK_UPS = Set.of("find", "get");
    private static final Set<String> DETACHES = Set.of("detach", "evict");
    private static final Set<String> WITH_CALLBACKS = Set.of("find", "persist", "merge", "remove", "flush");

    private final ShardCalls calls;
    private final JpaCatalog catalog;
    private final FittedStatements statements = new FittedStatements();
    private final Map<SessionFactoryImplementor, JpaUnit> units = new ConcurrentHashMap<>();
    private final Map<JpaUnit, ParsedQueries> parsed = new ConcurrentHashMap<>();

    public RoutedSessions(ShardCalls calls, JpaCatalog catalog) {
        this.calls = calls;
        this.catalog = catalog;
    }

    @Override
    public EntityManagerFactory standIn(
            SessionFactoryImplementor factory,
            SideSessions sideSessions,
            BulkUnlinks unlinks,
            List<Class<?>> scopedEntities) {
        JpaUnit unit = new JpaUnit(calls, catalog, factory, sideSessions, unlinks, scopedEntities);
        // With Hibernate's own multi-tenancy no session can be opened without a tenant, so the first session runs the
        // self-test.
        if (factory.getCurrentTenantIdentifierResolver() == null
                && !factory.getSessionFactoryOptions().isMultiTenancyEnabled()
                && !factory.getDefinedFilterNames().contains(TenantIdBinder.FILTER_NAME)) {
            unit.selfTest.require(null);
        }
        units.put(factory, unit);
        return (EntityManagerFactory) opener(unit, factory);
    }

    @Override
    public String fitted(String statement) {
        return statements.fit(statement, calls.scope());
    }

    /** Whether the factory is one of those that were started on the shards, however it is wrapped. */
    public boolean routes(EntityManagerFactory factory) {
        try {
            return units.containsKey(factory.unwrap(SessionFactoryImplementor.class));
        } catch (PersistenceException otherProvider) {
            return false;
        }
    }

    JpaUnit unitOf(EntityManagerFactory factory) {
        JpaUnit unit = units.get(factory.unwrap(SessionFactoryImplementor.class));
        if (unit == null) {
            throw new SetupException(
                    "The persistence unit '" + factory.getName()
                            + "' uses the routed DataSource, but was not started as a bean.",
                    "Return the LocalContainerEntityManagerFactoryBean itself from its @Bean method.");
        }
        return unit;
    }

    /** Wraps a factory or a builder, so that the sessions that it returns or passes to a callback are routed. */
    private Object opener(JpaUnit unit, Object real) {
        return HibernateProxies.of(real, (proxy, method, arguments) -> {
            if (method.getName().equals("unwrap") && arguments[0] == EntityManagerFactory.class) {
                // Spring Data unwraps until it gets no proxy, to find out which provider this is.
                return real;
            } else if (method.getName().endsWith("Session") || method.getName().endsWith("Transaction")) {
                lendRouted(unit, method, arguments);
            }
            Object result = HibernateProxies.forward(proxy, real, method, arguments);
            return result instanceof SharedSessionContractImplementor session
                    ? session(unit, session)
                    : result instanceof CommonBuilder ? opener(unit, result) : result;
        });
    }

    @SuppressWarnings("unchecked") // The callback takes an interface of the session, and the stand-in has them all.
    private void lendRouted(JpaUnit unit, Method method, Object[] arguments) {
        Class<?> type = method.getParameterCount() == 1 ? method.getParameterTypes()[0] : void.class;
        if (type == Consumer.class) {
            Consumer<Object> work = (Consumer<Object>) arguments[0];
            arguments[0] = (Consumer<SharedSessionContractImplementor>) real -> work.accept(session(unit, real));
        } else if (type == Function.class) {
            Function<Object, ?> work = (Function<Object, ?>) arguments[0];
            arguments[0] = (Function<SharedSessionContractImplementor, ?>) real -> work.apply(session(unit, real));
        }
    }

    /** Whether a look-up of this entity is the one that a repository's call was routed for. */
    private static boolean isRepositorys(JpaUnit unit, Object entity) {
        RoutingContext.Entity routed = unit.calls.sql().context().queriedEntity();
        return routed != null
                && entity instanceof Class<?> type
                && routed.type().isAssignableFrom(type);
    }

    /** Stands in for what {@code Session.byId} gives, whose look-ups are always the application's own. */
    @SuppressWarnings("ReferenceEquality") // A setter returns the loader itself.
    private static Object loader(JpaUnit unit, Object real) {
        return HibernateProxies.of(real, (proxy, method, arguments) -> {
            if (method.getName().startsWith("load")) {
                return unit.calls.<@Nullable Object>within(
                        Nesting.APPLICATION_CALL, () -> ReflectionUtils.invokeMethod(method, real, arguments));
            }
            Object result = HibernateProxies.forward(proxy, real, method, arguments);
            return result == real ? proxy : result;
        });
    }

    private Object session(JpaUnit unit, SharedSessionContractImplementor real) {
        unit.selfTest.require(real.getTenantIdentifierValue());
        return HibernateProxies.of(real, (proxy, method, arguments) -> {
            if (DirectLoads.includes(real, method, arguments)) {
                DirectLoads loads = new DirectLoads(unit, (SharedSessionContract) proxy);
                return unit.calls
                        .sql()
                        .<@Nullable Object>withRouteLock(() ->
                                unit.calls.within(Nesting.APPLICATION_CALL, () -> loads.run(method, arguments, real)));
            } else if (LOOK_UPS.contains(method.getName()) && !isRepositorys(unit, arguments[0])) {
                return unit.calls.<@Nullable Object>within(
                        Nesting.APPLICATION_CALL, () -> ReflectionUtils.invokeMethod(method, real, arguments));
            } else if (method.getName().equals("getTransaction")) {
                return Commits.reportingRefusals(real.getTransaction());
            } else if (method.getName().equals("byId")) {
                return loader(unit, Objects.requireNonNull(HibernateProxies.forward(proxy, real, method, arguments)));
            } else if (WITH_CALLBACKS.contains(method.getName())) {
                return unit.calls.<@Nullable Object>within(
                        Nesting.LISTENERS, () -> ReflectionUtils.invokeMethod(method, real, arguments));
            }
            Object result = HibernateProxies.forward(proxy, real, method, arguments);
            if (method.getName().equals("clear")) {
                unit.kept.clear(real);
            } else if (DETACHES.contains(method.getName())) {
                unit.kept.detach(real, arguments[0]);
            }
            return result instanceof AbstractSqmSelectionQuery<?> query
                    ? HibernateProxies.of(
                            query, new RoutedQuery(parsed.computeIfAbsent(unit, ParsedQueries::new), query))
                    : result instanceof CommonBuilder ? opener(unit, result) : result;
        });
    }
}
