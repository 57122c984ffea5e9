package io.ringroute.internal.key;

import java.lang.reflect.Field;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/** Reads nested fields by name. */
public final class Fields {

    private Fields() {}

    /** The value at a path with dots, or null if a field on the way is null or does not exist. */
    public static @Nullable Object read(Object holder, String path) {
        Object value = holder;
        for (String name : path.split("\\.", -1)) {
            Field field = value == null ? null : ReflectionUtils.findField(value.getClass(), name);
            if (field == null) {
                return null;
            }
            ReflectionUtils.makeAccessible(field);
            value = ReflectionUtils.getField(field, value);
        }
        return value;
    }
}
