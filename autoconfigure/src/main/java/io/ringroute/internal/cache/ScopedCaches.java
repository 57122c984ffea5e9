package io.ringroute.internal.cache;

import io.ringroute.internal.scope.Scopes;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.RawTargetAccess;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.support.AopUtils;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Makes the caches that the application sees: each call on one goes to the {@link ScopedCache} of the caller's scope. */
final class ScopedCaches {

    /** The methods of a cache or a manager that show no entry. */
    private static final Set<String> HARMLESS = Set.of("getName", "getNativeCache", "getCacheNames");

    private static final Set<String> REMOVALS = Set.of("clear", "invalidate", "evict", "evictIfPresent");

    /** Implemented by the proxies of this class. Public, because a proxy may be in another class loader. */
    public interface Proxied extends RawTargetAccess {
        Object unscoped();
    }

    private final Supplier<Scopes> scopes;
    private final Supplier<CacheProperties> settings;
    private final Set<String> warned = ConcurrentHashMap.newKeySet();

    ScopedCaches(Supplier<Scopes> scopes, Supplier<CacheProperties> settings) {
        this.scopes = scopes;
        this.settings = settings;
    }

    Scopes scopes() {
        return scopes.get();
    }

    boolean isShared(String cache) {
        return settings.get().isShared(cache);
    }

    /** The current scope's view of the cache. The view keeps that scope if it is passed to another thread. */
    Cache viewOf(Cache cache, boolean fills, boolean async) {
        Cache target = cache instanceof Proxied proxy ? (Cache) proxy.unscoped() : cache;
        return isShared(target.getName())
                ? target
                : new ScopedCache(target, new Generations(target, async, warned), scopes(), fills);
    }

    Cache proxy(Cache cache) {
        return proxy(cache, Cache.class, call -> {
            Method method = declaredIn(Cache.class, call.getMethod());
            return method == null
                    ? callProvider(cache, call)
                    : AopUtils.invokeJoinpointUsingReflection(
                            viewOf(cache, false, method.getName().equals("retrieve")), method, call.getArguments());
        });
    }

    /** Calls a method that only the provider's own type has. */
    private @Nullable Object callProvider(Cache cache, MethodInvocation call) throws Throwable {
        Object result = call.proceed();
        if (isShared(cache.getName())) {
            return result;
        }
        if (REMOVALS.contains(call.getMethod().getName())) {
            // Such as RedisCache.clear(pattern). The pattern cannot match the scopes' keys.
            cache.clear();
        }
        // Such as the cache behind a TransactionAwareCacheDecorator.
        return result instanceof Cache inner && call.getMethod().getReturnType() == Cache.class ? proxy(inner) : result;
    }

    CacheManager proxy(CacheManager manager) {
        Map<String, Cache> proxies = new ConcurrentHashMap<>();
        return proxy(manager, CacheManager.class, call -> {
            Object result = call.proceed();
            if (!(result instanceof Cache cache) || result instanceof Proxied || isShared(cache.getName())) {
                return result;
            }
            Cache known = proxies.get(cache.getName());
            if (!(known instanceof Proxied proxy) || proxy.unscoped() != result) {
                known = proxy(cache);
                proxies.put(cache.getName(), known);
            }
            return known;
        });
    }

    /** A subclass where possible, because applications and Boot's metrics use the provider's own types. */
    private static <T> T proxy(T target, Class<T> api, MethodInterceptor advice) {
        if (target instanceof Proxied) {
            return target;
        }
        Class<?> type = ClassUtils.getUserClass(target);
        ProxyFactory factory = new ProxyFactory(target);
        factory.setProxyTargetClass(canSubclass(type, api));
        factory.setOptimize(factory.isProxyTargetClass()); // Or Spring warns of each final method.
        factory.addInterface(Proxied.class);
        factory.addAdvice((MethodInterceptor)
                call -> call.getMethod().getDeclaringClass() == Proxied.class ? target : advice.invoke(call));
        Object proxy = factory.getProxy();
        if (AopUtils.isCglibProxy(proxy)) {
            // A final method, such as CaffeineCache.getNativeCache, reads the fields of the proxy.
            ReflectionUtils.doWithFields(
                    type,
                    field -> {
                        ReflectionUtils.makeAccessible(field);
                        field.set(proxy, field.get(target));
                    },
                    field -> !Modifier.isStatic(field.getModifiers()));
        }
        return api.cast(proxy);
    }

    private static boolean canSubclass(Class<?> type, Class<?> api) {
        return !Modifier.isFinal(type.getModifiers())
                && Stream.of(type.getMethods())
                        .filter(method -> Modifier.isFinal(method.getModifiers()))
                        .noneMatch(method -> declaredIn(api, method) != null && !HARMLESS.contains(method.getName()));
    }

    private static @Nullable Method declaredIn(Class<?> api, Method method) {
        return ReflectionUtils.findMethod(api, method.getName(), method.getParameterTypes());
    }
}
