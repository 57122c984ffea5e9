package io.ringroute.internal.jpa.mapping;

import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.key.EntityKeys;
import jakarta.persistence.EntityManagerFactory;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;

/** The entities of the persistence units that use the routed data source. */
public final class JpaCatalog implements Catalog {

    private final ObjectProvider<EntityManagerFactory> factories;
    private final EntityKeys entityKeys;
    private final Map<Class<?>, MappedEntity> entities = new ConcurrentHashMap<>();
    private volatile boolean complete;

    public JpaCatalog(ObjectProvider<EntityManagerFactory> factories, EntityKeys entityKeys) {
        this.factories = factories;
        this.entityKeys = entityKeys;
    }

    public EntityKeys entityKeys() {
        return entityKeys;
    }

    /** The entity's table, whose key has been declared to the keeper. Null if the class is no routed entity. */
    public @Nullable Dataset datasetOf(Class<?> entity) {
        MappedEntity mapped = find(entity);
        return mapped == null ? null : mapped.dataset();
    }

    /** Whether the entity has no key but lives with a partitioned one, so that its rows are on every shard. */
    public boolean followsRoot(Class<?> entity) {
        MappedEntity mapped = find(entity);
        return mapped != null && mapped.follower();
    }

    /** Whether a scope limits the entity, by its own key or that of the entity it lives with. */
    public boolean isScoped(Class<?> entity) {
        MappedEntity mapped = find(entity);
        return mapped != null && mapped.scoped();
    }

    /** Whether the entity has no key but partitioned ones refer to it, so that every shard has a copy of its rows. */
    public boolean isCopied(Class<?> entity) {
        MappedEntity mapped = find(entity);
        return mapped != null && mapped.copied();
    }

    @Override
    public List<Entry> entries() {
        awaitFactories();
        return entities.values().stream()
                .filter(MappedEntity::ownsTable)
                .map(entity -> new Entry(entity.dataset(), entity.type()))
                .sorted(Comparator.comparing(entry -> entry.dataset().name()))
                .toList();
    }

    public void add(Collection<MappedEntity> unit) {
        unit.forEach(entity -> entities.put(entity.type(), entity));
    }

    private @Nullable MappedEntity find(Class<?> type) {
        if (!complete && !entities.containsKey(type)) {
            awaitFactories();
        }
        // A lazy proxy is a subclass.
        for (Class<?> each = type; each != null; each = each.getSuperclass()) {
            MappedEntity mapped = entities.get(each);
            if (mapped != null) {
                return mapped;
            }
        }
        return null;
    }

    /** A factory may be lazy, or be starting in the background. */
    private void awaitFactories() {
        if (!complete) {
            factories.forEach(EntityManagerFactory::getMetamodel);
            complete = true;
        }
    }
}
