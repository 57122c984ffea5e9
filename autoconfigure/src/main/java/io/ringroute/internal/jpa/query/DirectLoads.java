package io.ringroute.internal.jpa.query;

import io.ringroute.RoutingException;
import io.ringroute.internal.jpa.unit.JpaTable;
import io.ringroute.internal.jpa.unit.JpaUnit;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.scope.Scope;
import jakarta.persistence.FindOption;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import org.hibernate.Hibernate;
import org.hibernate.KeyType;
import org.hibernate.Session;
import org.hibernate.SharedSessionContract;
import org.hibernate.StatelessSession;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.graph.Graph;
import org.hibernate.persister.entity.EntityPersister;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/** Routes and filters the look-ups that Hibernate makes with neither a query nor a load event. */
final class DirectLoads {

    private final JpaUnit unit;
    private final SharedSessionContract routed;

    DirectLoads(JpaUnit unit, SharedSessionContract routed) {
        this.unit = unit;
        this.routed = routed;
    }

    static boolean includes(SharedSessionContract session, Method method, Object[] arguments) {
        return switch (method.getName()) {
            case "find" ->
                arguments[arguments.length - 1] instanceof FindOption[] options
                        && Arrays.asList(options).contains(KeyType.NATURAL);
            case "findMultiple", "byMultipleIds", "byNaturalId", "bySimpleNaturalId", "byMultipleNaturalId" -> true;
            case "get", "getMultiple", "refresh" -> session instanceof StatelessSession;
            default -> false;
        };
    }

    @Nullable
    Object run(Method method, Object[] arguments, SharedSessionContractImplementor real) {
        JpaTable table = unit.table(typeOf(arguments[0]));
        if (table == null || !table.isSpread()) {
            return ReflectionUtils.invokeMethod(method, real, arguments);
        } else if (isSafe(table)) {
            requireNoOthersLoaded(table, method, real);
            return ReflectionUtils.invokeMethod(method, real, arguments);
        } else if (arguments[0] instanceof Class<?> type && hasNoOptions(arguments)) {
            if (routed instanceof Session session && method.getName().equals("findMultiple")) {
                return ((List<?>) arguments[1])
                        .stream().map(id -> session.find(type, id)).toList();
            } else if (method.getName().equals("get")) {
                return routed.createSelectionQuery("from " + type.getName() + " e where id(e) = :id", type)
                        .setParameter("id", arguments[1])
                        .getSingleResultOrNull();
            }
        }
        if (routed instanceof Session
                && table.isPartitioned()
                && unit.calls.route(table, KeyFilter.ANY).isSingle()) {
            // The scope gives the shard, and a neighbour's entity is refused as it is loaded.
            requireNoOthersLoaded(table, method, real);
            return ReflectionUtils.invokeMethod(method, real, arguments);
        }
        throw new RoutingException("Hibernate's " + method.getName() + "(...) can neither find the shard of a "
                + table.dataset().label() + " nor be limited to a scope. Use EntityManager.find or a query.");
    }

    /** Refuses if the session has entities of another scope, since these loads would return them without an event. */
    private void requireNoOthersLoaded(JpaTable table, Method method, SharedSessionContractImplementor session) {
        if (!table.isPartitioned()) {
            return;
        }
        Key scope = unit.calls.tenantKey(table);
        String shard = unit.calls.route(table, KeyFilter.ANY).shard();
        for (Object managed :
                session.getPersistenceContextInternal().getEntitiesByKey().values()) {
            if (table.key().entityType().isInstance(managed)) {
                RecordKey key = table.key().recordKeyOf(managed);
                Route home = unit.calls.router().routeRecord(table.dataset(), key, Scope.ACROSS_TENANTS);
                if (!home.shard().equals(shard)
                        || (scope != null && !scope.text().equals(key.key()))) {
                    throw new RoutingException("Hibernate's " + method.getName() + "(...) could answer with a "
                            + table.dataset().label() + " that this EntityManager loaded in another scope. Call"
                            + " EntityManager.clear() first, or use EntityManager.find or a query.");
                }
            }
        }
    }

    /** Whether the call goes to a single shard and no key's scope limits it, so that Hibernate may run it unchanged. */
    private boolean isSafe(JpaTable table) {
        Scope scope = unit.calls.scope();
        return unit.calls.route(table, KeyFilter.ANY).isSingle() && (scope == null || scope.key() == null);
    }

    private static boolean hasNoOptions(Object[] arguments) {
        return arguments.length == 2
                || (arguments.length == 3 && arguments[2] instanceof FindOption[] options && options.length == 0);
    }

    private @Nullable Class<?> typeOf(Object subject) {
        if (subject instanceof String name) {
            EntityPersister entity = unit.hibernate().getMappingMetamodel().findEntityDescriptor(name);
            return entity == null ? null : entity.getMappedClass();
        }
        return subject instanceof Class<?> type
                ? type
                : subject instanceof Graph<?> graph
                        ? graph.getGraphedType().getJavaType()
                        : Hibernate.getClassLazy(subject);
    }
}
