package io.ringroute.internal.jpa;

import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.routing.Route;
import io.ringroute.internal.routing.Scope;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.hibernate.Hibernate;
import org.hibernate.collection.spi.PersistentCollection;
import org.hibernate.engine.spi.EntityEntry;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.event.spi.AbstractCollectionEvent;
import org.hibernate.event.spi.EventSource;
import org.hibernate.proxy.HibernateProxy;
import org.hibernate.proxy.LazyInitializer;
import org.jspecify.annotations.Nullable;

/** Keeps each association within one partition. Joins and lazy loads rely on that, since they see a single shard. */
final class References {

    private final SessionShards shards;

    References(SessionShards shards) {
        this.shards = shards;
    }

    /** Compares the keys of the entities that the instance refers to, where they are loaded, with each other and its own. */
    void checkKeys(Object instance, MappedEntity entity, SharedSessionContractImplementor session) {
        if (entity.parents().isEmpty() || !shards.routing.keeper().hasSeveralShards()) {
            return;
        }
        Route own = shards.routeOf(instance, Scope.ACROSS_TENANTS, session);
        if (own == null) {
            return;
        }
        // A child that was given another parent is still a row of the transaction's shard.
        shards.bind(session, own.shard());
        for (String property : entity.parents()) {
            checkKey(
                    own,
                    shards.referenceOf(instance, entity, property),
                    entity.dataset().label() + "." + property,
                    session);
        }
    }

    /** As {@link #checkKeys}, for the elements of a collection that is about to be written. */
    void checkElements(AbstractCollectionEvent event) {
        Object owner = event.getAffectedOwnerOrNull();
        PersistentCollection<?> collection = event.getCollection();
        Route own = owner == null
                        || !collection.wasInitialized()
                        || !shards.routing.keeper().hasSeveralShards()
                ? null
                : shards.routeOf(owner, Scope.ACROSS_TENANTS, event.getSession());
        if (own != null && own.key() != null) {
            Collection<?> elements = collection instanceof Map<?, ?> map
                    ? map.values()
                    : collection instanceof Collection<?> all ? all : List.of();
            elements.forEach(element ->
                    checkKey(own, element, "A collection of " + owner.getClass().getSimpleName(), event.getSession()));
        }
    }

    private void checkKey(
            Route own, @Nullable Object target, String association, SharedSessionContractImplementor session) {
        Route other = target == null || !Hibernate.isInitialized(target)
                ? null
                : shards.routeOf(Hibernate.unproxy(target), Scope.ACROSS_TENANTS, session);
        // Two keys on one shard are refused too: they are together by chance, until the next rebalance.
        if (other != null
                && other.key() != null
                && !(other.key().equals(own.key()) && own.shard().equals(other.shard()))) {
            throw new RoutingException(
                    association
                            + " refers to a record of another partition, which its shard need not hold. Give both entities the same key, or refer to the other by id.");
        }
    }

    /**
     * Asks the database about the new references of a managed instance that the session has not loaded: a proxy has no key
     * to compare, and a detached object may claim any.
     *
     * @param added whether the instance has only now become managed
     */
    void checkUnloaded(Object instance, boolean added, EventSource session) {
        MappedEntity entity = shards.of(instance);
        if (entity == null || entity.parents().isEmpty()) {
            return;
        }
        Scope scope = shards.scope();
        Key key = scope == null || !entity.scoped() ? null : scope.key();
        String shard = shards.boundShard(session);
        EntityEntry entry = session.getPersistenceContextInternal().getEntry(instance);
        if (shard == null
                || entry == null
                || (key == null && !shards.routing.keeper().hasSeveralShards())) {
            return;
        }
        Key partition = key == null && entity.key() != null && entity.keyIfSet(instance) != null
                ? Key.of(entity.key().valueOf(instance))
                : key;
        for (String property : entity.parents()) {
            Object parent = shards.referenceOf(instance, entity, property);
            if (parent != null
                    && (added || isChanged(entry, property, parent))
                    && isForeign(parent, partition, shard, session)) {
                session.markForRollbackOnly();
                String problem = entity.dataset().label() + "." + property + " refers to a record that is not ";
                throw key != null
                        ? new ScopeViolationException(
                                problem + "in the scope of " + key + ". Refer to one of this partition.")
                        : new RoutingException(problem + "in its partition, on shard '" + shard
                                + "'. Give both entities the same key, or refer to the other by id.");
            }
        }
    }

    @SuppressWarnings("ReferenceEquality") // Equality would load a proxy.
    private static boolean isChanged(EntityEntry entry, String property, Object parent) {
        // An id never changes, and an embeddable may have.
        return !entry.isExistsInDatabase()
                || (property.contains(".")
                        ? !SessionShards.isInId(property)
                        : entry.getLoadedValue(property) != parent);
    }

    private boolean isForeign(Object parent, @Nullable Key key, String shard, EventSource session) {
        LazyInitializer proxy = HibernateProxy.extractLazyInitializer(parent);
        if (proxy != null && proxy.isUninitialized()) {
            MappedEntity target = shards.named(proxy.getEntityName());
            return target != null && !shards.sees(session, shard, key, target, proxy.getInternalIdentifier());
        }
        Object loaded = Hibernate.unproxy(parent);
        MappedEntity target = shards.of(loaded);
        if (key == null
                || target == null
                || session.getPersistenceContextInternal().getEntry(loaded) != null) {
            return false;
        }
        // One that is not stored at all may yet be persisted.
        Object id = shards.persister(target).getIdentifier(loaded, session);
        return id != null
                && !shards.sees(session, shard, key, target, id)
                && shards.sees(session, shard, null, target, id);
    }
}
