package io.ringroute.internal.key;

import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Remembers the key of each entity class. */
public final class EntityKeys {

    private final Map<Class<?>, Optional<EntityKey>> keys = new ConcurrentHashMap<>();

    /** The class's key, or null if it declares none. A wrong declaration is refused. */
    public @Nullable EntityKey of(Class<?> type) {
        return keys.computeIfAbsent(type, each -> Optional.ofNullable(KeyScanner.scan(each)))
                .orElse(null);
    }
}
