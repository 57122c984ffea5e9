package io.ringroute.internal.jpa.event;

import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jpa.mapping.MappedEntity;
import io.ringroute.internal.key.KeyProperty;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.Placement;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.LoadedKeys;
import io.ringroute.internal.scope.Scope;
import java.util.ArrayList;
import java.util.List;
import org.hibernate.bytecode.enhance.spi.LazyPropertyInitializer;
import org.hibernate.engine.spi.EntityEntry;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.event.spi.PostLoadEvent;
import org.hibernate.metamodel.mapping.AttributeMapping;
import org.hibernate.metamodel.mapping.EmbeddableValuedModelPart;
import org.jspecify.annotations.Nullable;

/** Refuses an entity whose key or split key is not the one that it is stored with. */
final class KeyChanges {

    private final SessionShards shards;

    KeyChanges(SessionShards shards) {
        this.shards = shards;
    }

    void loaded(PostLoadEvent event) {
        MappedEntity entity = shards.of(event.getEntity());
        RecordKey key = entity == null ? null : entity.keyIfSet(event.getEntity());
        if (entity != null && key != null) {
            remember(entity, event.getId(), key);
        }
        rememberChild(event.getEntity(), event.getId());
    }

    /** A child's key is not known without its parent, so the shard that it was just read from or written to stands in. */
    void rememberChild(Object instance, @Nullable Object id) {
        MappedEntity entity = shards.of(instance);
        String shard = entity != null && entity.distribution() == Distribution.CHILD ? shards.sql.latestShard() : null;
        if (entity != null && shard != null) {
            remember(entity, id, new RecordKey(shard, null));
        }
    }

    void remember(MappedEntity entity, @Nullable Object id, RecordKey key) {
        if (id != null) {
            shards.loadedKeys.remember(entity.dataset().name(), id, key);
        }
    }

    void checkManaged(Object instance, SharedSessionContractImplementor session) {
        check(instance, session.getPersistenceContextInternal().getEntry(instance));
    }

    /** Compares a managed entity's key with the one that it was loaded with. Hibernate itself refuses a changed id. */
    void check(Object instance, @Nullable EntityEntry entry) {
        MappedEntity entity = shards.of(instance);
        if (entity == null || entity.key() == null || entry == null || entry.getLoadedState() == null) {
            return;
        }
        for (KeyProperty property : entity.key().properties()) {
            Object stored = entity.keyInId().contains(property) ? null : stored(entry, property.attribute());
            // The marker goes first, because equals() would load a proxy.
            Object value = LazyPropertyInitializer.UNFETCHED_PROPERTY.equals(stored) ? null : property.valueIn(stored);
            if (value != null && !value.equals(property.read(instance))) {
                throw LoadedKeys.keyChanged(entity.dataset().label());
            }
        }
    }

    private static @Nullable Object stored(EntityEntry entry, String path) {
        int dot = path.indexOf('.');
        AttributeMapping attribute = entry.getPersister().findAttributeMapping(dot < 0 ? path : path.substring(0, dot));
        Object value = entry.getLoadedState()[attribute.getStateArrayPosition()];
        while (dot >= 0 && value != null) {
            int start = dot + 1;
            dot = path.indexOf('.', start);
            attribute = ((EmbeddableValuedModelPart) attribute)
                    .getEmbeddableTypeDescriptor()
                    .findAttributeMapping(path.substring(start, dot < 0 ? path.length() : dot));
            value = attribute.getValue(value);
        }
        return value;
    }

    /**
     * Looks for a detached entity's row on other shards. A change within one shard is caught after the merge loads the
     * row.
     */
    void checkDetached(Object instance, SharedSessionContractImplementor session) {
        MappedEntity entity = shards.of(instance);
        if (entity == null
                || !entity.isSpread()
                || session.getPersistenceContextInternal().getEntry(instance) != null) {
            return;
        }
        Object id = shards.persister(entity).getIdentifier(instance, session);
        if (id != null && entity.distribution() == Distribution.CHILD) {
            checkDetachedChild(instance, entity, id, session);
        }
        RecordKey key = entity.keyIfSet(instance);
        if (id == null
                || key == null
                || entity.key() == null
                || entity.keyInId().size() == entity.key().properties().size()) {
            return;
        }
        Route route = shards.router.routeRecord(entity.dataset(), key, shards.scope());
        Placement placement = route.topology().placement();
        RecordKey earlier = shards.loadedKeys.otherKey(entity.dataset().name(), id, key);
        List<String> suspects = new ArrayList<>();
        if (shards.loadedKeys.isStrict()) {
            suspects.addAll(placement.owners());
        } else if (earlier != null) {
            suspects.add(placement.ownerOf(earlier.key(), earlier.split()));
        }
        requireAbsent(entity, id, suspects, route.shard(), session);
    }

    private void checkDetachedChild(
            Object instance, MappedEntity entity, Object id, SharedSessionContractImplementor session) {
        Route route = shards.routeOf(instance, shards.scope(), session);
        String shard = route != null ? route.shard() : shards.boundShard(session);
        if (shard != null
                && (shards.loadedKeys.isStrict()
                        || shards.loadedKeys.otherKey(entity.dataset().name(), id, new RecordKey(shard, null)) != null)
                // A rebalance may have moved the child here since.
                && !shards.isOn(session, shard, entity, id)) {
            requireAbsent(entity, id, shards.router.topology().placement().owners(), shard, session);
        }
    }

    /** Refuses if a suspect other than the record's own shard has a row with the id. */
    private void requireAbsent(
            MappedEntity entity,
            Object id,
            List<String> suspects,
            String own,
            SharedSessionContractImplementor session) {
        List<String> others =
                suspects.stream().filter(shard -> !shard.equals(own)).toList();
        if (others.isEmpty()) {
            return;
        }
        Route route = new Route(shards.router.topology(), others, Route.Targeting.SHARD, null);
        Call call = Call.on(entity.dataset(), "exists", false, null);
        // The stored row has another key, which the scope would hide.
        if (!shards.calls
                .scopes()
                .within(Scope.ACROSS_TENANTS, () -> shards.shardsWith(session, entity, id, call, route))
                .isEmpty()) {
            throw LoadedKeys.keyChanged(entity.dataset().label());
        }
    }
}
