package io.ringroute.internal.catalog;

import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.placement.Store;
import org.jspecify.annotations.Nullable;

/**
 * A collection or table, as routing sees it.
 *
 * @param name its name in the store
 * @param label what messages call it: the entity's simple name where there is one
 * @param key null unless the distribution is {@code KEYED}
 * @param scoped whether a scope limits it, by its own key or by its parent's
 */
public record Dataset(
        Store store,
        String name,
        String label,
        Distribution distribution,
        @Nullable KeyDefinition key,
        boolean scoped) {

    /** A dataset that is distributed by the key, or is on the home shard if the key is null. */
    public Dataset(Store store, String name, String label, @Nullable KeyDefinition key, boolean scoped) {
        this(store, name, label, key == null ? Distribution.HOME : Distribution.KEYED, key, scoped);
    }
}
