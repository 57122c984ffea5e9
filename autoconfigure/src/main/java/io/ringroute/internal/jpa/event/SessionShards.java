package io.ringroute.internal.jpa.event;

import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.routing.Access;
import io.ringroute.internal.jdbc.routing.Nesting;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jpa.mapping.MappedEntity;
import io.ringroute.internal.key.Fields;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.Dispatcher;
import io.ringroute.internal.routing.LoadedKeys;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scope;
import java.sql.Connection;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.hibernate.Hibernate;
import org.hibernate.Session;
import org.hibernate.StatelessSession;
import org.hibernate.engine.spi.EntityEntry;
import org.hibernate.engine.spi.EntityKey;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.persister.entity.EntityPersister;
import org.hibernate.proxy.HibernateProxy;
import org.hibernate.proxy.LazyInitializer;
import org.hibernate.spi.NavigablePath;
import org.jspecify.annotations.Nullable;

/** What the listeners of one persistence unit share: where an entity lives, and which shard a session is on. */
public final class SessionShards {

    final ShardCalls calls;
    final Router router;
    final LoadedKeys loadedKeys;
    final SqlRouter sql;
    final UnlinkedChildren unlinked;
    private final SessionFactoryImplementor factory;
    private final Map<String, MappedEntity> byName;
    private final Map<Class<?>, MappedEntity> byType = new HashMap<>();

    public SessionShards(
            ShardCalls calls,
            LoadedKeys loadedKeys,
            UnlinkedChildren unlinked,
            SessionFactoryImplementor factory,
            Map<String, MappedEntity> entities) {
        this.calls = calls;
        this.router = calls.router();
        this.loadedKeys = loadedKeys;
        this.sql = calls.sql();
        this.unlinked = unlinked;
        this.factory = factory;
        byName = entities;
        entities.values().forEach(entity -> byType.put(entity.type(), entity));
    }

    @Nullable
    MappedEntity named(String name) {
        return byName.get(name);
    }

    /** Null for an object that is no entity, and for a lazy proxy. */
    @Nullable
    MappedEntity of(Object instance) {
        return byType.get(instance.getClass());
    }

    EntityPersister persister(MappedEntity entity) {
        return factory.getMappingMetamodel().getEntityDescriptor(entity.name());
    }

    @Nullable
    Scope scope() {
        return calls.scope();
    }

    /** The scope's key, if there is one and it limits the entity. */
    @Nullable
    Key scopeKey(MappedEntity entity) {
        Scope scope = scope();
        return scope == null || !entity.scoped() ? null : scope.key();
    }

    /** Where the instance belongs, or null if only its transaction can say. */
    @Nullable
    Route routeOf(Object instance, @Nullable Scope scope, SharedSessionContractImplementor session) {
        MappedEntity entity = of(instance);
        if (entity != null && !entity.isSpread()) {
            return router.routeUnkeyed(scope);
        }
        Object root = keyedRoot(instance, session);
        MappedEntity keyed = root == null ? null : of(root);
        return root == null || keyed == null
                ? null
                : router.routeRecord(keyed.dataset(), Objects.requireNonNull(keyed.keyIfSet(root)), scope);
    }

    /** The key of the instance, or of the entity that its references lead to; null if they lead to none in memory. */
    @Nullable
    Key keyOf(Object instance, SharedSessionContractImplementor session) {
        Object root = keyedRoot(instance, session);
        MappedEntity keyed = root == null ? null : of(root);
        return root == null || keyed == null
                ? null
                : Key.of(Objects.requireNonNull(keyed.key()).valueOf(root));
    }

    /** The instance if its key is set, or else the nearest such ancestor. Parents may refer back to their children. */
    private @Nullable Object keyedRoot(Object instance, SharedSessionContractImplementor session) {
        MappedEntity first = of(instance);
        if (first == null || first.distribution() != Distribution.CHILD) {
            return first == null || first.keyIfSet(instance) == null ? null : instance;
        }
        Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>(4));
        Deque<Object> queue = new ArrayDeque<>(List.of(instance));
        while (!queue.isEmpty()) {
            Object next = queue.remove();
            // A parent that is only a reference is loaded if nothing else tells the shard.
            if (!Hibernate.isInitialized(next)
                    && !(session instanceof Session stateful
                            && stateful.contains(next)
                            && boundShard(session) == null)) {
                continue;
            }
            Object current = Hibernate.unproxy(next);
            MappedEntity entity = of(current);
            if (entity != null && entity.keyIfSet(current) != null) {
                return current;
            } else if (entity != null && entity.distribution() == Distribution.CHILD && seen.add(current)) {
                entity.parents().stream()
                        .flatMap(property -> Stream.ofNullable(referenceOf(current, entity, property)))
                        .forEach(queue::add);
            }
        }
        return null;
    }

    /** For an entity or a lazy proxy; null if it has no id yet. */
    @Nullable
    EntityKey idOf(@Nullable Object target, SharedSessionContractImplementor session) {
        LazyInitializer proxy = HibernateProxy.extractLazyInitializer(target);
        MappedEntity entity = proxy != null ? named(proxy.getEntityName()) : target == null ? null : of(target);
        if (entity == null) {
            return null;
        }
        EntityPersister persister = persister(entity);
        Object id = proxy != null ? proxy.getInternalIdentifier() : persister.getIdentifier(target, session);
        return id == null ? null : session.generateEntityKey(id, persister);
    }

    /** The value of one of the entity's {@code parents}, which may lie in an embeddable or in the id. */
    @Nullable
    Object referenceOf(Object instance, MappedEntity entity, String path) {
        return path.contains(".")
                ? Fields.read(instance, fieldPath(entity, path))
                : persister(entity).getPropertyValue(instance, path);
    }

    /** The path as the class and JPQL name it. Hibernate's mapping has names of its own for the id. */
    String fieldPath(MappedEntity entity, String path) {
        String id = persister(entity).getIdentifierPropertyName();
        return isInId(path) ? (id == null ? "" : id + ".") + path.substring(path.indexOf('.') + 1) : path;
    }

    static boolean isInId(String path) {
        return path.startsWith("id.") || path.startsWith(NavigablePath.IDENTIFIER_MAPPER_PROPERTY + ".");
    }

    @Nullable
    String boundShard(SharedSessionContractImplementor session) {
        return hasOwnTransaction(session)
                ? sql.transactions().boundShard(connection(session))
                : sql.transactions().boundShard();
    }

    /** @param entity what a refusal names */
    void bind(SharedSessionContractImplementor session, String shard, @Nullable String entity) {
        bind(session, shard, Access.KEYED, entity);
    }

    void bind(SharedSessionContractImplementor session, String shard, Access access, @Nullable String entity) {
        if (hasOwnTransaction(session)) {
            sql.transactions().bind(connection(session), shard, access, entity);
        } else {
            sql.transactions().bind(shard, access, entity);
        }
    }

    void on(SharedSessionContractImplementor session, String shard, @Nullable String entity, Runnable work) {
        on(session, shard, Access.KEYED, entity, work);
    }

    void on(
            SharedSessionContractImplementor session,
            String shard,
            Access access,
            @Nullable String entity,
            Runnable work) {
        bind(session, shard, access, entity);
        sql.pinnedTo(shard, access, () -> {
            origins(session).moveTo(sql.latestShard());
            work.run();
            return shard;
        });
    }

    SessionOrigins.Tracker origins(SharedSessionContractImplementor session) {
        return SessionOrigins.of(session, this);
    }

    /** The shard that a stored entity was read from, if its transaction has read several. */
    @Nullable
    String originOf(Object instance, SharedSessionContractImplementor session) {
        EntityEntry entry = session.getPersistenceContextInternal().getEntry(instance);
        SessionOrigins.Tracker origins = origins(session);
        return entry != null && entry.getId() != null && origins.spansShards()
                ? origins.shardOf(entry.getEntityKey())
                : null;
    }

    /** How to load what belongs to an entity of the shard: without binding, if the entity was read that way. */
    Access toLoadFrom(String shard, SharedSessionContractImplementor session) {
        return origins(session).spansShards() && !shard.equals(boundShard(session)) ? Access.BESIDE : Access.KEYED;
    }

    /** Refuses to write a managed child whose parents are not loaded on any shard but the one that it was read from. */
    void requireOrigin(Object instance, SharedSessionContractImplementor session) {
        MappedEntity entity = of(instance);
        EntityEntry entry = session.getPersistenceContextInternal().getEntry(instance);
        if (entity != null
                && entity.distribution() == Distribution.CHILD
                && entry != null
                // Hibernate marks an identity row as stored just before the insert that gives it its id.
                && entry.getId() != null
                && entry.isExistsInDatabase()) {
            String origin = originOf(instance, session);
            if (origin != null) {
                bind(session, origin, entity.dataset().label());
            }
            String bound = boundShard(session);
            origins(session).requireFrom(bound != null ? bound : sql.presentShard(), entry.getEntityKey());
        }
    }

    /** The shard of the instance's own key, or null if it has none. */
    @Nullable
    String ownerOf(Object instance) {
        MappedEntity entity = of(instance);
        RecordKey key = entity == null ? null : entity.keyIfSet(instance);
        return entity == null || key == null
                ? null
                : router.routeRecord(entity.dataset(), key, Scope.ACROSS_TENANTS)
                        .shard();
    }

    /** Whether the shard has a row with the id, whatever its key. */
    boolean isOn(SharedSessionContractImplementor session, String shard, MappedEntity entity, Object id) {
        return router.topology().placement().owners().contains(shard)
                && calls.scopes()
                        .within(
                                new Scope(null, shard),
                                () -> sql.direct(shard, connection -> hasRow(session, connection, entity, id)));
    }

    /** As {@link #on}, and counts the call in the metrics, unless it is part of a call that is counted already. */
    void dispatch(SharedSessionContractImplementor session, Call call, Route route, Runnable work) {
        Access access =
                call.dataset() == null ? Access.KEYED : Access.to(call.dataset().distribution());
        dispatch(session, call, route, access, work);
    }

    void dispatch(SharedSessionContractImplementor session, Call call, Route route, Access access, Runnable work) {
        String entity = call.dataset() == null ? null : call.dataset().label();
        if (sql.isPinned()) {
            on(session, route.shard(), access, entity, work);
            return;
        }
        calls.admit(call, route);
        calls.dispatcher().run(call, route, route.shard(), () -> {
            on(session, route.shard(), access, entity, work);
            return route;
        });
    }

    /** Runs a load on the transaction's shard, unless it is part of a call that reads another. */
    void loading(Runnable work) {
        if (sql.context().access() != Access.KEYED && sql.isPinned()) {
            work.run();
        } else {
            following(work);
        }
    }

    void following(Runnable work) {
        within(Nesting.FOLLOW_TRANSACTION, work);
    }

    void within(Nesting nesting, Runnable work) {
        sql.within(nesting, () -> {
            work.run();
            return work;
        });
    }

    /** Those of the route's shards that have a row with the id, asked outside the caller's transaction. */
    List<String> shardsWith(
            SharedSessionContractImplementor session, MappedEntity entity, Object id, Call call, Route route) {
        Dispatcher dispatcher = calls.dispatcher();
        List<String> shards = route.shards();
        Scope scope = scope();
        Key key = scope == null ? null : scope.key();
        Function<String, Boolean> ask = shard -> calls.scopes()
                .within(
                        new Scope(key, shard),
                        () -> sql.direct(shard, connection -> hasRow(session, connection, entity, id)));
        // Hibernate calls a tenant resolver as it opens each session, and the resolver may read a thread-local.
        List<Boolean> answers =
                sql.holdsConnection() || route.isSingle() || factory.getCurrentTenantIdentifierResolver() != null
                        ? shards.stream()
                                .map(shard -> dispatcher.run(call, route, shard, () -> ask.apply(shard)))
                                .toList()
                        : dispatcher.scatter(call, route, ask, late -> {});
        return IntStream.range(0, shards.size())
                .filter(answers::get)
                .mapToObj(shards::get)
                .toList();
    }

    /** Whether the session's own transaction sees a row with the id, among those of the key if one is given. */
    boolean sees(
            SharedSessionContractImplementor session, String shard, @Nullable Key key, MappedEntity entity, Object id) {
        return probe(session, shard, key, probe -> hasRow(probe, entity, id));
    }

    /** Runs queries in the session's own transaction, apart from its entities, and limited to the key if one is given. */
    <T extends @Nullable Object> T probe(
            SharedSessionContractImplementor session,
            String shard,
            @Nullable Key key,
            Function<StatelessSession, T> queries) {
        return calls.scopes()
                .within(
                        new Scope(key, shard),
                        () -> sql.pinnedTo(
                                shard,
                                () -> unlinked.visibleTo(
                                        session, null, () -> probe(session, connection(session), queries))));
    }

    /**
     * Queries in a stateless session, without the application's Hibernate filters: only some of those apply to a load
     * by id.
     */
    private <T extends @Nullable Object> T probe(
            SharedSessionContractImplementor caller, Connection connection, Function<StatelessSession, T> queries) {
        try (StatelessSession probe = factory.withStatelessOptions()
                .tenantIdentifier(caller.getTenantIdentifierValue())
                .connection(connection)
                .openStatelessSession()) {
            factory.getDefinedFilterNames().forEach(probe::disableFilter);
            return queries.apply(probe);
        }
    }

    private boolean hasRow(
            SharedSessionContractImplementor caller, Connection connection, MappedEntity entity, Object id) {
        return probe(caller, connection, probe -> hasRow(probe, entity, id));
    }

    private static boolean hasRow(StatelessSession probe, MappedEntity entity, Object id) {
        return !probe.createSelectionQuery("select 1 from " + entity.name() + " e where id(e) = :id", Integer.class)
                .setParameter("id", id)
                .getResultList()
                .isEmpty();
    }

    /** Whether the application began the session's transaction itself, with EntityManager.getTransaction(). */
    private boolean hasOwnTransaction(SharedSessionContractImplementor session) {
        return !sql.transactions().isManagedBySpring() && session.isTransactionInProgress();
    }

    private static Connection connection(SharedSessionContractImplementor session) {
        return session.getJdbcCoordinator().getLogicalConnection().getPhysicalConnection();
    }
}
