package io.ringroute.internal.jdbc.statement;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.sql.Array;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Copies a parameter when it is set. A driver takes the value at that time, so callers go on to change or free the object. */
final class HeldValues {

    private static final ClassValue<Optional<Method>> CLONE = new ClassValue<>() {
        @Override
        protected Optional<Method> computeValue(Class<?> type) {
            return Optional.ofNullable(ClassUtils.getMethodIfAvailable(type, "clone"))
                    .map(clone -> ClassUtils.getPubliclyAccessibleMethodIfPossible(clone, type))
                    .filter(clone -> Modifier.isPublic(clone.getDeclaringClass().getModifiers()));
        }
    };

    private HeldValues() {}

    @SuppressWarnings(
            "unchecked") // A copy has the class of the original, unless the caller holds an Array or an Object.
    static <T extends @Nullable Object> T copyOf(T value) throws SQLException {
        if (value instanceof Array array) {
            return (T) held(array);
        } else if (value instanceof StringBuilder) {
            return (T) value.toString();
        } else if (!(value instanceof Cloneable)) {
            return value;
        } else if (value instanceof Object[] elements) {
            @Nullable Object[] copy = Arrays.copyOf(elements, elements.length);
            for (int i = 0; i < copy.length; i++) {
                copy[i] = copy[i] instanceof Cloneable ? copyOf(copy[i]) : copy[i];
            }
            return (T) copy;
        } else if (value.getClass().isArray()) {
            int length = java.lang.reflect.Array.getLength(value);
            Object copy = java.lang.reflect.Array.newInstance(value.getClass().getComponentType(), length);
            System.arraycopy(value, 0, copy, 0, length);
            return (T) copy;
        }
        return CLONE.get(value.getClass())
                .map(clone -> (T) ReflectionUtils.invokeMethod(clone, value))
                .orElse(value);
    }

    /** PostgreSQL's driver takes any Array by its type and text, and H2's by its elements. Others want their own class. */
    private static Array held(Array array) throws SQLException {
        String origin = array.getClass().getName();
        if (!origin.startsWith("org.postgresql.") && !origin.startsWith("org.h2.")) {
            return array;
        }
        String type = array.getBaseTypeName();
        String text = array.toString();
        Object elements = elementsOf(array);
        return (Array) Proxy.newProxyInstance(
                HeldValues.class.getClassLoader(),
                new Class<?>[] {Array.class},
                (proxy, method, arguments) -> switch (method.getName()) {
                    case "getBaseTypeName" -> type;
                    case "toString" -> text;
                    case "getArray" -> elements;
                    default -> ReflectionUtils.invokeMethod(method, array, arguments);
                });
    }

    /** Null if the driver cannot give elements of this type, which are then no keys. */
    private static @Nullable Object elementsOf(Array array) {
        try {
            return array.getArray();
        } catch (SQLException unreadable) {
            return null;
        }
    }
}
