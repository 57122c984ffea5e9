package io.ringroute.internal.jpa.mapping;

import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.key.EntityKeys;
import jakarta.persistence.EntityManagerFactory;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;

/** The entities of the persistence units that use the routed data source. */
public final class JpaCatalog implements Catalog.Source {

    private static final Pattern NAME_PART = Pattern.compile("\"[^\"]+\"|`[^`]+`|[^.]+");

    private final ObjectProvider<EntityManagerFactory> factories;
    private final EntityKeys entityKeys;
    private final SqlCatalog tables;
    private final Map<Class<?>, MappedEntity> entities = new ConcurrentHashMap<>();
    private volatile boolean complete;

    public JpaCatalog(ObjectProvider<EntityManagerFactory> factories, EntityKeys entityKeys, SqlCatalog tables) {
        this.tables = tables;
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

    /** Whether every shard has the entity's rows, which a foreign key or a setting can say as well as the mapping. */
    public boolean isReference(Dataset entity) {
        return entity.distribution() == Distribution.REFERENCE
                || (entity.distribution() == Distribution.HOME
                        && tableOf(entity).distribution() == Distribution.REFERENCE);
    }

    private Relation tableOf(Dataset entity) {
        return tables.find(NAME_PART
                .matcher(entity.name())
                .results()
                .map(MatchResult::group)
                .toList());
    }

    /** Refuses unless the shards have the home shard's rows of this entity, or a setting says where its rows are. */
    public void requireCopies(Dataset entity, List<String> shards) {
        Relation table = tableOf(entity);
        if (table.distribution() == Distribution.HOME) {
            tables.requireCopies(table, shards);
        }
    }

    @Override
    public List<Catalog.Entry> entries() {
        awaitFactories();
        return entities.values().stream()
                .filter(MappedEntity::ownsTable)
                .map(entity -> new Catalog.Entry(entity.dataset(), entity.type()))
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
