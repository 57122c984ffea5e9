package io.ringroute.internal.tenant;

import io.ringroute.PartitionKey;
import io.ringroute.ScopeViolationException;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyParameters;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.scope.PublisherScopes;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.autoproxy.AbstractBeanFactoryAwareAdvisingPostProcessor;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.StaticMethodMatcherPointcutAdvisor;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.Ordered;
import org.springframework.core.io.ClassPathResource;
import org.springframework.util.ClassUtils;

/** Runs a bean method that has {@link PartitionKey} parameters in their scope, outside the method's transaction. */
@SuppressWarnings("serial")
public final class KeyParameterPostProcessor extends AbstractBeanFactoryAwareAdvisingPostProcessor {

    private static final String SQL_REPOSITORY_FACTORY =
            "org.springframework.data.repository.core.support.TransactionalRepositoryFactoryBeanSupport";

    private final @Nullable Class<?> sqlRepositoryFactory = ClassUtils.isPresent(SQL_REPOSITORY_FACTORY, null)
            ? ClassUtils.resolveClassName(SQL_REPOSITORY_FACTORY, null)
            : null;
    private @Nullable BeanFactory beans;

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
    public void setBeanFactory(BeanFactory beans) {
        super.setBeanFactory(beans);
        this.beans = beans;
    }

    @Override
    protected boolean isEligible(Object bean, String name) {
        return !isRoutedRepository(name) && super.isEligible(bean, name);
    }

    /** On a SQL repository the annotation routes one query, which is the work of that repository's own advice. */
    private boolean isRoutedRepository(String name) {
        String factory = BeanFactory.FACTORY_BEAN_PREFIX + name;
        return sqlRepositoryFactory != null
                && beans != null
                && beans.containsBean(factory)
                && beans.isTypeMatch(factory, sqlRepositoryFactory);
    }

    @Override
    protected boolean isEligible(Class<?> type) {
        return eligible.computeIfAbsent(type, KeyParameterPostProcessor::hasKeyParameters);
    }

    private static boolean hasKeyParameters(Class<?> beanType) {
        Class<?> type = ClassUtils.getUserClass(beanType);
        List<Method> annotated = Stream.concat(
                        Stream.<Class<?>>iterate(type, Objects::nonNull, Class::getSuperclass),
                        ClassUtils.getAllInterfacesForClassAsSet(type).stream()
                                .flatMap(KeyParameterPostProcessor::withParents))
                .flatMap(KeyParameterPostProcessor::methodsOf)
                .filter(method -> !method.isSynthetic() && KeyParameters.areDeclaredOn(method))
                .toList();
        annotated.forEach(method -> keyParameters(method, type));
        return !annotated.isEmpty();
    }

    /** The methods of a JDK proxy, such as a repository or an HTTP client, are final and carry no annotations. */
    private static @Nullable KeyParameters keyParameters(Method method, Class<?> type) {
        return KeyParameters.of(Proxy.isProxyClass(type) ? method : AopUtils.getMostSpecificMethod(method, type));
    }

    private static Stream<Class<?>> withParents(Class<?> face) {
        return Stream.concat(
                Stream.of(face), Stream.of(face.getInterfaces()).flatMap(KeyParameterPostProcessor::withParents));
    }

    /** A library's class may name optional classes that are absent, and then reflection shows none of its methods. */
    private static Stream<Method> methodsOf(Class<?> type) {
        try {
            return Stream.of(type.getDeclaredMethods());
        } catch (LinkageError absentClass) {
            if (mayUseAnnotation(type)) {
                throw new SetupException(
                        type.getName() + " may have a @PartitionKey parameter, but its methods cannot be read: "
                                + absentClass + ".",
                        "Put that class on the class path, or move the annotated methods to another bean.",
                        absentClass);
            }
            return Stream.empty();
        }
    }

    private static boolean mayUseAnnotation(Class<?> type) {
        try {
            return new ClassPathResource(ClassUtils.getClassFileName(type), type)
                    .getContentAsString(StandardCharsets.ISO_8859_1)
                    .contains(PartitionKey.class.descriptorString());
        } catch (IOException unreadable) {
            return true;
        }
    }

    private @Nullable KeyParameters parametersOf(Method method, Class<?> target) {
        Map<Method, Optional<KeyParameters>> methods = parameters.get(target);
        Optional<KeyParameters> known = methods == null ? null : methods.get(method);
        if (known == null) {
            known = Optional.ofNullable(keyParameters(method, target));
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
