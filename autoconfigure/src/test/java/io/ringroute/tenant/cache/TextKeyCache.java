package io.ringroute.tenant.cache;

import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.springframework.cache.support.AbstractValueAdaptingCache;
import org.springframework.core.convert.support.DefaultConversionService;
import org.springframework.util.PatternMatchUtils;
import org.springframework.util.SerializationUtils;

/** Behaves as a remote cache does: keys become UTF-8 text, values are copied, and answers come on another thread. */
class TextKeyCache extends AbstractValueAdaptingCache {

    private final String name;
    private final Map<String, Object> store;

    TextKeyCache(String name, Map<String, Object> store) {
        super(true);
        this.name = name;
        this.store = store;
    }

    private static String text(Object key) {
        String text = key instanceof java.util.List
                ? DefaultConversionService.getSharedInstance()
                        .convert(
                                ((java.util.List<?>) key)
                                        .stream().map(String::valueOf).toList(),
                                String.class)
                : key.toString();
        return new String(text.getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8);
    }

    @Override
    protected Object lookup(Object key) {
        return store.get(text(key));
    }

    @Override
    public String getName() {
        return name;
    }

    @Override
    public Object getNativeCache() {
        return store;
    }

    @Override
    @SuppressWarnings("unchecked")
    public <T> T get(Object key, Callable<T> loader) {
        return (T) fromStoreValue(store.computeIfAbsent(text(key), absent -> {
            try {
                return toStoreValue(loader.call());
            } catch (Exception failure) {
                throw new ValueRetrievalException(key, loader, failure);
            }
        }));
    }

    @Override
    public CompletableFuture<?> retrieve(Object key) {
        return CompletableFuture.supplyAsync(() -> get(key));
    }

    @Override
    public <T> CompletableFuture<T> retrieve(Object key, Supplier<CompletableFuture<T>> loader) {
        return CompletableFuture.supplyAsync(() -> get(key, () -> loader.get().join()));
    }

    @Override
    public void put(Object key, Object value) {
        store.put(text(key), SerializationUtils.clone((java.io.Serializable) toStoreValue(value)));
    }

    @Override
    public void evict(Object key) {
        store.remove(text(key));
    }

    @Override
    public void clear() {
        store.clear();
    }

    /** As RedisCache has. */
    public void clear(String pattern) {
        store.keySet().removeIf(key -> PatternMatchUtils.simpleMatch(pattern, key));
    }
}
