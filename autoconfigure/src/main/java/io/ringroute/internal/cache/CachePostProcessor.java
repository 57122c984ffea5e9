package io.ringroute.internal.cache;

import io.ringroute.RoutingException;
import io.ringroute.internal.scope.Scopes;
import java.util.Collection;
import java.util.Objects;
import java.util.function.Supplier;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.interceptor.CacheAspectSupport;
import org.springframework.cache.interceptor.CacheInterceptor;
import org.springframework.cache.interceptor.CacheOperation;
import org.springframework.cache.interceptor.CacheOperationSource;
import org.springframework.core.PriorityOrdered;

/** Adds scoping to every cache manager, every cache that is a bean, and the advice behind the caching annotations. */
public final class CachePostProcessor implements BeanPostProcessor, PriorityOrdered {

    private final BeanFactory beans;
    private final ScopedCaches caches;

    public CachePostProcessor(BeanFactory beans, Supplier<Scopes> scopes, Supplier<CacheProperties> settings) {
        this.beans = beans;
        this.caches = new ScopedCaches(scopes, settings);
    }

    /** Any priority will do: Spring makes the caching advice while it is still making ordinary post-processors. */
    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof CacheManager manager) {
            return caches.proxy(manager);
        } else if (bean instanceof Cache cache) {
            return caches.proxy(cache);
        } else if (bean.getClass() == CacheInterceptor.class) {
            CacheInterceptor scoped = new ScopedCacheInterceptor((CacheInterceptor) bean, caches);
            scoped.setBeanFactory(beans);
            return scoped;
        } else if (bean instanceof CacheAspectSupport aspect) {
            refuseAsyncResults(aspect);
        }
        return bean;
    }

    /** AspectJ's advice, or a subclass, cannot be replaced. It would store a late result in another thread's scope. */
    private void refuseAsyncResults(CacheAspectSupport aspect) {
        CacheOperationSource source = Objects.requireNonNull(aspect.getCacheOperationSource());
        aspect.setCacheOperationSource((method, type) -> {
            Collection<CacheOperation> operations = source.getCacheOperations(method, type);
            if (operations != null
                    && ScopedCacheInterceptor.isAsync(method)
                    && caches.scopes().current() != null
                    && !operations.stream().allMatch(this::usesSharedCaches)) {
                throw new RoutingException("Cannot cache the result of "
                        + method.getDeclaringClass().getSimpleName()
                        + "." + method.getName() + " for one tenant with "
                        + aspect.getClass().getName()
                        + ". Use @EnableCaching's own proxies, or list the cache in ringroute.cache.shared.");
            }
            return operations;
        });
    }

    private boolean usesSharedCaches(CacheOperation operation) {
        return !operation.getCacheNames().isEmpty()
                && operation.getCacheNames().stream().allMatch(caches::isShared);
    }
}
