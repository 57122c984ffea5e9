package io.ringroute.internal.key;

import io.ringroute.RoutingException;
import java.lang.reflect.AccessibleObject;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The three ways in which a resolver takes a key from a document. */
public final class DocumentKeys {

    private DocumentKeys() {}

    public static Function<Object, ? extends @Nullable Object> choose(
            @Nullable String property, @Nullable Function<Object, ? extends @Nullable Object> extractor) {
        if (property != null && extractor != null) {
            throw new IllegalArgumentException("Give either partitionKeyProperty or partitionKeyExtractor, not both.");
        }
        return extractor != null ? extractor : property != null ? named(property) : annotated();
    }

    public static Function<Object, Object> annotated() {
        EntityKeys keys = new EntityKeys();
        return document -> {
            EntityKey key = keys.of(document.getClass());
            if (key == null) {
                throw new RoutingException(document.getClass().getName()
                        + " has no @PartitionKey. Annotate a field, or give the resolver a property or an extractor.");
            }
            return key.valueOf(document);
        };
    }

    public static Object require(@Nullable Object key, Object document, @Nullable String property) {
        if (key == null) {
            throw new RoutingException("The partition key " + (property == null ? "" : "'" + property + "' ")
                    + "of this " + document.getClass().getSimpleName() + " is null. Give it a value.");
        }
        return key;
    }

    private static Function<Object, @Nullable Object> named(String property) {
        List<String> steps = List.of(property.split("\\.", -1));
        if (steps.stream().anyMatch(String::isBlank)) {
            throw new IllegalArgumentException(KeyText.quote(property) + " is not a property name.");
        }
        Map<List<Object>, AccessibleObject> accessors = new ConcurrentHashMap<>();
        return document -> {
            Object value = document;
            for (int i = 0; i < steps.size() && value != null; i++) {
                String step = steps.get(i);
                Class<?> type = value.getClass();
                value = value instanceof Map<?, ?> map
                        ? map.get(step)
                        : Accessors.read(
                                accessors.computeIfAbsent(List.of(type, step), id -> accessor(type, step)), value);
            }
            return value;
        };
    }

    private static AccessibleObject accessor(Class<?> type, String name) {
        AccessibleObject accessor = Accessors.find(type, name);
        if (accessor == null) {
            throw new RoutingException(
                    type.getName() + " has no property '" + name + "' to take a partition key from.");
        }
        return accessor;
    }
}
