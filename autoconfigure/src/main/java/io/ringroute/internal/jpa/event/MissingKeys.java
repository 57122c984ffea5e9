package io.ringroute.internal.jpa.event;

import io.ringroute.RoutingException;
import io.ringroute.internal.jpa.mapping.MappedEntity;
import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyProperty;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.scope.Scope;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.hibernate.engine.spi.EntityEntry;
import org.hibernate.event.spi.EventSource;
import org.hibernate.event.spi.PersistContext;
import org.hibernate.generator.Generator;
import org.hibernate.generator.internal.TenantIdGeneration;
import org.hibernate.id.IncrementGenerator;
import org.hibernate.id.NativeGenerator;
import org.hibernate.id.PersistentIdentifierGenerator;
import org.hibernate.metamodel.mapping.AttributeMapping;
import org.hibernate.metamodel.mapping.CompositeIdentifierMapping;
import org.hibernate.persister.entity.EntityPersister;
import org.jspecify.annotations.Nullable;

/**
 * Finds the key of an entity that is persisted or merged without one. The entity's {@code @PrePersist} callbacks have the
 * first say, then the scope, then Hibernate's own tenant.
 */
final class MissingKeys {

    private final SessionShards shards;
    private final ApplicationCallbacks callbacks;
    private final Predicate<EventSource> lacksShard;

    MissingKeys(SessionShards shards, ApplicationCallbacks callbacks, Predicate<EventSource> lacksShard) {
        this.shards = shards;
        this.callbacks = callbacks;
        this.lacksShard = lacksShard;
    }

    void persist(Object instance, EventSource session, Runnable save) {
        supply(instance, session, false, null, save);
    }

    void persistAtFlush(Object instance, EventSource session, PersistContext flush, Runnable save) {
        supply(instance, session, false, flush, save);
    }

    void merge(Object instance, EventSource session, Runnable save) {
        supply(instance, session, true, null, save);
    }

    private void supply(
            Object instance, EventSource session, boolean merging, @Nullable PersistContext flush, Runnable save) {
        MappedEntity entity = shards.of(instance);
        if (entity == null
                || entity.key() == null
                || session.getPersistenceContextInternal().getEntry(instance) != null) {
            save.run();
            return;
        }
        EntityPersister persister = shards.persister(entity);
        boolean hasCallback = callbacks.hasPrePersist(instance);
        boolean missing = unsetPart(entity, instance) != null;
        boolean mayBeStored = missing && merging && persister.getIdentifier(instance, session) != null;
        // No callback runs for a stored row, and Hibernate builds a composite id before the callbacks.
        if (missing && (!hasCallback || mayBeStored || hasKeyInCompositeId(entity, instance, session))) {
            fill(entity, instance, session, flush);
        }
        KeyProperty unset = missing ? unsetPart(entity, instance) : null;
        if (!hasCallback) {
            if (mayBeStored && unset != null) {
                throw EntityKey.nullKey(entity.dataset().label(), unset.attribute());
            }
            save.run();
            return;
        }
        // Hibernate draws the id before the callbacks, but only the key can say whose sequence to ask.
        boolean early =
                unset != null && !mayBeStored && asksShard(persister.getGenerator()) && lacksShard.test(session);
        if (early) {
            callbacks.prePersist(instance);
        }
        callbacks.aroundPrePersist(
                instance.getClass(),
                (saved, prePersist) -> {
                    if (!early) {
                        prePersist.run();
                    }
                    fill(entity, saved, session, flush);
                    bind(entity, saved, session);
                },
                save);
    }

    private static @Nullable KeyProperty unsetPart(MappedEntity entity, Object instance) {
        for (KeyProperty part : Objects.requireNonNull(entity.key()).properties()) {
            if (part.isUnset(instance)) {
                return part;
            }
        }
        return null;
    }

    private boolean hasKeyInCompositeId(MappedEntity entity, Object instance, EventSource session) {
        EntityPersister persister = shards.persister(entity);
        return !entity.keyInId().isEmpty()
                && persister.getIdentifierMapping() instanceof CompositeIdentifierMapping
                && persister.getIdentifier(instance, session) != null;
    }

    private static boolean asksShard(Generator ids) {
        return ids instanceof PersistentIdentifierGenerator
                || ids instanceof NativeGenerator
                || ids instanceof IncrementGenerator;
    }

    private void fill(MappedEntity entity, Object instance, EventSource session, @Nullable PersistContext flush) {
        if (unsetPart(entity, instance) == null) {
            return;
        }
        EntityKey key = Objects.requireNonNull(entity.key());
        EntityPersister persister = shards.persister(entity);
        Key scope = shards.scopeKey(entity);
        if (scope != null) {
            key.fill(instance, scope, true, (part, value) -> {
                if (part.path().equals(persister.getIdentifierPropertyName())
                        && persister.getGenerator().generatesOnInsert()) {
                    return null;
                }
                // The flush's context remembers that the session has been checked.
                if (flush != null && flush.add(this)) {
                    requireSoleKey(scope, entity, session);
                }
                Class<?> target = part.target();
                return target == null ? value : session.getReference(target, value);
            });
        }
        // Hibernate sets a @TenantId only as it writes the row, which is too late to choose the shard.
        Object tenant = session.getTenantIdentifierValue();
        for (KeyProperty part : key.parts()) {
            AttributeMapping attribute = tenant == null ? null : persister.findAttributeMapping(part.path());
            if (attribute != null
                    && attribute.getGenerator() instanceof TenantIdGeneration
                    && part.isUnset(instance)
                    && !session.isRootTenant()) {
                attribute.setValue(instance, tenant);
            }
        }
    }

    /** A flush may cascade from an owner that was changed in an earlier scope, which had another key. */
    private void requireSoleKey(Key scope, MappedEntity entity, EventSource session) {
        for (Map.Entry<Object, EntityEntry> managed :
                session.getPersistenceContextInternal().reentrantSafeEntityEntries()) {
            MappedEntity other = shards.of(managed.getKey());
            RecordKey key = other == null || !other.scoped() ? null : other.keyIfSet(managed.getKey());
            if (key != null && !key.key().equals(scope.text())) {
                throw new RoutingException("A flush in the scope of " + scope + " found a new "
                        + entity.dataset().label() + " with a null key, but the EntityManager holds another key's"
                        + " records too. Set the key, or flush in the scope that adds the entity.");
            }
        }
    }

    /** Checks a callback's key against the scope, and chooses the shard before an identity insert or a cascade needs it. */
    private void bind(MappedEntity entity, Object instance, EventSource session) {
        RecordKey key = entity.keyIfSet(instance);
        if (key != null) {
            Scope scope = Objects.requireNonNullElse(shards.scope(), Scope.ACROSS_TENANTS);
            String shard =
                    shards.router.routeRecord(entity.dataset(), key, scope).shard();
            shards.bind(session, shard, entity.dataset().label());
        }
    }
}
