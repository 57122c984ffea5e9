package io.ringroute.internal.scope;

import io.ringroute.internal.key.Key;
import org.jspecify.annotations.Nullable;

/**
 * The key, the shard or both that the running code is limited to. With neither, the code works across tenants.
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
