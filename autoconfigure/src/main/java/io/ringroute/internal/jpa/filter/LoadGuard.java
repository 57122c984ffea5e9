package io.ringroute.internal.jpa.filter;

import io.ringroute.ScopeViolationException;
import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyText;
import jakarta.persistence.EntityNotFoundException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.hibernate.FlushMode;
import org.hibernate.Hibernate;
import org.hibernate.ObjectNotFoundException;
import org.hibernate.engine.spi.EntityEntry;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.event.service.spi.EventListenerGroup;
import org.hibernate.event.service.spi.EventListenerRegistry;
import org.hibernate.event.spi.EventSource;
import org.hibernate.event.spi.EventType;
import org.hibernate.event.spi.LoadEvent;
import org.hibernate.event.spi.LoadEventListener;
import org.hibernate.event.spi.LoadEventListener.LoadType;
import org.hibernate.event.spi.PostLoadEvent;
import org.hibernate.jpa.HibernateHints;
import org.hibernate.loader.ast.spi.CascadingFetchProfile;
import org.hibernate.persister.entity.EntityPersister;
import org.jspecify.annotations.Nullable;

/**
 * Limits loads by id to the scope, since they pass no query. A neighbour's entity is not found by its id, even if the
 * session or a cache has it from another scope. A neighbour's entity that is reached in any other way, as through an
 * association, is refused.
 */
final class LoadGuard {

    private final TenantFilter filter;
    private final Map<String, EntityKey> restricted;

    /** A look-up by id, which may turn out to have read a neighbour's entity and what that entity refers to. */
    private static final class LookUp {
        @Nullable
        EntityKey neighbour;
    }

    @SuppressWarnings("ThreadLocalUsage") // For each instance, so that two applications in a JVM stay apart.
    private final ThreadLocal<@Nullable LookUp> running = new ThreadLocal<>();

    LoadGuard(TenantFilter filter, Map<String, EntityKey> restricted) {
        this.filter = filter;
        this.restricted = Map.copyOf(restricted);
    }

    void listenTo(SessionFactoryImplementor factory) {
        EventListenerRegistry registry = factory.getEventListenerRegistry();
        EventListenerGroup<LoadEventListener> loads = registry.getEventListenerGroup(EventType.LOAD);
        List<LoadEventListener> originals = new ArrayList<>();
        loads.fireEventOnEachListener(originals, (listener, all) -> all.add(listener));
        loads.clearListeners();
        loads.appendListener((event, type) ->
                load(event, type, () -> originals.forEach(each -> each.onLoad(event, type))));
        registry.getEventListenerGroup(EventType.POST_LOAD).prependListener(this::loaded);
    }

    private void load(LoadEvent event, LoadType type, Runnable proceed) {
        EntityPersister persister =
                event.getFactory().getMappingMetamodel().getEntityDescriptor(event.getEntityClassName());
        EntityKey key = restricted.get(persister.getRootEntityName());
        Key scope = key == null ? null : filter.tenantKey(key.entityType());
        if (key == null || scope == null) {
            proceed.run();
        } else if (isLookUp(type)) {
            lookUp(event, type, persister, key, scope, proceed);
        } else {
            proceed.run();
            checkReference(event, type, persister, key, scope);
        }
    }

    private void lookUp(
            LoadEvent event, LoadType type, EntityPersister persister, EntityKey key, Key scope, Runnable proceed) {
        EventSource session = event.getSession();
        LookUp outer = running.get();
        LookUp lookUp = new LookUp();
        boolean own;
        running.set(lookUp);
        try {
            proceed.run();
            Object result = event.getResult();
            own = result == null
                    || (key.entityType().isInstance(result)
                            ? isOwn(result, key, scope)
                            : !type.equals(LoadEventListener.GET)
                                    || hasOwnParent(session, persister, event.getEntityId(), result));
        } finally {
            running.set(outer);
        }
        if (own) {
            if (lookUp.neighbour != null && event.getResult() != null) {
                refuse(session, lookUp.neighbour, scope);
            }
        } else if (session.getLoadQueryInfluencers().getEnabledCascadingFetchProfile() == CascadingFetchProfile.MERGE) {
            throw new ScopeViolationException("The id of this "
                    + persister.getMappedClass().getSimpleName() + " belongs to a record outside the scope of " + scope
                    + ". Give a new record an id of its own.");
        } else {
            event.setResult(null);
        }
    }

    private void checkReference(LoadEvent event, LoadType type, EntityPersister persister, EntityKey key, Key scope) {
        Object result = event.getResult();
        if (key.entityType().isInstance(result)) {
            if (Hibernate.isInitialized(result) && !isOwn(result, key, scope)) {
                refuse(event.getSession(), key, scope);
            }
        } else if (result != null
                && type.equals(LoadEventListener.LOAD)
                && !hasOwnParent(event.getSession(), persister, event.getEntityId(), result)) {
            // Once it is used, the application's reference to a child looks like any lazy association.
            throw new EntityNotFoundException("There is no "
                    + persister.getMappedClass().getSimpleName() + " with this id in the scope of " + scope + ".");
        }
    }

    private void loaded(PostLoadEvent event) {
        EntityKey key = restricted.get(event.getPersister().getRootEntityName());
        if (key != null && key.entityType().isInstance(event.getEntity())) {
            Key scope = filter.tenantKey(key.entityType());
            if (scope != null && !isOwn(event.getEntity(), key, scope)) {
                refuse(event.getSession(), key, scope);
            }
        }
    }

    /** During a look-up by id the refusal is put off: none is needed if the requested entity is hidden too. */
    private void refuse(EventSource session, EntityKey key, Key scope) {
        LookUp lookUp = running.get();
        if (lookUp == null) {
            throw outside(session, key, scope);
        }
        lookUp.neighbour = key;
    }

    private static boolean isOwn(Object entity, EntityKey key, Key scope) {
        try {
            Object real = Hibernate.unproxy(entity);
            return KeyText.of(key.valueOf(real)).equals(scope.text());
        } catch (EntityNotFoundException | ObjectNotFoundException hidden) {
            return false;
        }
    }

    /** A child has no key to compare, so a query, which is filtered, must find it. */
    private static boolean hasOwnParent(EventSource session, EntityPersister child, Object id, Object loaded) {
        EntityEntry entry = session.getPersistenceContextInternal().getEntry(loaded);
        return (entry != null && !entry.isExistsInDatabase())
                || !session.createSelectionQuery(
                                "select 1 from " + child.getRootEntityName() + " c where id(c) = :id", Integer.class)
                        .setParameter("id", id)
                        .setHint(HibernateHints.HINT_FLUSH_MODE, FlushMode.MANUAL)
                        .getResultList()
                        .isEmpty();
    }

    @SuppressWarnings("ReferenceEquality") // The types are constants.
    private static boolean isLookUp(LoadType type) {
        return type == LoadEventListener.GET || type == LoadEventListener.IMMEDIATE_LOAD;
    }

    /** Marks the transaction for rollback too, since the session has already loaded the neighbour's entity. */
    private static ScopeViolationException outside(EventSource session, EntityKey key, Key scope) {
        session.markForRollbackOnly();
        return new ScopeViolationException(
                "A " + key.entityType().getSimpleName() + " of another partition was reached in"
                        + " the scope of " + scope
                        + ", through an association, a reference or hand-written SQL, which cannot be"
                        + " filtered. Load it with a query, or in Partitions.acrossTenants(...).");
    }
}
