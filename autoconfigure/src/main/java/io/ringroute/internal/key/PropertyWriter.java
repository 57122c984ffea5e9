package io.ringroute.internal.key;

import io.ringroute.RoutingException;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.RecordComponent;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanUtils;
import org.springframework.objenesis.ObjenesisStd;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.StringUtils;

/** Sets a nested property of one of the application's objects. What is immutable is copied. */
final class PropertyWriter {

    private PropertyWriter() {}

    /**
     * Returns the holder, or a copy of it. An embedded object that is null on the way is created.
     *
     * @param inPlace whether the holder must keep its identity even if the field is final, as a JPA entity must
     */
    static Object with(Object holder, List<String> path, Object value, boolean inPlace) {
        String name = path.get(0);
        try {
            Object own = value;
            if (path.size() > 1) {
                Object inner = Fields.read(holder, name);
                own = with(inner != null ? inner : blank(holder, name), path.subList(1, path.size()), value, false);
            }
            return holder instanceof Record ? copyOf(holder, name, own) : set(holder, name, own, inPlace);
        } catch (ReflectiveOperationException failure) {
            throw new RoutingException(
                    "Could not give " + holder.getClass().getSimpleName() + "." + name
                            + " the scope's key. Set the field before saving.",
                    failure);
        }
    }

    private static Object set(Object holder, String name, Object value, boolean inPlace)
            throws ReflectiveOperationException {
        Class<?> type = holder.getClass();
        Field field = Accessors.field(type, name);
        if (field == null) {
            // A property that is mapped by its getter may keep its value under any name.
            Method setter = Accessors.hierarchy(type)
                    .flatMap(each -> List.of(each.getDeclaredMethods()).stream())
                    .filter(method -> method.getName().equals("set" + StringUtils.capitalize(name))
                            && method.getParameterCount() == 1
                            && ClassUtils.isAssignableValue(method.getParameterTypes()[0], value))
                    .findFirst()
                    .orElseThrow(() -> new NoSuchMethodException("A setter of " + name));
            ReflectionUtils.makeAccessible(setter);
            setter.invoke(holder, value);
            return holder;
        }
        Object target = Modifier.isFinal(field.getModifiers()) && !inPlace ? cloneOf(holder) : holder;
        ReflectionUtils.makeAccessible(field);
        field.set(target, value);
        return target;
    }

    /** A constructor might not take every field, so the fields are copied. */
    private static Object cloneOf(Object original) {
        Object clone = new ObjenesisStd(false).newInstance(original.getClass());
        ReflectionUtils.doWithFields(
                original.getClass(),
                field -> {
                    ReflectionUtils.makeAccessible(field);
                    field.set(clone, field.get(original));
                },
                field -> !Modifier.isStatic(field.getModifiers()));
        return clone;
    }

    private static Object copyOf(Object record, String name, Object value) throws ReflectiveOperationException {
        RecordComponent[] components = record.getClass().getRecordComponents();
        Class<?>[] types = new Class<?>[components.length];
        @Nullable Object[] values = new Object[components.length];
        for (int i = 0; i < components.length; i++) {
            types[i] = components[i].getType();
            values[i] = components[i].getName().equals(name) ? value : Fields.read(record, components[i].getName());
        }
        return ReflectionUtils.accessibleConstructor(record.getClass(), types).newInstance(values);
    }

    private static Object blank(Object holder, String name) {
        Class<?> type =
                Objects.requireNonNull(Accessors.field(holder.getClass(), name)).getType();
        return ClassUtils.hasConstructor(type)
                ? BeanUtils.instantiateClass(type)
                : new ObjenesisStd(false).newInstance(type);
    }
}
