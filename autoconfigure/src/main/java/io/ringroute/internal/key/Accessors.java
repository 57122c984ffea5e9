package io.ringroute.internal.key;

import io.ringroute.RoutingException;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a named property of an object: by its getter, which also works on a lazy proxy, or else by its field. */
final class Accessors {

    private Accessors() {}

    static @Nullable AccessibleObject find(Class<?> type, String name) {
        Field field = field(type, name);
        String capitalized = Character.toUpperCase(name.charAt(0)) + name.substring(1);
        for (String candidate : List.of("get" + capitalized, name)) {
            Method getter = method(type, candidate);
            if (getter != null
                    && (field == null || getter.getReturnType() == field.getType())
                    && getter.trySetAccessible()) {
                return getter;
            }
        }
        return field != null && field.trySetAccessible() ? field : null;
    }

    static @Nullable Object read(AccessibleObject accessor, Object target) {
        try {
            return accessor instanceof Method getter ? getter.invoke(target) : ((Field) accessor).get(target);
        } catch (ReflectiveOperationException failure) {
            throw new RoutingException("Could not read the partition key through " + accessor + ".", failure);
        }
    }

    static @Nullable Field field(Class<?> type, String name) {
        return hierarchy(type)
                .flatMap(each -> Stream.of(each.getDeclaredFields()))
                .filter(field -> field.getName().equals(name) && !Modifier.isStatic(field.getModifiers()))
                .findFirst()
                .orElse(null);
    }

    /** Whether the class is part of the JDK, and so has none of Ringroute's annotations. */
    static boolean isJdk(Class<?> type) {
        ClassLoader loader = type.getClassLoader();
        return loader == null || loader.equals(ClassLoader.getPlatformClassLoader());
    }

    static Stream<Class<?>> hierarchy(Class<?> type) {
        return Stream.<Class<?>>iterate(type, each -> each != null && each != Object.class, Class::getSuperclass);
    }

    private static @Nullable Method method(Class<?> type, String name) {
        return hierarchy(type)
                .flatMap(each -> Stream.of(each.getDeclaredMethods()))
                .filter(method -> method.getName().equals(name) && isGetter(method))
                .findFirst()
                .orElse(null);
    }

    static boolean isGetter(Method method) {
        return method.getParameterCount() == 0 && !method.isBridge() && !Modifier.isStatic(method.getModifiers());
    }
}
