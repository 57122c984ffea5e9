package io.ringroute.internal.cache;

import io.ringroute.RoutingException;
import io.ringroute.internal.key.KeyText;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;

/**
 * The generations of a cache's keys, each stored in that cache as a random token. A cache that takes only one type of
 * key or value cannot hold a token. The methods here then give null, and scopes go without that cache.
 *
 * @param async whether the caller's thread may not wait for the cache
 * @param warned the names of the caches that the log already says are unusable
 */
record Generations(Cache cache, boolean async, Set<String> warned) {

    private static final Log LOG = LogFactory.getLog(Generations.class);

    @Nullable
    String find(Object key) {
        return read(() -> cache.get(CacheKeys.generation(key)));
    }

    @Nullable
    String findOrStart(Object key) {
        return read(() -> cache.get(CacheKeys.generation(key), CacheKeys::newToken));
    }

    CompletableFuture<@Nullable String> findLater(Object key) {
        return readLater(() -> cache.retrieve(CacheKeys.generation(key)));
    }

    CompletableFuture<@Nullable String> findOrStartLater(Object key) {
        return readLater(() -> cache.retrieve(
                CacheKeys.generation(key), () -> CompletableFuture.completedFuture(CacheKeys.newToken())));
    }

    /** Outdates every scope's value, and gives the token to store new ones under. */
    @Nullable
    String start(Object key) {
        String token = CacheKeys.newToken();
        return write(() -> cache.put(CacheKeys.generation(key), token)) ? token : null;
    }

    /** Outdates every scope's value, which a cache that follows transactions does at the commit. */
    void end(Object key) {
        write(() -> cache.evict(CacheKeys.generation(key)));
    }

    boolean endNow(Object key) {
        try {
            return cache.evictIfPresent(CacheKeys.generation(key));
        } catch (ClassCastException typedKeys) {
            return false;
        }
    }

    /**
     * Removes the value that a scope stored under an earlier token. No call can read that value any more, but a cache
     * without a limit would keep it for ever.
     *
     * @param current the token of the scope's value from now on, or null if the scope has none
     */
    void removeOutdated(String scope, Object key, @Nullable String current) {
        Executor executor = async ? ForkJoinPool.commonPool() : Runnable::run;
        executor.execute(() -> {
            Object latest = CacheKeys.latest(scope, key);
            String previous = read(() -> cache.get(latest));
            if (previous != null && !previous.equals(current)) {
                cache.evict(CacheKeys.value(previous, scope, key));
            }
            if (current != null) {
                cache.put(latest, current);
            } else if (previous != null) {
                cache.evict(latest);
            }
        });
    }

    RoutingException refusal() {
        return new RoutingException(unusable());
    }

    private String unusable() {
        return "The cache " + KeyText.quote(cache.getName())
                + " cannot keep tenants apart, so calls in a scope go without it. It must be reachable, have no loader, and take lists as keys and text as values."
                + " If every tenant may see its entries, list it in ringroute.cache.shared.";
    }

    private @Nullable String read(Supplier<@Nullable Object> lookUp) {
        try {
            return tokenIn(lookUp.get());
        } catch (RuntimeException failure) {
            return warn(failure);
        }
    }

    private CompletableFuture<@Nullable String> readLater(Supplier<@Nullable CompletableFuture<?>> lookUp) {
        try {
            CompletableFuture<?> found = lookUp.get();
            if (found != null) {
                return found.handle((value, failure) -> failure == null ? tokenIn(value) : warn(failure));
            }
        } catch (RuntimeException failure) {
            warn(failure);
        }
        return CompletableFuture.completedFuture(null);
    }

    /** Any other failure reaches the caller, because values that should be outdated may still be read. */
    private boolean write(Runnable change) {
        try {
            change.run();
            return true;
        } catch (ClassCastException typedEntries) {
            return false;
        }
    }

    /** Any other value was made by the cache itself, such as by a read-through loader. */
    private @Nullable String tokenIn(@Nullable Object entry) {
        Object value = entry instanceof Cache.ValueWrapper wrapper ? wrapper.get() : entry;
        return value == null || CacheKeys.isMarked(value)
                ? (String) value
                : warn("It gave a value that was never stored.");
    }

    /** The failure's message may hold the application's key, so only its type is logged. */
    private @Nullable String warn(Throwable failure) {
        return warn("It failed with " + failure.getClass().getName() + ".");
    }

    private @Nullable String warn(String reason) {
        if (warned.add(cache.getName())) {
            LOG.warn(unusable() + " " + reason);
        }
        return null;
    }
}
