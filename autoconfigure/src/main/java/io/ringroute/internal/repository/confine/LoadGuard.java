package io.ringroute.internal.repository.confine;

import io.ringroute.ScopeViolationException;
import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyText;
import jakarta.persistence.EntityNotFoundException;
import java.util.Map;
import org.hibernate.FlushMode;
import org.hibernate.Hibernate;
import org.hibernate.ObjectNotFoundException;
import org.hibernate.engine.spi.EntityEntry;
import org.hibernate.engine.spi.SessionFactoryImplementor;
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
 * Confines what no query loads. A neighbour's entity is not found by its id, even if the session or a cache holds it
 * from another scope. One that arrives in any other way, as through an association, is refused.
 */
final class LoadGuard {

    private final ScopeFilter filter;
    private final Map<String, EntityKey> restricted;

    /** The id that the thread is looking up, for which a neighbour is no error. */
    @SuppressWarnings("ThreadLocalUsage") // For each instance, so that two applications in a JVM stay apart.
    private final ThreadLocal<@Nullable Object> sought = new ThreadLocal<>();

    LoadGuard(ScopeFilter filter, Map<String, EntityKey> restricted) {
        this.filter = filter;
        this.restricted = Map.copyOf(restricted);
    }

    void listenTo(SessionFactoryImplementor factory) {
        EventListenerRegistry registry = factory.getEventListenerRegistry();
        registry.getEventListenerGroup(EventType.LOAD).prependListener(this::beforeLoad);
        registry.getEventListenerGroup(EventType.LOAD).appendListener(this::afterLoad);
        registry.getEventListenerGroup(EventType.POST_LOAD).prependListener(this::loaded);
    }

    private void beforeLoad(LoadEvent event, LoadType type) {
        if (isLookUp(type)) {
            sought.set(event.getEntityId());
        }
    }

    private void afterLoad(LoadEvent event, LoadType type) {
        if (isLookUp(type)) {
            sought.set(null);
        }
        EntityPersister persister =
                event.getFactory().getMappingMetamodel().getEntityDescriptor(event.getEntityClassName());
        EntityKey key = restricted.get(persister.getRootEntityName());
        Key scope = key == null ? null : filter.confinement(key.entityType());
        Object result = event.getResult();
        if (key == null || scope == null || result == null || !(isLookUp(type) || Hibernate.isInitialized(result))) {
            return;
        }
        EventSource session = event.getSession();
        boolean own = key.entityType().isInstance(result)
                ? isOwn(result, key, scope)
                : type != LoadEventListener.GET || hasOwnParent(session, persister, event.getEntityId(), result);
        if (own) {
            return;
        } else if (session.getLoadQueryInfluencers().getEnabledCascadingFetchProfile() == CascadingFetchProfile.MERGE) {
            throw new ScopeViolationException("The id of this "
                    + persister.getMappedClass().getSimpleName() + " belongs to a record outside the scope of " + scope
                    + ". Give a new record an id of its own.");
        } else if (!isLookUp(type)) {
            throw outside(session, key, scope);
        }
        event.setResult(null);
    }

    private void loaded(PostLoadEvent event) {
        EntityKey key = restricted.get(event.getPersister().getRootEntityName());
        if (key != null && key.entityType().isInstance(event.getEntity())) {
            Key scope = filter.confinement(key.entityType());
            if (scope != null && !event.getId().equals(sought.get()) && !isOwn(event.getEntity(), key, scope)) {
                throw outside(event.getSession(), key, scope);
            }
        }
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

    /** The session now holds what it must not show, so its transaction may not go on. */
    private static ScopeViolationException outside(EventSource session, EntityKey key, Key scope) {
        session.markForRollbackOnly();
        return new ScopeViolationException(
                "A " + key.entityType().getSimpleName() + " of another partition was reached in"
                        + " the scope of " + scope
                        + ", through an association, a reference or hand-written SQL, which cannot be"
                        + " filtered. Load it with a query, or in Partitions.acrossTenants(...).");
    }
}
