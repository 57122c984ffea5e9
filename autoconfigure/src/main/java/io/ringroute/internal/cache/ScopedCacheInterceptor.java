package io.ringroute.internal.cache;

import io.ringroute.internal.scope.PublisherScopes;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.lang.reflect.Method;
import java.util.Collection;
import java.util.concurrent.CompletableFuture;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.cache.Cache;
import org.springframework.cache.interceptor.CacheInterceptor;
import org.springframework.cache.interceptor.CacheOperation;
import org.springframework.cache.interceptor.CacheOperationInvocationContext;
import org.springframework.cache.interceptor.CacheOperationInvoker;
import org.springframework.cache.interceptor.CacheResolver;
import org.springframework.cache.interceptor.CacheableOperation;

/** Runs the caching annotations in the scope of the call, even where a result arrives on another thread. */
@SuppressWarnings("serial")
final class ScopedCacheInterceptor extends CacheInterceptor {

    private final ScopedCaches caches;

    ScopedCacheInterceptor(CacheInterceptor original, ScopedCaches caches) {
        this.caches = caches;
        configure(original::getErrorHandler, original::getKeyGenerator, original::getCacheResolver, null);
        setCacheOperationSource(original.getCacheOperationSource());
    }

    static boolean isAsync(Method method) {
        return CompletableFuture.class.isAssignableFrom(method.getReturnType())
                || PublisherScopes.isPublisherType(method.getReturnType());
    }

    /** A publisher's scope is its subscriber's, so the cache is not asked before the subscription. */
    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
        Class<?> result = call.getMethod().getReturnType();
        return PublisherScopes.isPublisherType(result) && call instanceof ProxyMethodInvocation repeatable
                ? PublisherScopes.defer(result, caches.scopes(), () -> super.invoke(repeatable.invocableClone()))
                : super.invoke(call);
    }

    /** A remote cache reports a miss on its own thread, where the method is then invoked. */
    @Override
    protected @Nullable Object execute(
            CacheOperationInvoker invoker, Object target, Method method, @Nullable Object[] arguments) {
        Scopes scopes = caches.scopes();
        Scope scope = scopes.current();
        return super.execute(
                isAsync(method) ? () -> scopes.within(scope, invoker::invoke) : invoker, target, method, arguments);
    }

    @Override
    protected Collection<? extends Cache> getCaches(
            CacheOperationInvocationContext<CacheOperation> call, CacheResolver resolver) {
        boolean fills = call.getOperation() instanceof CacheableOperation;
        return super.getCaches(call, resolver).stream()
                .map(cache -> caches.viewOf(cache, fills, isAsync(call.getMethod())))
                .toList();
    }
}
