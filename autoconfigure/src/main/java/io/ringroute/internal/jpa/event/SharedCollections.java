package io.ringroute.internal.jpa.event;

import io.ringroute.ScopeViolationException;
import io.ringroute.internal.jpa.mapping.HibernateFields;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.PrivateField;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import org.hibernate.SessionEventListener;
import org.hibernate.collection.spi.PersistentCollection;
import org.hibernate.engine.spi.PersistenceContext;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.event.service.spi.EventListenerRegistry;
import org.hibernate.event.spi.AbstractCollectionEvent;
import org.hibernate.event.spi.EventType;
import org.hibernate.event.spi.PreCollectionRemoveEvent;
import org.hibernate.persister.collection.CollectionPersister;
import org.jspecify.annotations.Nullable;

/**
 * Guards the collections whose owner all tenants share but whose elements belong to tenants, such as a product's order
 * lines. The tenant filter loads only the scope's elements, and Hibernate takes those for the whole collection. So the
 * loaded part must neither be shown to another scope nor be written back in place of the whole.
 */
public final class SharedCollections {

    private final Scopes scopes;
    private final Set<String> roles = ConcurrentHashMap.newKeySet();
    private final Map<String, String> rolesByUnfilteredSql = new ConcurrentHashMap<>();

    /** The key of the scope in which each session last read. */
    private final Map<SharedSessionContractImplementor, Optional<Key>> lastKeys =
            Collections.synchronizedMap(new WeakHashMap<>());

    public SharedCollections(Scopes scopes) {
        this.scopes = scopes;
    }

    /** Guards the collections that have these roles in Hibernate. */
    public void install(SessionFactoryImplementor factory, Set<String> shared) {
        if (shared.isEmpty()) {
            return;
        }
        shared.stream()
                .sorted()
                .forEach(role -> add(factory.getMappingMetamodel().getCollectionDescriptor(role)));
        EventListenerRegistry registry = factory.getEventListenerRegistry();
        registry.getEventListenerGroup(EventType.LOAD).prependListener((event, type) -> checkRead(event.getSession()));
        registry.getEventListenerGroup(EventType.POST_LOAD).prependListener(event -> lastKey(event.getSession()));
        registry.getEventListenerGroup(EventType.PRE_COLLECTION_UPDATE).prependListener(this::checkWrite);
        registry.getEventListenerGroup(EventType.PRE_COLLECTION_REMOVE).prependListener(this::checkWrite);
    }

    private void add(CollectionPersister collection) {
        if (collection.hasCache()) {
            throw new SetupException(
                    nameOf(collection.getRole())
                            + " is in Hibernate's second-level cache, which would give one tenant another's elements.",
                    "Remove the collection's @Cache.");
        }
        roles.add(collection.getRole());
        for (PrivateField<String> field : HibernateFields.unfilteredCollectionSql()) {
            String sql = field.read(collection);
            if (sql != null) {
                rolesByUnfilteredSql.merge(sql, nameOf(collection.getRole()), (one, other) -> one + " or " + other);
            }
        }
    }

    /** Returns the statement, unless it would count or search every tenant's elements in a key's scope. */
    public String checked(String sql) {
        String name = roles.isEmpty() ? null : rolesByUnfilteredSql.get(sql);
        if (name != null && presentKey() != null) {
            throw new ScopeViolationException("Hibernate.size, isEmpty and contains cannot limit " + name
                    + " to the scope of " + presentKey() + ". Call the collection's own size() or contains(...).");
        }
        return sql;
    }

    private void checkRead(SharedSessionContractImplementor session) {
        PersistenceContext context = session.getPersistenceContextInternal();
        if (Objects.equals(lastKey(session), presentKey()) || context.isFlushing()) {
            return;
        }
        context.forEachCollectionEntry(
                (collection, entry) -> {
                    // A directly accessible collection was made by the application, not loaded.
                    if (collection.wasInitialized()
                            && !collection.isDirectlyAccessible()
                            && entry.getRole() != null
                            && roles.contains(entry.getRole())) {
                        throw new ScopeViolationException("This EntityManager has loaded " + nameOf(entry.getRole())
                                + " in another scope, where it has other elements. Call EntityManager.clear()"
                                + " between scopes, or replace the association with a query.");
                    }
                },
                false);
        lastKeys.put(session, Optional.ofNullable(presentKey()));
    }

    private void checkWrite(AbstractCollectionEvent event) {
        CollectionPersister persister = event.getCollectionPersister();
        PersistentCollection<?> collection = event.getCollection();
        if (roles.contains(persister.getRole())
                && !persister.isInverse()
                && (presentKey() != null || lastKey(event.getSession()) != null)
                && (event instanceof PreCollectionRemoveEvent
                        || persister.hasIndex()
                        || collection.empty()
                        || collection.needsRecreate(persister))) {
            throw new ScopeViolationException("This change rewrites all of " + nameOf(persister.getRole())
                    + ", and would drop the elements of other tenants. Load and change it in"
                    + " Partitions.acrossTenants(...), or let the elements own the association.");
        }
    }

    /** Begins to watch the session's statements, if this is the first time that it is seen. */
    private @Nullable Key lastKey(SharedSessionContractImplementor session) {
        return lastKeys.computeIfAbsent(session, first -> {
                    session.getEventListenerManager().addListener(new SessionEventListener() {
                        @Override
                        public void jdbcPrepareStatementStart() {
                            checkRead(session);
                        }
                    });
                    return Optional.ofNullable(presentKey());
                })
                .orElse(null);
    }

    private @Nullable Key presentKey() {
        Scope scope = scopes.current();
        return scope == null ? null : scope.key();
    }

    /** Entity and property, without the package or an enclosing class. */
    private static String nameOf(String role) {
        int entityEnd = role.lastIndexOf('.');
        return role.substring(Math.max(role.lastIndexOf('.', entityEnd - 1), role.lastIndexOf('$')) + 1);
    }
}
