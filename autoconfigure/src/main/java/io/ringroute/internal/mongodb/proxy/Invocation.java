package io.ringroute.internal.mongodb.proxy;

import io.ringroute.RoutingException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * A call of a driver method, by name. The blocking and the reactive driver have the same names and parameters, so a
 * call made on either can be repeated on both.
 */
public record Invocation(String name, List<@Nullable Object> arguments) {

    private record Overload(Method method, List<Class<?>> parameters) {}

    private static final ClassValue<Map<String, List<Overload>>> OVERLOADS = new ClassValue<>() {
        @Override
        protected Map<String, List<Overload>> computeValue(Class<?> type) {
            return ClassUtils.getAllInterfacesForClassAsSet(type).stream()
                    .filter(api -> Modifier.isPublic(api.getModifiers()))
                    .flatMap(api -> Stream.of(api.getMethods()))
                    .map(method -> new Overload(
                            method,
                            Stream.of(method.getParameterTypes())
                                    .<Class<?>>map(ClassUtils::resolvePrimitiveIfNecessary)
                                    .toList()))
                    .collect(Collectors.groupingBy(overload -> overload.method().getName()));
        }
    };

    public static Invocation of(String name, @Nullable Object... arguments) {
        return new Invocation(name, Arrays.asList(arguments));
    }

    public @Nullable Object argument(int index) {
        return index < arguments.size() ? arguments.get(index) : null;
    }

    /** The last argument of the given type. */
    public <T> @Nullable T argument(Class<T> type) {
        for (int i = arguments.size() - 1; i >= 0; i--) {
            if (type.isInstance(arguments.get(i))) {
                return type.cast(arguments.get(i));
            }
        }
        return null;
    }

    public Invocation replacing(int index, Object argument) {
        List<@Nullable Object> changed = new ArrayList<>(arguments);
        changed.set(index, argument);
        return new Invocation(name, changed);
    }

    public Invocation inserting(int index, Object argument) {
        List<@Nullable Object> changed = new ArrayList<>(arguments);
        changed.add(index, argument);
        return new Invocation(name, changed);
    }

    /** For a method that always has a result. */
    public Object applyTo(Object target) {
        return Objects.requireNonNull(invokeOn(target));
    }

    public @Nullable Object invokeOn(Object target) {
        for (Overload overload : OVERLOADS.get(target.getClass()).getOrDefault(name, List.of())) {
            if (fits(overload.parameters())) {
                return ReflectionUtils.invokeMethod(overload.method(), target, arguments.toArray());
            }
        }
        throw new RoutingException("The MongoDB driver has no method '" + name + "' for this call.");
    }

    private boolean fits(List<Class<?>> parameters) {
        if (parameters.size() != arguments.size()) {
            return false;
        }
        for (int i = 0; i < parameters.size(); i++) {
            if (arguments.get(i) != null && !parameters.get(i).isInstance(arguments.get(i))) {
                return false;
            }
        }
        return true;
    }
}
