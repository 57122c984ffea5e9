package io.ringroute.internal.jpa.event;

import io.ringroute.RoutingException;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.routing.Access;
import io.ringroute.internal.jpa.mapping.MappedEntity;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.key.KeyProperty;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scope;
import java.util.List;
import java.util.Objects;
import org.hibernate.Hibernate;
import org.hibernate.LockMode;
import org.hibernate.engine.spi.EntityKey;
import org.hibernate.event.spi.EventSource;
import org.hibernate.event.spi.LoadEvent;
import org.hibernate.event.spi.LoadEventListener;
import org.hibernate.event.spi.LoadEventListener.LoadType;
import org.jspecify.annotations.Nullable;

/** Routes loads by id, and loads of what an entity refers to. */
final class EntityLoads {

    private final SessionShards shards;

    EntityLoads(SessionShards shards) {
        this.shards = shards;
    }

    void load(LoadEvent event, LoadType type, Runnable hibernates) {
        MappedEntity entity = shards.named(event.getEntityClassName());
        EventSource session = event.getSession();
        Runnable proceed = apart(
                session,
                entity == null || entity.distribution() != Distribution.CHILD
                        ? hibernates
                        : () -> shards.unlinked.visibleTo(
                                session,
                                session.generateEntityKey(event.getEntityId(), shards.persister(entity)),
                                () -> {
                                    hibernates.run();
                                    return event;
                                }));
        boolean lazy = type.equals(LoadEventListener.IMMEDIATE_LOAD);
        boolean asked = type.equals(LoadEventListener.GET) || type.equals(LoadEventListener.RELOAD);
        if (entity != null && entity.isSpread() && (asked || type.equals(LoadEventListener.LOAD))) {
            checkManaged(entity, event, asked);
        }
        if (entity == null
                || !(asked || lazy)
                || isPinnedFor(entity)
                || isInSession(entity, event)
                || (lazy && entity.distribution() == Distribution.REFERENCE)) {
            shards.loading(proceed);
            return;
        }
        String bound = shards.boundShard(session);
        boolean spans = shards.origins(session).spansShards();
        // What a loaded entity refers to belongs to its transaction, whichever scope the reference is used in.
        Route route = route(
                entity,
                event,
                lazy && entity.isSpread() && (bound != null || spans) ? Scope.ACROSS_TENANTS : shards.scope());
        Call call = Call.on(entity.dataset(), "find", false, null);
        String origin = lazy && spans
                ? shards.origins(session)
                        .shardOf(session.generateEntityKey(event.getEntityId(), shards.persister(entity)))
                : null;
        String first = origin != null ? origin : bound;
        if (route.isSingle() && origin == null) {
            shards.dispatch(session, call, route, proceed);
        } else if (route.isSingle()) {
            shards.dispatch(session, call, route, shards.toLoadFrom(route.shard(), session), proceed);
        } else if (first != null && route.shards().contains(first)) {
            Route there = new Route(route.topology(), List.of(first), Route.Targeting.SHARD, null);
            shards.dispatch(session, call, there, shards.toLoadFrom(first, session), proceed);
            if (event.getResult() == null) {
                List<String> others = route.shards().stream()
                        .filter(shard -> !shard.equals(first))
                        .toList();
                search(
                        entity,
                        event,
                        call,
                        new Route(route.topology(), others, route.targeting(), route.key()),
                        proceed);
            }
        } else {
            search(entity, event, call, route, proceed);
        }
    }

    /** Whether a call around this load has chosen a shard that has the entity's table. */
    private boolean isPinnedFor(MappedEntity entity) {
        Access pin = shards.sql.context().access();
        return shards.sql.isPinned()
                && (entity.isSpread()
                        ? pin == Access.KEYED || pin == Access.BESIDE
                        : entity.distribution() != Distribution.HOME || pin == Access.HOME);
    }

    /** Keeps Hibernate from batching this load with the session's pending loads from other shards or scopes. */
    private Runnable apart(EventSource session, Runnable load) {
        return () -> {
            shards.origins(session).beforeLoad();
            load.run();
        };
    }

    /** Refuses a look-up or a reference that the session would answer with another shard's record of the same id. */
    private void checkManaged(MappedEntity entity, LoadEvent event, boolean asked) {
        EventSource session = event.getSession();
        EntityKey id = session.generateEntityKey(event.getEntityId(), shards.persister(entity));
        boolean managed = session.getPersistenceContextInternal().containsEntityHolder(id);
        Scope scope = shards.scope();
        boolean narrow = scope != null && (scope.key() != null || scope.shard() != null);
        if ((asked && !managed) || !(narrow || shards.sql.isPinned())) {
            return;
        }
        List<String> wanted = shards.sql.isPinned()
                ? List.of(shards.sql.presentShard())
                : route(entity, event, scope).shards();
        SessionOrigins.Tracker origins = shards.origins(session);
        for (String shard : wanted) {
            // A scope hides a keyed neighbour by itself, so refuse only if this shard has the id too.
            if (origins.otherShard(id, shard) != null
                    && ((wanted.size() == 1
                                    && (scope == null || scope.key() == null)
                                    && (narrow || !origins.spansShards()))
                            || shards.isOn(session, shard, entity, event.getEntityId()))) {
                origins.requireFrom(shard, id);
            }
        }
        if (!managed && wanted.size() == 1) {
            origins.moveTo(wanted.get(0));
        }
    }

    private void search(MappedEntity entity, LoadEvent event, Call call, Route route, Runnable proceed) {
        String shard = shardWith(event.getSession(), entity, event.getEntityId(), call, route);
        if (shard != null) {
            boolean beside = shards.boundShard(event.getSession()) != null
                    && !event.getLockOptions().getLockMode().greaterThan(LockMode.READ)
                    && shards.calls.mayReadBeside();
            shards.on(
                    event.getSession(),
                    shard,
                    beside ? Access.BESIDE : Access.KEYED,
                    entity.dataset().label(),
                    proceed);
        }
    }

    /** The shard on which a look-up by id would find the entity, or null if it would find none. */
    @Nullable
    String locate(EventSource session, EntityKey id) {
        MappedEntity entity =
                Objects.requireNonNull(shards.named(id.getPersister().getEntityName()));
        Route route = shards.router.route(entity.dataset(), keyIn(entity, id.getIdentifier(), session), shards.scope());
        return shardWith(session, entity, id.getIdentifier(), Call.on(entity.dataset(), "find", false, null), route);
    }

    private @Nullable String shardWith(EventSource session, MappedEntity entity, Object id, Call call, Route route) {
        shards.calls.admit(call, route);
        List<String> found = shards.shardsWith(session, entity, id, call, route);
        if (found.size() > 1) {
            throw new RoutingException(
                    "Shards " + found + " each have a " + entity.dataset().label()
                            + " with this id. Look it up in Partitions.call(key, ...), and use ids that are unique everywhere.");
        }
        return found.isEmpty() ? null : found.get(0);
    }

    private boolean isInSession(MappedEntity entity, LoadEvent event) {
        EventSource session = event.getSession();
        return session.getPersistenceContextInternal()
                .containsEntity(session.generateEntityKey(event.getEntityId(), shards.persister(entity)));
    }

    private Route route(MappedEntity entity, LoadEvent event, @Nullable Scope scope) {
        Router router = shards.router;
        if (entity.distribution() == Distribution.REFERENCE) {
            return router.routeReference(scope, shards.boundShard(event.getSession()));
        }
        return router.route(entity.dataset(), keyIn(entity, event.getEntityId(), event.getSession()), scope);
    }

    private KeyFilter keyIn(MappedEntity entity, Object id, EventSource session) {
        KeyFilter filter = KeyFilter.ANY;
        // A blank instance has no associations to read a key from.
        if (entity.key() != null
                && !entity.keyInId().isEmpty()
                && entity.keyInId().stream().allMatch(part -> part.target() == null)) {
            Object blank = shards.persister(entity).instantiate(id, session);
            for (KeyProperty property : entity.keyInId()) {
                Object value = property.read(blank);
                filter = filter.and(
                        value == null
                                ? KeyFilter.NONE
                                : KeyFilter.equalTo(
                                        entity.key().properties().indexOf(property), KeyText.ofPart(value)));
            }
        }
        return filter;
    }

    /** Runs a refresh, a lock or the load of a lazy collection on the shard of the managed entity. */
    void beside(@Nullable Object owner, EventSource session, boolean locks, Runnable hibernates) {
        Runnable proceed = apart(session, hibernates);
        Object instance = owner == null || !Hibernate.isInitialized(owner) ? null : Hibernate.unproxy(owner);
        MappedEntity entity = instance == null ? null : shards.of(instance);
        if (instance == null || entity == null) {
            shards.loading(proceed);
            return;
        } else if (entity.distribution() == Distribution.HOME && shards.router.hasSeveralShards()) {
            String home = shards.router.routeUnkeyed(shards.scope()).shard();
            shards.on(session, home, Access.HOME, entity.dataset().label(), proceed);
            return;
        }
        String origin = entity.isSpread() ? shards.originOf(instance, session) : null;
        if (origin != null) {
            String shard = Objects.requireNonNullElse(shards.ownerOf(instance), origin);
            Access access = locks ? Access.KEYED : shards.toLoadFrom(shard, session);
            shards.on(session, shard, access, entity.dataset().label(), proceed);
            return;
        }
        Route route = shards.routeOf(instance, Scope.ACROSS_TENANTS, session);
        if (route == null) {
            shards.requireOrigin(instance, session);
        }
        if (route == null || (route.key() == null && (shards.sql.isPinned() || shards.boundShard(session) != null))) {
            shards.loading(proceed);
        } else {
            shards.on(
                    session,
                    route.shard(),
                    Access.to(entity.distribution()),
                    entity.dataset().label(),
                    proceed);
        }
    }
}
