package io.ringroute.internal.jpa.event;

import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jpa.mapping.MappedEntity;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.LoadedKeys;
import io.ringroute.internal.scope.Scope;
import jakarta.persistence.EntityNotFoundException;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.hibernate.Hibernate;
import org.hibernate.TransientObjectException;
import org.hibernate.UnresolvableObjectException;
import org.hibernate.collection.spi.PersistentCollection;
import org.hibernate.engine.spi.EntityEntry;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.event.spi.AbstractCollectionEvent;
import org.hibernate.event.spi.EventSource;
import org.hibernate.proxy.HibernateProxy;
import org.hibernate.proxy.LazyInitializer;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;

/** Keeps each association within one partition. Joins and lazy loads rely on that, since they see a single shard. */
final class References {

    private final SessionShards shards;
    private final Ancestry ancestry;

    References(SessionShards shards, Ancestry ancestry) {
        this.shards = shards;
        this.ancestry = ancestry;
    }

    /** Compares the keys of the entities that the instance refers to, where they are loaded, with each other and its own. */
    void checkKeys(Object instance, MappedEntity entity, SharedSessionContractImplementor session) {
        if (entity.parents().isEmpty() || !shards.router.hasSeveralShards()) {
            return;
        }
        Route own = shards.routeOf(instance, Scope.ACROSS_TENANTS, session);
        if (own == null) {
            return;
        }
        // A child that was given another parent is still a row of the transaction's shard.
        shards.bind(session, own.shard(), entity.dataset().label());
        for (String property : entity.parents()) {
            checkKey(own, entity, property, shards.referenceOf(instance, entity, property), session);
        }
    }

    /** Refuses a child one of whose loaded parents is outside the scope, by the name of that association. */
    void checkScope(Object instance, SharedSessionContractImplementor session) {
        MappedEntity entity = shards.of(instance);
        Key scope = entity == null || entity.distribution() != Distribution.CHILD ? null : shards.scopeKey(entity);
        if (entity == null || scope == null) {
            return;
        }
        for (String property : entity.parents()) {
            Object reference = shards.referenceOf(instance, entity, property);
            Object parent =
                    reference != null && Hibernate.isInitialized(reference) ? Hibernate.unproxy(reference) : null;
            MappedEntity target = parent == null ? null : shards.of(parent);
            Key key = parent == null || target == null || !target.scoped() ? null : shards.keyOf(parent, session);
            if (parent != null && key != null && !key.text().equals(scope.text())) {
                throw refusal(entity, property, parent);
            }
        }
    }

    /** As {@link #checkKeys}, before a merge looks for what the instance refers to on the instance's own shard. */
    void compareKeys(Object instance, SharedSessionContractImplementor session) {
        MappedEntity entity = shards.of(instance);
        Route own = entity == null || entity.parents().isEmpty() || !shards.router.hasSeveralShards()
                ? null
                : shards.routeOf(instance, Scope.ACROSS_TENANTS, session);
        if (entity != null && own != null) {
            entity.parents()
                    .forEach(property ->
                            checkKey(own, entity, property, shards.referenceOf(instance, entity, property), session));
        }
    }

    /** As {@link #checkKeys}, for the elements of a collection that is about to be written. */
    void checkElements(AbstractCollectionEvent event) {
        Route own = bindToOwner(event);
        Object owner = event.getAffectedOwnerOrNull();
        MappedEntity entity = owner == null ? null : shards.of(owner);
        if (own != null && entity != null) {
            String role = event.getCollectionPersister().getRole();
            String property = role.substring(role.lastIndexOf('.') + 1);
            targetsIn(event.getCollection())
                    .forEach(element -> checkKey(own, entity, property, element, event.getSession()));
        }
    }

    /**
     * Binds the transaction to the shard of a collection's owner, since a change to the collection alone writes no row
     * of the owner. Returns the owner's route if that has a key.
     */
    @Nullable
    Route bindToOwner(AbstractCollectionEvent event) {
        Object owner = event.getAffectedOwnerOrNull();
        MappedEntity entity = owner == null ? null : shards.of(owner);
        if (owner == null || entity == null || event.getSession() == null || !shards.router.hasSeveralShards()) {
            return null;
        }
        Route own = shards.routeOf(owner, Scope.ACROSS_TENANTS, event.getSession());
        if (own == null) {
            shards.requireOrigin(owner, event.getSession());
        } else if (own.key() != null) {
            shards.bind(event.getSession(), own.shard(), entity.dataset().label());
            return own;
        }
        return null;
    }

    /** The value of a to-one association, or the elements of a collection that is loaded. */
    static Collection<?> targetsIn(@Nullable Object value) {
        if (value == null || (value instanceof PersistentCollection<?> lazy && !lazy.wasInitialized())) {
            return List.of();
        }
        return value instanceof Map<?, ?> map
                ? map.values()
                : value instanceof Collection<?> all ? all : List.of(value);
    }

    private void checkKey(
            Route own,
            MappedEntity from,
            String property,
            @Nullable Object target,
            SharedSessionContractImplementor session) {
        Route other = target == null || !Hibernate.isInitialized(target)
                ? null
                : shards.routeOf(Hibernate.unproxy(target), Scope.ACROSS_TENANTS, session);
        // Two keys on one shard are refused too: they are together by chance, until the next rebalance.
        if (target != null
                && other != null
                && other.key() != null
                && !(other.key().equals(own.key()) && own.shard().equals(other.shard()))) {
            throw refusal(from, property, target);
        }
    }

    private RoutingException refusal(MappedEntity from, String property, Object target) {
        LazyInitializer proxy = HibernateProxy.extractLazyInitializer(target);
        String to = (proxy == null ? target.getClass() : proxy.getPersistentClass()).getSimpleName();
        String problem = from.dataset().label() + "." + property + " refers to a " + to;
        Key scope = shards.scopeKey(from);
        if (scope != null) {
            return new ScopeViolationException(problem + " that is not in the scope of " + scope
                    + ". Refer to one of this partition, or keep the id of another partition's " + to
                    + " in a plain column.");
        }
        // A child's associations can only disagree with each other, and any of them may be the wrong one.
        List<String> others = from.parents().stream()
                .filter(other -> from.distribution() == Distribution.CHILD && !other.equals(property))
                .map(other -> from.dataset().label() + "." + other)
                .toList();
        return new RoutingException(problem + " that is not in "
                + (others.isEmpty() ? "its partition" : "the partition given by " + String.join(" or ", others))
                + ". An association cannot lead to another partition: give the "
                + from.dataset().label() + " and the " + to + " the same key, or keep the " + to
                + "'s id in a plain column.");
    }

    /**
     * Hibernate looks for a detached entity on the session's shard, and takes one of another shard for unsaved or missing.
     * If the step fails that way, this looks for such a reference, and names it instead.
     *
     * @param subject the entity that is being saved, if the step is no flush
     */
    Runnable explaining(@Nullable Object subject, EventSource session, Runnable step) {
        return () -> {
            try {
                step.run();
            } catch (RuntimeException failure) {
                Throwable cause = NestedExceptionUtils.getMostSpecificCause(failure);
                if (cause instanceof TransientObjectException
                        || cause instanceof UnresolvableObjectException
                        || cause instanceof EntityNotFoundException) {
                    if (subject != null) {
                        checkDetached(subject, session);
                    }
                    for (Map.Entry<Object, EntityEntry> managed :
                            session.getPersistenceContextInternal().reentrantSafeEntityEntries()) {
                        checkDetached(managed.getKey(), session);
                    }
                }
                throw failure;
            }
        };
    }

    private void checkDetached(Object instance, EventSource session) {
        MappedEntity entity = shards.of(instance);
        if (entity == null || !entity.isSpread() || !shards.router.hasSeveralShards()) {
            return;
        }
        Route own = shards.routeOf(instance, Scope.ACROSS_TENANTS, session);
        String shard = own != null ? own.shard() : shards.boundShard(session);
        EntityEntry entry = session.getPersistenceContextInternal().getEntry(instance);
        String bound = shards.boundShard(session);
        if (entity.distribution() == Distribution.CHILD
                && entry != null
                && entry.isExistsInDatabase()
                && own != null
                && bound != null
                && !bound.equals(shard)
                && entity.parents().stream()
                        .allMatch(property -> leadsTo(own, shards.referenceOf(instance, entity, property), session))) {
            throw LoadedKeys.keyChanged(entity.dataset().label());
        }
        Set<String> properties = new LinkedHashSet<>(entity.parents());
        shards.persister(entity).forEachAttributeMapping(attribute -> {
            if (attribute.isPluralAttributeMapping()) {
                properties.add(attribute.getAttributeName());
            }
        });
        for (String property : properties) {
            for (Object target : targetsIn(shards.referenceOf(instance, entity, property))) {
                if (own != null) {
                    checkKey(own, entity, property, target, session);
                }
                if (target != null && shard != null && isOnlyElsewhere(target, shard, session)) {
                    throw refusal(entity, property, target);
                }
            }
        }
    }

    /** Whether the reference is null or belongs to the route's key. */
    private boolean leadsTo(Route route, @Nullable Object target, EventSource session) {
        Key key = target == null ? null : shards.keyOf(target, session);
        return target == null || (key != null && key.text().equals(route.key()));
    }

    /** Whether only other shards have a row with the target's id. The target may have no other field set. */
    private boolean isOnlyElsewhere(Object target, String shard, EventSource session) {
        MappedEntity entity = shards.of(target);
        if (entity == null
                || !entity.isSpread()
                || session.getPersistenceContextInternal().getEntry(target) != null) {
            return false;
        }
        Object id = shards.persister(entity).getIdentifier(target, session);
        return id != null
                && !shards.isOn(session, shard, entity, id)
                && shards.router.topology().placement().owners().stream()
                        .anyMatch(other -> shards.isOn(session, other, entity, id));
    }

    /**
     * Asks the database about those new references of a managed instance that the session has not loaded. A proxy has
     * no key to compare, and a detached object's key may not be the stored one.
     *
     * @param added whether the instance has only now become managed
     */
    void checkUnloaded(Object instance, boolean added, EventSource session) {
        MappedEntity entity = shards.of(instance);
        if (entity == null || entity.parents().isEmpty()) {
            return;
        }
        Key key = shards.scopeKey(entity);
        String shard = shards.boundShard(session);
        EntityEntry entry = session.getPersistenceContextInternal().getEntry(instance);
        if (shard == null || entry == null || (key == null && !shards.router.hasSeveralShards())) {
            return;
        }
        Key partition = key != null || (entity.distribution() == Distribution.CHILD && !entity.scoped())
                ? key
                : shards.keyOf(instance, session);
        // A child that has only proxies for parents needs the key of one to check the others against.
        if (partition == null
                && entity.distribution() == Distribution.CHILD
                && entity.scoped()
                && entity.parents().stream()
                                .filter(property -> shards.referenceOf(instance, entity, property) != null)
                                .count()
                        > 1) {
            partition = ancestry.keyOfReferences(session, shard, instance, entity);
        }
        for (String property : entity.parents()) {
            Object parent = shards.referenceOf(instance, entity, property);
            if (parent != null
                    && (added || isChanged(entry, property, parent))
                    && isForeign(parent, partition, shard, session)) {
                session.markForRollbackOnly();
                throw refusal(entity, property, parent);
            }
        }
    }

    @SuppressWarnings("ReferenceEquality") // Equality would load a proxy.
    private static boolean isChanged(EntityEntry entry, String property, Object parent) {
        // A reference in the id never changes. One in an embeddable is taken for changed.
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
        // A parent that is not stored at all may yet be persisted.
        Object id = shards.persister(target).getIdentifier(loaded, session);
        return id != null
                && !shards.sees(session, shard, key, target, id)
                && shards.sees(session, shard, null, target, id);
    }
}
