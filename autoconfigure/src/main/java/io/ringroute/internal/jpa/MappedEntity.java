package io.ringroute.internal.jpa;

import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.routing.Dataset;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An entity as routing sees it.
 *
 * @param follower whether it has no key but lives with a partitioned entity
 * @param ownsTable false if it shares the table of its superclass, or has none
 * @param parents the properties that refer to an entity which it lives with
 */
record MappedEntity(
        Class<?> type,
        Dataset dataset,
        @Nullable EntityKey key,
        boolean follower,
        boolean ownsTable,
        List<String> parents) {

    boolean isOnHome() {
        return key == null && !follower;
    }
}
