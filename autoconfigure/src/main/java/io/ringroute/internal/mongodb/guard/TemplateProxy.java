package io.ringroute.internal.mongodb.guard;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.target.SingletonTargetSource;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Makes a proxy of a template's class, which the application may have subclassed.
 *
 * <p>A final method cannot be passed on to the template. It runs on the proxy, so the calls that it makes are checked like
 * any others, but it uses the proxy's fields. Those are therefore kept equal to the template's.
 */
final class TemplateProxy {

    private final Object template;
    private final Class<?> type;

    /** The value of each field that can change, as the template and the proxy last agreed on it. */
    private final Map<Field, @Nullable Object> agreed = new HashMap<>();

    /** @param checked the methods that the advice must see */
    TemplateProxy(Object template, Predicate<Method> checked) {
        this.template = template;
        Class<?> nearest = ClassUtils.getUserClass(template);
        // The JDK's own proxies are final too, but Spring proxies those by their interfaces.
        while (!Proxy.isProxyClass(nearest)
                && (Modifier.isFinal(nearest.getModifiers())
                        || finalMethods(nearest).stream().anyMatch(checked))) {
            nearest = Objects.requireNonNull(nearest.getSuperclass());
        }
        type = nearest;
    }

    private static List<Method> finalMethods(Class<?> type) {
        return Stream.of(ReflectionUtils.getAllDeclaredMethods(type))
                .filter(method -> method.getDeclaringClass() != Object.class
                        && (method.getModifiers() & (Modifier.FINAL | Modifier.STATIC | Modifier.PRIVATE))
                                == Modifier.FINAL)
                .toList();
    }

    /** The proxy has the template's interfaces, and the nearest of its classes in which every checked method is open. */
    @SuppressWarnings("serial")
    Object create(MethodInterceptor advice) {
        ProxyFactory factory = new ProxyFactory(template);
        factory.setProxyTargetClass(true);
        if (type != ClassUtils.getUserClass(template)) {
            factory.setTargetSource(new SingletonTargetSource(template) {
                @Override
                public Class<?> getTargetClass() {
                    return type;
                }
            });
        }
        boolean hasFinalMethods =
                !Proxy.isProxyClass(type) && !finalMethods(type).isEmpty();
        if (hasFinalMethods) {
            factory.setOptimize(true); // Or Spring warns of each final method.
            factory.addAdvice((MethodInterceptor) call -> {
                Object proxy = ((ProxyMethodInvocation) call).getProxy();
                exchangeFields(proxy);
                try {
                    return call.proceed();
                } finally {
                    exchangeFields(proxy);
                }
            });
        }
        factory.addAdvice(advice);
        Object proxy = factory.getProxy(template.getClass().getClassLoader());
        if (hasFinalMethods) {
            copyFields(proxy);
        }
        return proxy;
    }

    private synchronized void copyFields(Object proxy) {
        ReflectionUtils.doWithFields(
                type,
                field -> {
                    ReflectionUtils.makeAccessible(field);
                    Object value = field.get(template);
                    field.set(proxy, value);
                    if (!Modifier.isFinal(field.getModifiers())) {
                        agreed.put(field, value);
                    }
                },
                field -> !Modifier.isStatic(field.getModifiers()));
    }

    /** Gives each side what the other has assigned since the last exchange. */
    private synchronized void exchangeFields(Object proxy) throws IllegalAccessException {
        for (Map.Entry<Field, @Nullable Object> entry : agreed.entrySet()) {
            Field field = entry.getKey();
            Object onProxy = field.get(proxy);
            Object onTemplate = field.get(template);
            if (differ(field, onProxy, entry.getValue())) {
                field.set(template, onProxy);
                entry.setValue(onProxy);
            } else if (differ(field, onTemplate, entry.getValue())) {
                field.set(proxy, onTemplate);
                entry.setValue(onTemplate);
            }
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private static boolean differ(Field field, @Nullable Object one, @Nullable Object other) {
        return field.getType().isPrimitive() ? !Objects.equals(one, other) : one != other;
    }
}
