package io.ringroute.internal.key;

import java.lang.reflect.Field;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * A field that Spring, Hibernate or a driver keeps private, and that routing depends on. Look the field up while the
 * application starts, so that a release which lacks the field stops the start.
 */
public final class PrivateField<T> {

    private final Field field;
    private final Class<T> type;

    private PrivateField(Field field, Class<T> type) {
        this.field = field;
        this.type = type;
    }

    /** Throws a {@link SetupException} unless the class or a superclass has such a field, and lets it be read. */
    public static <T> PrivateField<T> of(Class<?> owner, String name, Class<T> type) {
        Field field = ReflectionUtils.findField(owner, name);
        if (field == null || !ClassUtils.isAssignable(type, field.getType())) {
            throw unsupported("the field " + owner.getName() + "." + name);
        } else if (!field.trySetAccessible()) {
            Class<?> declaring = field.getDeclaringClass();
            throw new SetupException(
                    "Ringroute needs the field " + declaring.getName() + "." + name + ", whose module is closed to it.",
                    "Run with --add-opens " + declaring.getModule().getName() + "/" + declaring.getPackageName()
                            + "=io.ringroute, or put that library on the class path.");
        }
        return new PrivateField<>(field, type);
    }

    /** The same, for a class that cannot be named in code because it is not public, or not always there. */
    public static <T> PrivateField<T> of(String owner, String name, Class<T> type) {
        if (!ClassUtils.isPresent(owner, null)) {
            throw unsupported("the class " + owner);
        }
        return of(ClassUtils.resolveClassName(owner, null), name, type);
    }

    /** The refusal of a library's release that lacks some internal part, such as "the field X.y". */
    public static SetupException unsupported(String part) {
        return new SetupException(
                "Ringroute needs " + part + ", which the application's release of that library does not have.",
                "Use the release that Spring Boot manages, or upgrade Ringroute.");
    }

    /** Whether the object has this field. A proxy that subclasses the owner has the field too, but leaves it empty. */
    public boolean isIn(@Nullable Object holder) {
        return field.getDeclaringClass().isInstance(holder);
    }

    /** Reads the field of the holder, which is null for a static field. */
    public @Nullable T read(@Nullable Object holder) {
        return type.cast(ReflectionUtils.getField(field, holder));
    }

    /** As {@link #read}, for a field that its owner always fills. */
    public T require(@Nullable Object holder) {
        T value = read(holder);
        if (value == null) {
            throw unsupported("a value in " + field.getDeclaringClass().getName() + "." + field.getName());
        }
        return value;
    }

    public void write(Object holder, T value) {
        ReflectionUtils.setField(field, holder, value);
    }
}
