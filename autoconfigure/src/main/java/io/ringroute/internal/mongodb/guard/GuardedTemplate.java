package io.ringroute.internal.mongodb.guard;

import io.ringroute.ScopeViolationException;
import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.EntityKeys;
import io.ringroute.internal.mongodb.request.FilterProbe;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Wraps a template. The driver, where calls are limited to a tenant, sees only a collection's name. This sees the
 * entity class too, and refuses a class with a key wherever the driver would not limit the call.
 */
final class GuardedTemplate {

    /** These take an entity class, and touch no document. */
    private static final Set<String> ABOUT_THE_SCHEMA =
            Set.of("getCollectionName", "indexOps", "searchIndexOps", "createCollection", "collectionExists");

    /** What a method's declaration says about its calls. */
    private record Shape(boolean ignored, boolean continuesChain, int collectionParameter) {}

    final TemplateKind kind;
    final Object template;
    private final Supplier<EntityKeys> entityKeys;
    private final Supplier<Scopes> scopes;
    private final Supplier<@Nullable MongoRouter> router;
    private final Map<Method, Shape> shapes = new ConcurrentHashMap<>();

    private volatile @Nullable Boolean routed;

    GuardedTemplate(
            TemplateKind kind,
            Object template,
            Supplier<EntityKeys> entityKeys,
            Supplier<Scopes> scopes,
            Supplier<@Nullable MongoRouter> router) {
        this.kind = kind;
        this.template = template;
        this.entityKeys = entityKeys;
        this.scopes = scopes;
        this.router = router;
    }

    /** The self-test: whether a call through the template reaches the tenant filter, with its scope. */
    boolean isRouted() {
        Boolean known = routed;
        if (known == null) {
            FilterProbe probe = new FilterProbe();
            try {
                if (router.get() != null) {
                    kind.send(template, probe, scopes.get());
                }
            } catch (RuntimeException expected) {
                // The probe fails every call, wherever the call leads.
            }
            known = probe.wasFiltered();
            routed = known;
        }
        return known;
    }

    Object proxy() {
        return guard(template);
    }

    private Object guard(Object target) {
        ScopedReferences.install(kind.converter(target), router);
        return new TemplateProxy(target, this::mustSee)
                .create(call -> invoke(target, call.getMethod(), call.getArguments(), EntityUse.NONE));
    }

    /** Whether the method is one of Spring Data's that may be given an entity class or a session. */
    private boolean mustSee(Method method) {
        return !ABOUT_THE_SCHEMA.contains(method.getName())
                && method.getParameterCount() > 0
                && ClassUtils.hasMethod(kind.type(), method.getName(), method.getParameterTypes());
    }

    private @Nullable Object invoke(Object target, Method method, @Nullable Object[] arguments, EntityUse before) {
        Shape shape = shapes.computeIfAbsent(method, this::shapeOf);
        if (shape.ignored()) {
            return guardSession(call(target, method, arguments));
        }
        EntityUse use = before.after(arguments, shape.collectionParameter());
        if (shape.continuesChain()) {
            return standIn(
                    method.getReturnType(),
                    Objects.requireNonNull(call(target, method, arguments)),
                    (step, next, given) -> invoke(step, next, given, use));
        }
        if (use.type() == null && arguments.length > 0) {
            // The reactive template also takes an entity that is yet to come.
            arguments[0] = kind.checkedOnArrival(
                    arguments[0],
                    (entity, scope) -> checksOf(use.ofObjects(new Object[] {entity}, () -> kind.converter(template)))
                            .forEach(check -> check.accept(scope)),
                    scopes.get());
        }
        List<Consumer<@Nullable Scope>> checks =
                checksOf(use.type() != null ? List.of(use) : use.ofObjects(arguments, () -> kind.converter(template)));
        return checks.isEmpty()
                ? call(target, method, arguments)
                : kind.checked(
                        () -> call(target, method, arguments),
                        scope -> checks.forEach(check -> check.accept(scope)),
                        scopes.get());
    }

    private List<Consumer<@Nullable Scope>> checksOf(List<EntityUse> uses) {
        List<Consumer<@Nullable Scope>> checks = new ArrayList<>(1);
        for (EntityUse use : uses) {
            Class<?> type = use.type();
            EntityKey key = type == null ? null : entityKeys.get().of(type);
            if (type != null && key != null) {
                String collection = use.collection() != null ? use.collection() : kind.collectionOf(template, type);
                checks.add(scope -> check(type, key, collection, scope));
            }
        }
        return checks;
    }

    private void check(Class<?> type, EntityKey key, String collection, @Nullable Scope scope) {
        if (isRouted()) {
            Objects.requireNonNull(router.get()).catalog().requireLimited(type, key, collection, scope);
        } else if (key.scoped() && scope != null && scope.key() != null) {
            throw new ScopeViolationException(type.getSimpleName()
                    + " belongs to tenants, but this template leads to a database that no scope limits."
                    + " Use the routed template, or run the call in Partitions.acrossTenants(...).");
        }
    }

    /** A session has a template of its own, which is returned or is passed to a callback. */
    private @Nullable Object guardSession(@Nullable Object result) {
        if (result != null && kind.type().isInstance(result)) {
            return guard(result);
        }
        return result == null || !kind.sessionScoped().isInstance(result)
                ? result
                : standIn(kind.sessionScoped(), result, (scoped, method, arguments) -> {
                    if (arguments.length > 0 && kind.sessionCallback().isInstance(arguments[0])) {
                        arguments[0] = standIn(
                                kind.sessionCallback(),
                                Objects.requireNonNull(arguments[0]),
                                (callback, run, given) -> call(
                                        callback,
                                        run,
                                        Stream.of(given).map(this::guardSession).toArray()));
                    }
                    return call(scoped, method, arguments);
                });
    }

    private Shape shapeOf(Method method) {
        Class<?> returned = method.getReturnType();
        Method declared = isChain(method.getDeclaringClass())
                ? method
                : ClassUtils.getMethodIfAvailable(kind.type(), method.getName(), method.getParameterTypes());
        return declared == null
                        || ABOUT_THE_SCHEMA.contains(method.getName())
                        || kind.type().isAssignableFrom(returned)
                        || returned == kind.sessionScoped()
                ? new Shape(true, false, -1)
                : new Shape(false, isChain(returned), EntityUse.collectionParameter(declared));
    }

    /** The steps of the fluent API are declared inside the interfaces that the template's own interface extends. */
    private boolean isChain(Class<?> type) {
        Class<?> outer = type.getDeclaringClass();
        return type == kind.bulkOperations()
                || (type.isInterface() && outer != null && outer.isAssignableFrom(kind.type()));
    }

    private interface Handler {
        @Nullable
        Object handle(Object target, Method method, @Nullable Object[] arguments);
    }

    private Object standIn(Class<?> type, Object target, Handler handler) {
        return Proxy.newProxyInstance(
                target.getClass().getClassLoader(),
                new Class<?>[] {type},
                (proxy, method, arguments) ->
                        handler.handle(target, method, arguments == null ? new Object[0] : arguments));
    }

    private static @Nullable Object call(Object target, Method method, @Nullable Object[] arguments) {
        ReflectionUtils.makeAccessible(method);
        return ReflectionUtils.invokeMethod(method, target, arguments);
    }
}
