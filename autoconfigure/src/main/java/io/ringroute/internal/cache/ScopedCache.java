package io.ringroute.internal.cache;

import io.ringroute.RoutingException;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;
import org.springframework.util.ClassUtils;

/**
 * One scope's view of a cache, for the length of one call.
 *
 * <p>An eviction or a put must outdate the key in every scope, yet a cache cannot list its keys, and other instances may
 * fill it. So each key has a generation, and a scope's value is stored under the generation's token, the scope and the
 * key. Removing or replacing the token outdates all scopes' values at once, and a token that the cache drops by itself
 * costs only misses. Outside any scope the application's key is used as it is.
 */
final class ScopedCache implements Cache {

    private static final String LOADING_CACHE_NAME = "com.github.benmanes.caffeine.cache.LoadingCache";
    private static final @Nullable Class<?> LOADING_CACHE = ClassUtils.isPresent(LOADING_CACHE_NAME, null)
            ? ClassUtils.resolveClassName(LOADING_CACHE_NAME, null)
            : null;

    private final Cache target;
    private final Generations generations;
    private final Scopes scopes;
    private final @Nullable Scope scope;
    private final boolean fills;

    /** The token that this call's look-up found. */
    private volatile @Nullable String seen;

    /** @param fills whether {@link #put} stores what a miss computed, which outdates no other scope's value */
    ScopedCache(Cache target, Generations generations, Scopes scopes, boolean fills) {
        this.target = target;
        this.generations = generations;
        this.scopes = scopes;
        this.scope = scopes.current();
        this.fills = fills;
    }

    @Override
    public String getName() {
        return target.getName();
    }

    @Override
    public Object getNativeCache() {
        return target.getNativeCache();
    }

    @Override
    public @Nullable ValueWrapper get(Object key) {
        Object stored = storedKey(key);
        return stored == null ? null : target.get(stored);
    }

    @Override
    public <T> @Nullable T get(Object key, @Nullable Class<T> type) {
        Object stored = storedKey(key);
        return stored == null ? null : target.get(stored, type);
    }

    /** A cache's own loader would be handed the scoped keys, and refreshes them on a thread that has no scope. */
    private @Nullable String nameForLookUp(Object key) {
        String name = CacheKeys.nameOf(scope, key);
        if (name != null && hasLoader()) {
            throw new RoutingException(
                    "The cache " + KeyText.quote(getName())
                            + " has a CacheLoader, which cannot load for one scope. If every tenant may see its entries, list it in"
                            + " ringroute.cache.shared. Otherwise remove the loader, and use @Cacheable or get(key, valueLoader).");
        }
        return name;
    }

    private boolean hasLoader() {
        return LOADING_CACHE != null && LOADING_CACHE.isInstance(target.getNativeCache());
    }

    private @Nullable Object storedKey(Object key) {
        String name = nameForLookUp(key);
        if (name == null) {
            return key;
        }
        String token = generations.find(key);
        seen = token;
        return token == null ? null : CacheKeys.value(token, name, key);
    }

    @Override
    public <T> @Nullable T get(Object key, Callable<T> loader) {
        String name = nameForLookUp(key);
        if (name == null) {
            return target.get(key, () -> load(loader));
        }
        String token = generations.findOrStart(key);
        if (token == null) {
            try {
                return loader.call();
            } catch (Exception failure) {
                throw new ValueRetrievalException(key, loader, failure);
            }
        }
        AtomicBoolean loaded = new AtomicBoolean();
        T value = target.get(CacheKeys.value(token, name, key), () -> {
            loaded.set(true);
            return load(loader);
        });
        // Not inside the loader, because a cache may not be changed while it computes an entry.
        if (loaded.get()) {
            generations.removeOutdated(name, key, token);
        }
        return value;
    }

    /** The cache may run a loader on a thread of its own. */
    private <T> T load(Callable<T> loader) throws Exception {
        Scope previous = scopes.swap(scope);
        try {
            return loader.call();
        } finally {
            scopes.swap(previous);
        }
    }

    @Override
    public @Nullable CompletableFuture<?> retrieve(Object key) {
        String name = nameForLookUp(key);
        if (name == null) {
            return target.retrieve(key);
        }
        return generations.findLater(key).thenCompose(token -> {
            seen = token;
            CompletableFuture<?> value = token == null ? null : target.retrieve(CacheKeys.value(token, name, key));
            return value == null ? CompletableFuture.completedFuture(null) : value.thenApply(Object.class::cast);
        });
    }

    @Override
    public <T> CompletableFuture<T> retrieve(Object key, Supplier<CompletableFuture<T>> loader) {
        Supplier<CompletableFuture<T>> load = () -> scopes.within(scope, loader);
        String name = nameForLookUp(key);
        if (name == null) {
            return target.retrieve(key, load);
        }
        return generations
                .findOrStartLater(key)
                .thenCompose(token -> token == null
                        ? load.get()
                        : target.retrieve(CacheKeys.value(token, name, key), () -> {
                            generations.removeOutdated(name, key, token);
                            return load.get();
                        }));
    }

    @Override
    public void put(Object key, @Nullable Object value) {
        String name = CacheKeys.nameOf(scope, key);
        if (name != null && hasLoader()) {
            target.evict(key);
            return;
        }
        if (name == null) {
            if (!fills) {
                generations.end(key);
            }
            target.put(key, value);
            return;
        }
        if (!fills) {
            target.evict(key);
        }
        String token = fills && seen != null ? seen : generations.start(key);
        if (token != null) {
            target.put(CacheKeys.value(token, name, key), value);
            generations.removeOutdated(name, key, token);
        }
    }

    /** Outdates no other scope's value, because on an unscoped cache this call would leave an existing value alone. */
    @Override
    public @Nullable ValueWrapper putIfAbsent(Object key, @Nullable Object value) {
        String name = nameForLookUp(key);
        if (name == null) {
            return target.putIfAbsent(key, value);
        }
        String token = generations.findOrStart(key);
        if (token == null) {
            throw generations.refusal();
        }
        ValueWrapper existing = target.putIfAbsent(CacheKeys.value(token, name, key), value);
        generations.removeOutdated(name, key, token);
        return existing;
    }

    @Override
    public void evict(Object key) {
        target.evict(key);
        generations.end(key);
        removeOwnValue(key);
    }

    @Override
    public boolean evictIfPresent(Object key) {
        boolean present = target.evictIfPresent(key);
        present |= generations.endNow(key);
        removeOwnValue(key);
        return present;
    }

    private void removeOwnValue(Object key) {
        String name = CacheKeys.nameOf(scope, key);
        if (name != null && !hasLoader()) {
            generations.removeOutdated(name, key, null);
        }
    }

    @Override
    public void clear() {
        target.clear();
    }

    @Override
    public boolean invalidate() {
        return target.invalidate();
    }
}
