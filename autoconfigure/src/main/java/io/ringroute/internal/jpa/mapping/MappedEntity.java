package io.ringroute.internal.jpa.mapping;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.KeyProperty;
import io.ringroute.internal.key.RecordKey;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An entity as routing sees it.
 *
 * @param name Hibernate's name for it
 * @param scoped whether a scope limits it, by its own key or that of the entity it lives with
 * @param ownsTable false if it shares the table of its superclass, or has none
 * @param parents the properties that refer to an entity which it lives with
 * @param keyInId the properties of its key that are part of its id
 */
public record MappedEntity(
        String name,
        Class<?> type,
        Dataset dataset,
        @Nullable EntityKey key,

        boolean scoped,

        boolean ownsTable,
        List<String> parents,
        List<KeyProperty> keyInId) {

    public Distribution distribution() {
        return dataset.distribution();
    }

    public boolean isSpread() {
        return distribution().isSpread();
    }

    /** The instance's key, or null if it has none or a field of it is not set. */
    public @Nullable RecordKey keyIfSet(Object instance) {
        if (key == null) {
            return null;
        }
        for (KeyProperty property : key.properties()) {
            if (property.read(instance) == null) {
                return null;
            }
        }
        return key.recordKeyOf(instance);
    }
}
