package io.ringroute.internal.jpa.filter;

import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jpa.mapping.JpaCatalog;
import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.EntityKeys;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyProperty;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.metamodel.mapping.BasicValuedModelPart;
import org.hibernate.metamodel.mapping.JdbcMapping;
import org.hibernate.metamodel.mapping.ModelPart;
import org.hibernate.metamodel.mapping.ModelPartContainer;
import org.hibernate.persister.entity.EntityPersister;
import org.jspecify.annotations.Nullable;

/**
 * The tenant filter of one persistence unit. Its condition is "there is no scope, or the key is the scope's", and its
 * parameters read the scope when a statement is bound. So one cached plan serves every tenant, and the scope may change
 * at any point in a session.
 */
public final class TenantFilter {

    /** A parameter of a condition: its type, and its value in the present scope. */
    record Parameter(Function<SessionFactoryImplementor, JdbcMapping> type, Supplier<@Nullable Object> value) {}

    private final Router router;
    private final Scopes scopes;
    private final JpaCatalog catalog;
    private final SqlRouter sql;
    private final Map<String, Parameter> parameters = new ConcurrentHashMap<>();

    TenantFilter(Router router, Scopes scopes, JpaCatalog catalog, SqlRouter sql) {
        this.router = router;
        this.scopes = scopes;
        this.catalog = catalog;
        this.sql = sql;
    }

    EntityKeys entityKeys() {
        return catalog.entityKeys();
    }

    /** The key that the entity is limited to now, or null. Refuses as {@link Router#tenantKey} does. */
    @Nullable
    Key tenantKey(Class<?> entity) {
        Dataset dataset = Objects.requireNonNull(catalog.datasetOf(entity));
        return router.tenantKey(dataset, scopes.current());
    }

    /** The condition that there is no scope, or that the restriction holds. */
    String condition(EntityKey key, String restriction) {
        return "( " + limitation(key) + FittedStatements.EITHER + restriction + " ) )";
    }

    /**
     * The condition of an entity that no scope limits. It is always true, but binding it refuses a query that was not
     * routed.
     */
    String unlimited(EntityKey key) {
        return "( " + limitation(key) + " = '" + FittedStatements.UNLIMITED + "' )";
    }

    /** Declares a parameter that tells whether the entity is limited, and gives its placeholder. */
    private String limitation(EntityKey key) {
        return declare("limits " + key.entityType().getName(), basic(String.class), () -> {
            if (tenantKey(key.entityType()) != null) {
                return "scoped";
            }
            requireChosenShard(key);
            return FittedStatements.UNLIMITED;
        });
    }

    /** Declares a parameter that refuses to be bound in a key's scope, and gives its placeholder. */
    String refusal(String entity) {
        return declare("refuses " + entity, basic(Integer.class), () -> {
            Scope scope = scopes.current();
            if (scope != null && scope.key() != null) {
                throw new ScopeViolationException(entity
                        + " has no key, and its table does not lead to the partitioned entity that it lives with, so it cannot be limited to the scope of "
                        + scope.key() + ". Give it a @PartitionKey of its own.");
            }
            return 1;
        });
    }

    /** A query that routing never saw goes where plain SQL would, and there it would miss the other shards' rows. */
    private void requireChosenShard(EntityKey key) {
        Scope scope = scopes.current();
        if (!sql.isPinned()
                && !sql.isReadingRendered()
                && !sql.context().isFollowing()
                && (scope == null || scope.shard() == null)
                && router.hasSeveralShards()) {
            throw new RoutingException(
                    "This query would see the " + key.entityType().getSimpleName()
                            + " rows of one shard only. Select from the entity itself through the EntityManager, or run the query in Partitions.call(key, ...) or onEachShard(...).");
        }
    }

    /** Declares a parameter for one part of the scope's key, and gives its placeholder. */
    String part(EntityKey key, int slot) {
        KeyProperty property = key.parts().get(slot);
        return declare(
                "part " + slot + " of " + key.entityType().getName(),
                factory -> Objects.requireNonNull(basicPart(
                                factory.getMappingMetamodel().getEntityDescriptor(key.entityType()), property.path()))
                        .getJdbcMapping(),
                () -> {
                    Key scope = tenantKey(key.entityType());
                    Object value =
                            scope == null ? null : property.parse(scope.parts().get(slot));
                    if (scope != null && value == null) {
                        throw Router.cannotAddress(scope, Objects.requireNonNull(catalog.datasetOf(key.entityType())));
                    }
                    return value;
                });
    }

    private String declare(
            String name, Function<SessionFactoryImplementor, JdbcMapping> type, Supplier<@Nullable Object> value) {
        parameters.put(name, new Parameter(type, value));
        return TableCondition.parameter(name);
    }

    private static Function<SessionFactoryImplementor, JdbcMapping> basic(Class<?> type) {
        return factory -> factory.getTypeConfiguration().getBasicTypeForJavaType(type);
    }

    Parameter parameter(String name) {
        return Objects.requireNonNull(parameters.get(name));
    }

    /** The mapping of a property that has one column, through any embeddables, or null. */
    public static @Nullable BasicValuedModelPart basicPart(EntityPersister entity, String path) {
        ModelPart part = entity;
        for (String name : path.split("\\.", -1)) {
            part = part instanceof ModelPartContainer container ? container.findSubPart(name, null) : null;
        }
        return part instanceof BasicValuedModelPart basic ? basic : null;
    }
}
