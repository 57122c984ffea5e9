package io.ringroute.internal.tenant;

import io.ringroute.ScopeViolationException;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyParameters;
import io.ringroute.internal.routing.PublisherScopes;
import io.ringroute.internal.routing.Scope;
import io.ringroute.internal.routing.Scopes;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.autoproxy.AbstractBeanFactoryAwareAdvisingPostProcessor;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.StaticMethodMatcherPointcutAdvisor;
import org.springframework.core.Ordered;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Runs a bean method that has {@link PartitionKey} parameters in their scope, outside the method's transaction. */
@SuppressWarnings("serial")
public final class KeyParameterPostProcessor extends AbstractBeanFactoryAwareAdvisingPostProcessor {

    private static final String REPOSITORY = "org.springframework.data.repository.Repository";

    private final Supplier<Scopes> scopes;
    private final Map<Class<?>, Map<Method, Optional<KeyParameters>>> parameters = new ConcurrentHashMap<>();
    private final Map<Class<?>, Boolean> eligible = new ConcurrentHashMap<>();

    public KeyParameterPostProcessor(Supplier<Scopes> scopes) {
        this.scopes = scopes;
        advisor = new StaticMethodMatcherPointcutAdvisor((MethodInterceptor) this::invoke) {
            @Override
            public boolean matches(Method method, Class<?> target) {
                return parametersOf(method, target) != null;
            }
        };
        setBeforeExistingAdvisors(true);
        // Just before @Async's post-processor, so that the scope opens on the thread that runs the method.
        setOrder(Ordered.LOWEST_PRECEDENCE - 1);
    }

    @Override
    protected boolean isEligible(Class<?> type) {
        return eligible.computeIfAbsent(type, KeyParameterPostProcessor::hasKeyParameters);
    }

    /** On a repository the annotation routes one query, which is the stores' work. */
    private static boolean hasKeyParameters(Class<?> beanType) {
        Class<?> type = ClassUtils.getUserClass(beanType);
        Set<Class<?>> interfaces = ClassUtils.getAllInterfacesForClassAsSet(type);
        if (type.getName().startsWith("org.springframework.")
                || interfaces.stream().anyMatch(KeyParameterPostProcessor::isRepository)) {
            return false;
        }
        try {
            List<Method> annotated = Stream.concat(Stream.of(type), interfaces.stream())
                    .flatMap(each -> Stream.of(ReflectionUtils.getAllDeclaredMethods(each)))
                    .filter(method -> !method.isSynthetic() && KeyParameters.areDeclaredOn(method))
                    .toList();
            annotated.forEach(method -> KeyParameters.of(AopUtils.getMostSpecificMethod(method, type)));
            return !annotated.isEmpty();
        } catch (IllegalStateException namesAbsentClasses) {
            return false;
        }
    }

    private static boolean isRepository(Class<?> type) {
        return type.getName().equals(REPOSITORY)
                || Stream.of(type.getInterfaces()).anyMatch(KeyParameterPostProcessor::isRepository);
    }

    private @Nullable KeyParameters parametersOf(Method method, Class<?> target) {
        Map<Method, Optional<KeyParameters>> methods = parameters.get(target);
        Optional<KeyParameters> known = methods == null ? null : methods.get(method);
        if (known == null) {
            known = Optional.ofNullable(KeyParameters.of(AopUtils.getMostSpecificMethod(method, target)));
            parameters
                    .computeIfAbsent(target, type -> new ConcurrentHashMap<>())
                    .put(method, known);
        }
        return known.orElse(null);
    }

    private @Nullable Object invoke(MethodInvocation call) throws Throwable {
        Object target = call.getThis();
        KeyParameters keys = parametersOf(
                call.getMethod(), target == null ? call.getMethod().getDeclaringClass() : target.getClass());
        if (keys == null) {
            return call.proceed();
        }
        Key key = keys.keyOf(call.getArguments());
        Scopes holder = scopes.get();
        Scope previous = holder.swap(narrow(holder.current(), key, keys));
        try {
            Object result = call.proceed();
            return result != null && PublisherScopes.isPublisher(result)
                    ? PublisherScopes.bind(result, holder, subscriber -> narrow(subscriber, key, keys))
                    : result;
        } finally {
            holder.swap(previous);
        }
    }

    /** An argument often comes from the request, so unlike {@code Partitions.run} it may not leave a tenant's scope. */
    private static Scope narrow(@Nullable Scope outer, Key key, KeyParameters keys) {
        if (outer == null || outer.key() == null) {
            return Scope.of(key);
        }
        if (!outer.key().equals(key)) {
            throw new ScopeViolationException(
                    "Cannot call " + keys.method() + " with the key " + key + " in the scope of " + outer.key()
                            + ". If this is meant, call it in Partitions.acrossTenants(...).");
        }
        return outer;
    }
}
