package io.ringroute.internal.jpa;

import io.ringroute.RoutingException;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.Route;
import io.ringroute.internal.routing.Scope;
import org.hibernate.Hibernate;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.event.spi.AbstractPreDatabaseOperationEvent;
import org.hibernate.event.spi.EventSource;
import org.hibernate.event.spi.MergeEvent;
import org.hibernate.event.spi.PersistEvent;

/** Routes persist, merge and remove by the entity's key, or by that of the entity that it lives with. */
final class EntityWrites {

    private final SessionShards shards;
    private final KeyChanges changes;

    EntityWrites(SessionShards shards, KeyChanges changes) {
        this.shards = shards;
        this.changes = changes;
    }

    void persist(PersistEvent event, Runnable proceed) {
        if (!write("persist", event.getObject(), event.getSession(), proceed)) {
            bindLate(event.getObject(), event.getSession());
        }
    }

    /** A child that is found at flush has not met the scope yet. The scope may be over by then, which is no fault. */
    void persistAtFlush(PersistEvent event, Runnable proceed) {
        Scope scope = shards.scope();
        if (scope != null && event.getSession().getPersistenceContextInternal().getEntry(event.getObject()) == null) {
            shards.routeOf(event.getObject(), scope, event.getSession());
        }
        proceed.run();
    }

    void merge(MergeEvent event, Runnable proceed) {
        EventSource session = event.getSession();
        if (Hibernate.isInitialized(event.getOriginal())) {
            changes.checkDetached(Hibernate.unproxy(event.getOriginal()), session);
        }
        boolean routed = write("merge", event.getOriginal(), session, proceed);
        if (Hibernate.isInitialized(event.getResult())) {
            changes.checkManaged(Hibernate.unproxy(event.getResult()), session);
            if (!routed) {
                bindLate(event.getResult(), session);
            }
        }
    }

    /** Runs the operation on the entity's shard. Returns false if the entity did not tell which that is. */
    boolean write(String operation, Object object, EventSource session, Runnable proceed) {
        Object instance = Hibernate.isInitialized(object) ? Hibernate.unproxy(object) : object;
        MappedEntity entity = shards.of(instance);
        changes.checkManaged(instance, session);
        Route route = shards.routeOf(instance, shards.scope(), session);
        if (entity == null || route == null) {
            shards.following(proceed);
            return false;
        }
        shards.dispatch(session, Call.on(entity.dataset(), operation, true, null), route, proceed);
        return true;
    }

    /** The key may be a generated id, or be set by a @PrePersist callback. If it is still missing, this throws. */
    private void bindLate(Object object, EventSource session) {
        Object instance = Hibernate.isInitialized(object) ? Hibernate.unproxy(object) : object;
        MappedEntity entity = shards.of(instance);
        if (entity != null && entity.key() != null) {
            Route route = shards.routing
                    .router()
                    .routeRecord(entity.dataset(), entity.key().recordKeyOf(instance), shards.scope());
            shards.dispatch(session, Call.on(entity.dataset(), "persist", true, null), route, () -> {});
        }
    }

    /** A row from before the table had a key may lack one, and must stay deletable. */
    boolean beforeDelete(AbstractPreDatabaseOperationEvent event) {
        Object instance = event.getEntity();
        MappedEntity entity = instance == null ? null : shards.of(instance);
        return instance != null
                && entity != null
                && (entity.key() == null || entity.keyIfSet(instance) != null)
                && beforeRow(event);
    }

    /** The last word before each row is written, whatever led to it. It never vetoes: it throws. */
    boolean beforeRow(AbstractPreDatabaseOperationEvent event) {
        Object instance = event.getEntity();
        MappedEntity entity = instance == null ? null : shards.of(instance);
        if (instance == null || entity == null || entity.follower()) {
            return false;
        }
        SharedSessionContractImplementor session = event.getSession();
        String shard;
        if (entity.key() == null) {
            shard = shards.routing.router().routeUnkeyed(shards.scope()).shard();
        } else {
            RecordKey key = entity.key().recordKeyOf(instance);
            shard = shards.routing
                    .router()
                    .routeRecord(entity.dataset(), key, Scope.ACROSS_TENANTS)
                    .shard();
            changes.remember(entity, event.getId(), key);
        }
        shards.bind(session, shard);
        if (entity.key() != null && shards.boundShard(session) == null && !shard.equals(shards.router.presentShard())) {
            throw new RoutingException("This " + entity.dataset().label() + " belongs on shard '" + shard
                    + "', but is written in the scope of another. Write it in a transaction, or in its own scope.");
        }
        return false;
    }
}
