package io.ringroute.internal.mongodb.catalog;

import io.ringroute.ReferenceData;
import io.ringroute.RoutingException;
import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.EntityKeys;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.mongodb.key.KeyField;
import io.ringroute.internal.mongodb.shard.MongoStore;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.TopologyRecord;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.topology.TopologyKeeper;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.data.mongodb.core.convert.MongoConverter;
import org.springframework.data.mongodb.core.mapping.MongoPersistentEntity;
import org.springframework.data.mongodb.core.mapping.MongoPersistentProperty;
import org.springframework.util.PatternMatchUtils;

/** Finds a collection's key: from an entity, else from the configuration, else from the stored topology. */
public final class MongoCatalog implements Catalog.Source {

    /** A key path given in configuration. The name may have {@code *} in it. */
    public record Configured(String name, KeyDefinition key, boolean scoped) {}

    private final Catalog catalog;
    private final TopologyKeeper keeper;
    private final Router router;
    private final EntityKeys entityKeys;
    private final MongoStore store;
    private final Supplier<MongoConverter> converter;
    private final List<CollectionKey> configured;
    private final Map<String, CollectionKey> mapped = new ConcurrentHashMap<>();
    private final Map<String, Class<?>> types = new ConcurrentHashMap<>();
    private final Map<Class<?>, CollectionKey> descriptions = new ConcurrentHashMap<>();

    /** The converter is built on our factory, so it comes late. */
    public MongoCatalog(
            Catalog catalog,
            TopologyKeeper keeper,
            Router router,
            EntityKeys entityKeys,
            MongoStore store,
            Supplier<MongoConverter> converter,
            List<Configured> configured) {
        this.catalog = catalog;
        this.keeper = keeper;
        this.router = router;
        this.entityKeys = entityKeys;
        this.store = store;
        this.converter = converter;
        this.configured = configured.stream()
                .map(each -> CollectionKey.unmapped(
                        each.name(), each.key(), each.scoped(), store.direct().uuids()))
                .toList();
        this.configured.forEach(key -> store.declare(keeper, key));
    }

    public CollectionKey lookup(String collection) {
        CollectionKey known = mapped.get(collection);
        if (known != null) {
            return known;
        }
        // An entity without @Document becomes known only when it is first used, so a miss is not remembered.
        List<MongoPersistentEntity<?>> entities = new ArrayList<>();
        for (MongoPersistentEntity<?> entity :
                converter.get().getMappingContext().getPersistentEntities()) {
            if (collection.equals(fixedCollection(entity))) {
                entities.add(entity);
            }
        }
        entities.sort(Comparator.comparing(MongoPersistentEntity::getName));
        if (!entities.isEmpty()) {
            return register(collection, entities);
        }
        CollectionKey given = configuredFor(collection);
        if (given != null) {
            return given;
        }
        for (Map.Entry<String, KeyDefinition> recorded :
                router.topology().record().keys().entrySet()) {
            if (PatternMatchUtils.simpleMatch(recorded.getKey(), TopologyRecord.keyId(Store.MONGODB, collection))) {
                return CollectionKey.unmapped(
                        collection, recorded.getValue(), true, store.direct().uuids());
            }
        }
        return CollectionKey.none(collection, collection);
    }

    /** Whether every shard has a copy of the collection. */
    public boolean isReference(String collection) {
        return !lookup(collection).isPartitioned()
                && catalog.distributionOf(Store.MONGODB, collection) == Distribution.REFERENCE
                && store.options().viewSource(collection) == null;
    }

    /** Refuses an entity with a key in a collection that is not placed by that key. Null if all is well. */
    public @Nullable RoutingException misplacement(Class<?> type, String collection) {
        EntityKey key = entityKeys.of(type);
        if (key == null || type.equals(types.get(collection))) {
            return null;
        }
        MongoPersistentEntity<?> entity = entityOf(type);
        List<String> paths = pathsOf(describe(entity, key));
        if (!lookup(collection).isPartitioned() && collection.equals(fixedCollection(entity))) {
            mapped.remove(collection);
        }
        return paths.equals(pathsOf(lookup(collection)))
                ? null
                : new RoutingException(
                        type.getSimpleName() + " has the key " + paths + ", but the collection "
                                + KeyText.quote(collection)
                                + " is not partitioned by it. List the collection, or a pattern for its name, under ringroute.mongodb.collections.");
    }

    /**
     * For a collection without a key: refuses it in a scope if an entity with a key names it by an expression. A call
     * through the driver's own interfaces names no entity class, and would reach every tenant.
     */
    public void refuseUnlisted(String collection, @Nullable Scope scope) {
        if (mapped.containsKey(collection)) {
            return;
        }
        for (MongoPersistentEntity<?> entity :
                converter.get().getMappingContext().getPersistentEntities()) {
            EntityKey key = fixedCollection(entity) == null ? entityKeys.of(entity.getType()) : null;
            RoutingException refusal = key != null
                            && namesNow(entity, collection)
                            && router.tenantKey(describe(entity, key).dataset(), scope) != null
                    ? misplacement(entity.getType(), collection)
                    : null;
            if (refusal != null) {
                throw refusal;
            }
        }
    }

    /** Refuses a call with this entity class where the class must be limited to the scope, and the collection cannot be. */
    public void requireLimited(Class<?> type, EntityKey key, String collection, @Nullable Scope scope) {
        RoutingException refusal = lookup(collection).isPartitioned() ? null : misplacement(type, collection);
        if (refusal != null && router.tenantKey(describe(entityOf(type), key).dataset(), scope) != null) {
            throw refusal;
        }
    }

    /** Learns of an entity that may have been mapped by another converter than the application's main one. */
    public void learn(Class<?> type) {
        String collection = fixedCollection(entityOf(type));
        if (collection != null) {
            RoutingException unused = misplacement(type, collection);
        }
    }

    /** False for a projection. */
    public boolean isEntityOf(Class<?> type, String collection) {
        MongoPersistentEntity<?> entity = Proxy.isProxyClass(type)
                ? null
                : converter().getMappingContext().getPersistentEntity(type);
        return entity != null
                && (entity.isAnnotationPresent(org.springframework.data.mongodb.core.mapping.Document.class)
                        || entityKeys.of(type) != null
                        || namesNow(entity, collection));
    }

    public EntityKeys entityKeys() {
        return entityKeys;
    }

    public MongoStore store() {
        return store;
    }

    public MongoConverter converter() {
        return converter.get();
    }

    private MongoPersistentEntity<?> entityOf(Class<?> type) {
        return converter().getMappingContext().getRequiredPersistentEntity(type);
    }

    private static boolean namesNow(MongoPersistentEntity<?> entity, String collection) {
        try {
            return collection.equals(entity.getCollection());
        } catch (RuntimeException needsAnotherContext) {
            return false;
        }
    }

    @Override
    public List<Catalog.Entry> entries() {
        Set<Class<?>> embedded = new HashSet<>();
        entities()
                .forEach(entity ->
                        entity.forEach((MongoPersistentProperty property) -> embedded.add(property.getActualType())));
        SortedMap<String, Catalog.Entry> entries = new TreeMap<>();
        configured.forEach(key -> entries.put(key.dataset().name(), new Catalog.Entry(key.dataset(), null)));
        entities()
                .filter(entity ->
                        entity.isAnnotationPresent(org.springframework.data.mongodb.core.mapping.Document.class)
                                || (!embedded.contains(entity.getType()) && entity.hasIdProperty()))
                .map(MongoCatalog::fixedCollection)
                .filter(Objects::nonNull)
                .forEach(this::lookup);
        mapped.forEach((name, key) -> entries.put(name, new Catalog.Entry(key.dataset(), types.get(name))));
        return List.copyOf(entries.values());
    }

    private CollectionKey register(String collection, List<MongoPersistentEntity<?>> entities) {
        CollectionKey chosen = null;
        Class<?> type = entities.get(0).getType();
        for (MongoPersistentEntity<?> entity : entities) {
            EntityKey key = entityKeys.of(entity.getType());
            CollectionKey described = key == null ? null : describe(entity, key);
            if (described != null
                    && chosen != null
                    && !Objects.equals(
                            chosen.dataset().key(), described.dataset().key())) {
                throw new SetupException(
                        type.getName() + " and " + entity.getType().getName() + " share the collection '" + collection
                                + "' but have different keys.",
                        "Give them the same key, or collections of their own.");
            }
            if (described != null
                    && (chosen == null
                            || (described.dataset().scoped()
                                    && !chosen.dataset().scoped()))) {
                chosen = described;
                type = entity.getType();
            }
        }
        if (chosen != null) {
            types.put(collection, type);
        }
        CollectionKey given = chosen == null ? configuredFor(collection) : null;
        CollectionKey key =
                chosen != null ? chosen : given != null ? given : CollectionKey.none(collection, type.getSimpleName());
        for (MongoPersistentEntity<?> entity : entities) {
            if (entity.getType().isAnnotationPresent(ReferenceData.class)) {
                if (key.isPartitioned()) {
                    throw SetupException.ofKeyedReference(entity.getType());
                }
                catalog.declare(Store.MONGODB, collection, Distribution.REFERENCE);
            }
        }
        store.declare(keeper, key);
        catalog.declare(key.dataset());
        mapped.put(collection, key);
        return key;
    }

    private CollectionKey describe(MongoPersistentEntity<?> entity, EntityKey key) {
        return descriptions.computeIfAbsent(
                entity.getType(), type -> new EntityMapping(entity, converter.get(), store.direct()).describe(key));
    }

    private @Nullable CollectionKey configuredFor(String collection) {
        return configured.stream()
                .filter(key -> PatternMatchUtils.simpleMatch(key.dataset().name(), collection))
                .findFirst()
                .orElse(null);
    }

    private Stream<MongoPersistentEntity<?>> entities() {
        return converter.get().getMappingContext().getPersistentEntities().stream()
                .<MongoPersistentEntity<?>>map(entity -> entity)
                .sorted(Comparator.comparing(MongoPersistentEntity::getName));
    }

    /** Null if an expression names the collection, since it may then differ from call to call. */
    private static @Nullable String fixedCollection(MongoPersistentEntity<?> entity) {
        var document = entity.findAnnotation(org.springframework.data.mongodb.core.mapping.Document.class);
        return document != null && document.collection().contains("#{") ? null : entity.getCollection();
    }

    private static List<String> pathsOf(CollectionKey key) {
        return key.fields().stream().map(KeyField::path).toList();
    }
}
