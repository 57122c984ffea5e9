package io.ringroute.internal.jpa.event;

import io.ringroute.internal.jdbc.routing.Nesting;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jpa.mapping.Association;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import org.hibernate.LockMode;
import org.hibernate.event.service.spi.EventListenerGroup;
import org.hibernate.event.service.spi.EventListenerRegistry;
import org.hibernate.event.spi.DeleteEvent;
import org.hibernate.event.spi.EventSource;
import org.hibernate.event.spi.EventType;
import org.hibernate.event.spi.FlushEvent;
import org.hibernate.event.spi.InitializeCollectionEvent;
import org.hibernate.event.spi.LoadEvent;
import org.hibernate.event.spi.LoadEventListener;
import org.hibernate.event.spi.LockEvent;
import org.hibernate.event.spi.MergeEvent;
import org.hibernate.event.spi.PersistContext;
import org.hibernate.event.spi.PersistEvent;
import org.hibernate.event.spi.RefreshEvent;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/** Puts routing around Hibernate's own listeners. */
public final class Listeners {

    /**
     * Wraps a listener's call, whose arguments are the event and then the context of a cascade or the type of a load.
     */
    private interface Around {
        void run(Object[] arguments, Runnable proceed);
    }

    private final EventListenerRegistry registry;

    private final SqlRouter sql;

    private Listeners(EventListenerRegistry registry, SqlRouter sql) {
        this.registry = registry;
        this.sql = sql;
    }

    /** Returns what bulk statements, which fire no event, must be run through. */
    public static BulkUnlinks install(
            EventListenerRegistry registry,
            SessionShards shards,
            SideSessions sideSessions,
            ApplicationCallbacks callbacks,
            List<Association> associations) {
        KeyChanges changes = new KeyChanges(shards);
        Ancestry ancestry = new Ancestry(shards, associations);
        References references = new References(shards, ancestry);
        ChildLinks links = new ChildLinks(shards, ancestry, associations);
        EntityLoads loads = new EntityLoads(shards);
        EntityWrites writes = new EntityWrites(shards, changes, references, links, loads);
        Listeners listeners = new Listeners(registry, shards.sql);

        MissingKeys keys = new MissingKeys(shards, callbacks, writes::lacksShard);
        listeners.around(EventType.PERSIST, (event, proceed) -> {
            PersistEvent persist = (PersistEvent) event[0];
            keys.persist(persist.getObject(), persist.getSession(), () -> writes.persist(persist, proceed));
        });
        listeners.around(EventType.PERSIST_ONFLUSH, (event, proceed) -> {
            PersistEvent persist = (PersistEvent) event[0];
            keys.persistAtFlush(
                    persist.getObject(),
                    persist.getSession(),
                    (PersistContext) event[1],
                    () -> writes.persistAtFlush(persist, proceed));
        });
        listeners.around(EventType.MERGE, (event, proceed) -> {
            MergeEvent merge = (MergeEvent) event[0];
            keys.merge(merge.getOriginal(), merge.getSession(), () -> writes.merge(merge, proceed));
        });
        listeners.around(EventType.DELETE, (event, proceed) -> {
            DeleteEvent delete = (DeleteEvent) event[0];
            if (event.length > 1 || delete.isOrphanRemovalBeforeUpdates()) {
                shards.following(proceed);
            } else {
                writes.write("remove", delete.getObject(), delete.getSession(), proceed);
            }
        });
        listeners.around(EventType.LOAD, (event, proceed) -> {
            LoadEvent load = (LoadEvent) event[0];
            sideSessions.load(
                    load.getSession(), () -> loads.load(load, (LoadEventListener.LoadType) event[1], proceed));
        });
        listeners.around(EventType.INIT_COLLECTION, (event, proceed) -> {
            InitializeCollectionEvent collection = (InitializeCollectionEvent) event[0];
            sideSessions.load(
                    collection.getSession(),
                    () -> loads.beside(collection.getAffectedOwnerOrNull(), collection.getSession(), false, proceed));
        });
        listeners.around(EventType.REFRESH, (event, proceed) -> {
            RefreshEvent refresh = (RefreshEvent) event[0];
            loads.beside(
                    refresh.getObject(),
                    refresh.getSession(),
                    refresh.getLockMode().greaterThan(LockMode.READ),
                    proceed);
        });
        listeners.around(EventType.LOCK, (event, proceed) -> {
            LockEvent lock = (LockEvent) event[0];
            loads.beside(lock.getObject(), lock.getSession(), true, proceed);
        });
        Around flush = (event, proceed) -> shards.within(
                Nesting.FLUSH, references.explaining(null, ((FlushEvent) event[0]).getSession(), proceed));
        listeners.around(EventType.FLUSH, flush);
        listeners.around(EventType.AUTO_FLUSH, flush);

        // An identity insert, which runs inside its own save, first sends all the inserts that wait for a flush or for
        // it.
        registry.getEventListenerGroup(EventType.PRE_INSERT).prependListener(event -> {
            if (event.getSession() instanceof EventSource session
                    && (session.getActionQueue().numberOfInsertions() > 0
                            || session.getActionQueue().hasUnresolvedEntityInsertActions())) {
                shards.sql.beginsToFlush();
            }
            return false;
        });

        registry.getEventListenerGroup(EventType.POST_LOAD)
                .prependListener(event -> shards.origins(event.getSession()).loaded());
        registry.getEventListenerGroup(EventType.POST_LOAD).appendListener(changes::loaded);
        registry.getEventListenerGroup(EventType.FLUSH_ENTITY)
                .appendListener(event -> changes.check(event.getEntity(), event.getEntityEntry()));
        registry.getEventListenerGroup(EventType.PRE_UPDATE)
                .appendListener(event -> links.beforeRow(
                        event.getSession(), event.getEntity(), event.getId(), event.getOldState(), event.getState()));
        registry.getEventListenerGroup(EventType.PRE_INSERT).appendListener(writes::beforeRow);
        registry.getEventListenerGroup(EventType.PRE_UPDATE).appendListener(writes::beforeRow);
        registry.getEventListenerGroup(EventType.PRE_UPSERT).appendListener(writes::beforeRow);
        registry.getEventListenerGroup(EventType.PRE_DELETE).appendListener(writes::beforeDelete);
        registry.getEventListenerGroup(EventType.PRE_COLLECTION_RECREATE).appendListener(references::checkElements);
        registry.getEventListenerGroup(EventType.PRE_COLLECTION_UPDATE).appendListener(references::checkElements);
        registry.getEventListenerGroup(EventType.PRE_COLLECTION_REMOVE).appendListener(references::bindToOwner);
        registry.getEventListenerGroup(EventType.PRE_INSERT)
                .appendListener(
                        event -> links.beforeRow(event.getSession(), event.getEntity(), null, null, event.getState()));
        registry.getEventListenerGroup(EventType.PRE_DELETE)
                .appendListener(event ->
                        links.beforeRow(event.getSession(), event.getEntity(), null, event.getDeletedState(), null));
        registry.getEventListenerGroup(EventType.POST_INSERT).appendListener(links::inserted);
        registry.getEventListenerGroup(EventType.POST_INSERT)
                .appendListener(event -> changes.rememberChild(event.getEntity(), event.getId()));
        registry.getEventListenerGroup(EventType.PRE_COLLECTION_RECREATE).appendListener(links::beforeCollection);
        registry.getEventListenerGroup(EventType.PRE_COLLECTION_UPDATE).appendListener(links::beforeCollection);
        registry.getEventListenerGroup(EventType.PRE_COLLECTION_REMOVE).appendListener(links::beforeCollection);
        new HomeRows(shards).install(registry);
        return new BulkUnlinks(shards, ancestry, links);
    }

    private <T> void around(EventType<T> type, Around around) {
        EventListenerGroup<T> group = registry.getEventListenerGroup(type);
        List<T> originals = new ArrayList<>();
        group.fireEventOnEachListener(originals, (listener, list) -> list.add(listener));
        Class<T> listenerType = type.baseListenerInterface();
        InvocationHandler handler = (proxy, method, arguments) -> {
            if (method.getDeclaringClass() == Object.class) {
                return method.invoke(around, arguments);
            }
            return sql.<@Nullable Object>withRouteLock(() -> {
                around.run(
                        arguments,
                        () -> originals.forEach(listener -> ReflectionUtils.invokeMethod(method, listener, arguments)));
                return null;
            });
        };
        group.clearListeners();
        group.appendListener(listenerType.cast(
                Proxy.newProxyInstance(listenerType.getClassLoader(), new Class<?>[] {listenerType}, handler)));
    }
}
