package io.ringroute.internal.scope;

import io.ringroute.internal.key.Key;
import org.jspecify.annotations.Nullable;

/**
 * What the running code has said about itself. With neither field, it works across tenants.
 *
 * @param key limits scoped entities, and routes plain SQL
 * @param shard sends every call to one shard
 */
public record Scope(@Nullable Key key, @Nullable String shard) {

    public static final Scope ACROSS_TENANTS = new Scope(null, null);

    public static Scope of(Key key) {
        return new Scope(key, null);
    }
}
