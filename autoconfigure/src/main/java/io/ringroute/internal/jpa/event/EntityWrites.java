package io.ringroute.internal.jpa.event;

import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.routing.Access;
import io.ringroute.internal.jpa.mapping.MappedEntity;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.scope.Scope;
import java.util.List;
import java.util.Objects;
import org.hibernate.Hibernate;
import org.hibernate.StatelessSession;
import org.hibernate.engine.spi.EntityKey;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.event.spi.AbstractPreDatabaseOperationEvent;
import org.hibernate.event.spi.EventSource;
import org.hibernate.event.spi.MergeEvent;
import org.hibernate.event.spi.PersistEvent;
import org.hibernate.event.spi.PreDeleteEvent;
import org.hibernate.event.spi.PreInsertEvent;
import org.hibernate.event.spi.PreUpdateEvent;
import org.jspecify.annotations.Nullable;

/** Routes persist, merge and remove by the entity's key, or by that of the entity that it lives with. */
final class EntityWrites {

    private final SessionShards shards;
    private final KeyChanges changes;
    private final References references;
    private final ChildLinks links;
    private final EntityLoads loads;

    EntityWrites(SessionShards shards, KeyChanges changes, References references, ChildLinks links, EntityLoads loads) {
        this.shards = shards;
        this.changes = changes;
        this.references = references;
        this.links = links;
        this.loads = loads;
    }

    void persist(PersistEvent event, Runnable proceed) {
        EventSource session = event.getSession();
        boolean added = session.getPersistenceContextInternal().getEntry(event.getObject()) == null;
        references.checkScope(event.getObject(), session);
        if (!write("persist", event.getObject(), session, references.explaining(event.getObject(), session, proceed))) {
            bindLate(event.getObject(), session);
        }
        references.checkUnloaded(event.getObject(), added, session);
        links.saved(event.getObject(), session);
    }

    /** Checks a child that is first cascaded to at a flush against the scope, if the scope is still open. */
    void persistAtFlush(PersistEvent event, Runnable proceed) {
        Scope scope = shards.scope();
        if (scope != null && event.getSession().getPersistenceContextInternal().getEntry(event.getObject()) == null) {
            references.checkScope(event.getObject(), event.getSession());
            shards.routeOf(event.getObject(), scope, event.getSession());
        }
        MappedEntity entity = shards.of(event.getObject());
        if (entity != null && !entity.isSpread() && !event.getSession().contains(event.getObject())) {
            // Its id may come from a sequence, which names no table.
            String home = shards.router.routeUnkeyed(scope).shard();
            shards.on(
                    event.getSession(),
                    home,
                    Access.to(entity.distribution()),
                    entity.dataset().label(),
                    proceed);
        } else {
            shards.following(proceed);
        }
    }

    void merge(MergeEvent event, Runnable proceed) {
        EventSource session = event.getSession();
        if (Hibernate.isInitialized(event.getOriginal())) {
            references.checkScope(Hibernate.unproxy(event.getOriginal()), session);
            changes.checkDetached(Hibernate.unproxy(event.getOriginal()), session);
            references.compareKeys(Hibernate.unproxy(event.getOriginal()), session);
        }
        boolean routed = write(
                "merge", event.getOriginal(), session, references.explaining(event.getOriginal(), session, proceed));
        if (Hibernate.isInitialized(event.getResult())) {
            changes.checkManaged(Hibernate.unproxy(event.getResult()), session);
            if (!routed) {
                bindLate(event.getResult(), session);
            }
            references.checkUnloaded(Hibernate.unproxy(event.getResult()), false, session);
            links.saved(Hibernate.unproxy(event.getResult()), session);
        }
    }

    /** Runs the operation on the entity's shard. Returns false if the entity did not tell which that is. */
    boolean write(String operation, Object object, EventSource session, Runnable proceed) {
        Object instance = Hibernate.isInitialized(object) ? Hibernate.unproxy(object) : object;
        MappedEntity entity = shards.of(instance);
        changes.checkManaged(instance, session);
        Route route = shards.routeOf(instance, shards.scope(), session);
        // A child that is merged with an id may be stored already, and then the merge finds its shard.
        if (entity != null
                && route == null
                && !operation.equals("remove")
                && (operation.equals("persist") || shards.idOf(instance, session) == null)) {
            route = routeOfParent(instance, entity, session);
        }
        if (entity == null || route == null) {
            shards.following(proceed);
            return false;
        }
        shards.dispatch(session, Call.on(entity.dataset(), operation, true, null), route, proceed);
        return true;
    }

    /** For a child that nothing else gives a shard: the shard of the first parent that a look-up by id finds. */
    private @Nullable Route routeOfParent(Object instance, MappedEntity entity, EventSource session) {
        if (entity.distribution() != Distribution.CHILD || !lacksShard(session)) {
            return null;
        }
        for (String property : entity.parents()) {
            EntityKey parent = shards.idOf(shards.referenceOf(instance, entity, property), session);
            String shard = parent == null ? null : loads.locate(session, parent);
            if (shard != null) {
                return new Route(shards.router.topology(), List.of(shard), Route.Targeting.SHARD, null);
            }
        }
        return null;
    }

    /** Whether neither the transaction, the running call nor the scope has chosen among several shards. */
    boolean lacksShard(SharedSessionContractImplementor session) {
        Scope scope = shards.scope();
        return shards.router.hasSeveralShards()
                && (scope == null || (scope.key() == null && scope.shard() == null))
                && !shards.sql.isPinned()
                && shards.boundShard(session) == null;
    }

    /**
     * Binds the transaction once a generated id or a @PrePersist callback has set the key, and throws if neither has. A
     * child binds it to its parent's shard.
     */
    private void bindLate(Object object, EventSource session) {
        Object instance = Hibernate.isInitialized(object) ? Hibernate.unproxy(object) : object;
        MappedEntity entity = shards.of(instance);
        if (entity == null) {
            return;
        }
        Route route = entity.key() == null
                ? routeOfParent(instance, entity, session)
                : shards.router.routeRecord(entity.dataset(), entity.key().recordKeyOf(instance), shards.scope());
        if (route != null) {
            shards.dispatch(session, Call.on(entity.dataset(), "persist", true, null), route, () -> {});
        }
    }

    /** As {@link #beforeRow}, but skips a row from before its table had a key, which must stay deletable. */
    boolean beforeDelete(AbstractPreDatabaseOperationEvent event) {
        Object instance = event.getEntity();
        MappedEntity entity = instance == null ? null : shards.of(instance);
        return instance != null
                && entity != null
                && (entity.key() == null || entity.keyIfSet(instance) != null)
                && beforeRow(event);
    }

    /**
     * Checks the shard and the references of every row that is about to be written. Throws, and never returns a veto.
     */
    boolean beforeRow(AbstractPreDatabaseOperationEvent event) {
        Object instance = event.getEntity();
        MappedEntity entity = instance == null ? null : shards.of(instance);
        if (instance == null || entity == null) {
            return false;
        }
        SharedSessionContractImplementor session = event.getSession();
        if (session instanceof StatelessSession && entity.isSpread()) {
            checkStateless(event, instance, entity);
        }
        if (!(event instanceof PreDeleteEvent)) {
            references.checkKeys(instance, entity, session);
        }
        if (event instanceof PreUpdateEvent && session instanceof EventSource stateful) {
            references.checkUnloaded(instance, false, stateful);
        }
        if (entity.distribution() == Distribution.CHILD) {
            Route route =
                    session instanceof EventSource ? shards.routeOf(instance, Scope.ACROSS_TENANTS, session) : null;
            if (route != null && shards.origins(session).spansShards()) {
                shards.requireOrigin(instance, session);
                shards.bind(session, route.shard(), entity.dataset().label());
            } else if (session instanceof EventSource && route == null) {
                shards.requireOrigin(instance, session);
                if (event instanceof PreInsertEvent && lacksShard(session)) {
                    throw new RoutingException(
                            "This " + entity.dataset().label()
                                    + " has no partition key and refers to no stored parent, so its shard is not known. Give it a"
                                    + " parent that is saved already, save it through its parent, or save it in Partitions.run(key, ...).");
                }
            }
            return false;
        }
        Route unnumbered = entity.key() != null
                        && event.getId() == null
                        && entity.key().awaitsId(instance, event.getPersister().getIdentifierPropertyName())
                ? shards.router.routeUnnumbered(
                        entity.dataset(), Objects.requireNonNullElse(shards.scope(), Scope.ACROSS_TENANTS))
                : null;
        String shard;
        if (entity.key() == null) {
            shard = shards.router.routeUnkeyed(shards.scope()).shard();
        } else if (unnumbered != null) {
            shard = unnumbered.shard();
        } else {
            RecordKey key = entity.key().recordKeyOf(instance);
            shard = shards.router
                    .routeRecord(entity.dataset(), key, Scope.ACROSS_TENANTS)
                    .shard();
            changes.remember(entity, event.getId(), key);
        }
        shards.bind(
                session,
                shard,
                Access.to(entity.distribution()),
                entity.dataset().label());
        if (entity.key() != null && shards.boundShard(session) == null && !shard.equals(shards.sql.presentShard())) {
            throw new RoutingException("This " + entity.dataset().label() + " belongs on shard '" + shard
                    + "', but is written in the scope of another. Write it in a transaction, or in its own scope.");
        }
        return false;
    }

    /** A stateless session has no earlier event, and changes a row by its id without having loaded it. */
    private void checkStateless(AbstractPreDatabaseOperationEvent event, Object instance, MappedEntity entity) {
        SharedSessionContractImplementor session = event.getSession();
        Scope scope = shards.scope();
        Route route = shards.routeOf(instance, scope, session);
        if (!(event instanceof PreInsertEvent)) {
            if (scope != null && scope.key() != null && entity.scoped()) {
                throw new ScopeViolationException("A StatelessSession writes a "
                        + entity.dataset().label() + " by its id alone, which cannot be limited to the scope of "
                        + scope.key() + ". Use the EntityManager, a repository or an update query.");
            }
            changes.checkDetached(instance, session);
        }
        if (route != null) {
            shards.bind(session, route.shard(), entity.dataset().label());
        }
    }
}
