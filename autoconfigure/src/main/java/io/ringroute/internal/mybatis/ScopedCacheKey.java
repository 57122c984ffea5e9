package io.ringroute.internal.mybatis;

import io.ringroute.internal.key.Key;
import io.ringroute.internal.scope.Scope;
import java.util.function.LongSupplier;
import org.apache.ibatis.cache.CacheKey;
import org.jspecify.annotations.Nullable;

/** A query's cache key within one scope. A lazy load carries its key along, and so finds the scope that it began in. */
final class ScopedCacheKey extends CacheKey {

    private static final long serialVersionUID = 1L;

    final transient @Nullable Scope scope;

    ScopedCacheKey(@Nullable Scope scope, LongSupplier topologyVersion, @Nullable CacheKey query) {
        this.scope = scope;
        Key key = scope == null ? null : scope.key();
        String shard = scope == null ? null : scope.shard();
        // Some caches store by the key's text. The length keeps a tenant's name from running into what follows.
        update(scope == null ? "unscoped" : key == null ? "all" : key.text().length() + "=" + key.text());
        // A rebalance changes what one shard holds, without any write that would clear the cache.
        update(shard == null ? "" : shard + "@" + topologyVersion.getAsLong());
        update(query);
    }
}
