package io.ringroute.internal.catalog;

import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.placement.Store;
import org.jspecify.annotations.Nullable;

/**
 * A collection or table, as routing sees it.
 *
 * @param name its name in the store
 * @param label what messages call it: the entity's simple name where there is one
 * @param key null if it lives on the home shard
 * @param scoped whether a scope limits it
 */
public record Dataset(
        Store store, String name, String label, @Nullable KeyDefinition key, boolean scoped) {}
