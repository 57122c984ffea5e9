package io.ringroute.internal.key;

import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Field;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/** Reads nested properties of the application's own classes. For a library's field, see {@link PrivateField}. */
public final class Fields {

    private Fields() {}

    /** The value at a path with dots, or null if a property on the way is null or does not exist. */
    public static @Nullable Object read(Object holder, String path) {
        Object value = holder;
        for (String name : path.split("\\.", -1)) {
            if (value == null) {
                return null;
            }
            Field field = ReflectionUtils.findField(value.getClass(), name);
            // A property that is mapped by its getter may keep its value under any name.
            AccessibleObject accessor =
                    field != null && field.trySetAccessible() ? field : Accessors.find(value.getClass(), name);
            value = accessor == null ? null : Accessors.read(accessor, value);
        }
        return value;
    }
}
