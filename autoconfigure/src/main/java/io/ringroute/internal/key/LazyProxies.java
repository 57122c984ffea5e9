package io.ringroute.internal.key;

import java.lang.reflect.Method;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;

/** Reads the id of one of Hibernate's lazy proxies without loading it. By name, because Hibernate is optional. */
final class LazyProxies {

    private static final @Nullable Method INITIALIZER =
            method("org.hibernate.proxy.HibernateProxy", "getHibernateLazyInitializer");
    private static final @Nullable Method ID = method("org.hibernate.proxy.LazyInitializer", "getInternalIdentifier");

    private LazyProxies() {}

    private static @Nullable Method method(String type, String name) {
        return ClassUtils.isPresent(type, null)
                ? ClassUtils.getMethod(ClassUtils.resolveClassName(type, null), name)
                : null;
    }

    /** Null if the object is no proxy. */
    static @Nullable Object idOf(Object entity) {
        return INITIALIZER == null
                        || ID == null
                        || !INITIALIZER.getDeclaringClass().isInstance(entity)
                ? null
                : Accessors.read(ID, Objects.requireNonNull(Accessors.read(INITIALIZER, entity)));
    }
}
