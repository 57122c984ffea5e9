package io.ringroute.internal.relational;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.core.convert.TypeDescriptor;
import org.springframework.core.convert.support.DefaultConversionService;
import org.springframework.data.core.NullableWrapper;
import org.springframework.data.repository.util.QueryExecutionConverters;
import org.springframework.util.ObjectUtils;

/** Takes the results of repository methods apart, and gives a merged one the type that its method declares. */
public final class MethodResults {

    private static final DefaultConversionService CONVERSIONS = new DefaultConversionService();

    static {
        QueryExecutionConverters.registerConvertersIn(CONVERSIONS);
        CONVERSIONS.removeConvertible(Object.class, Object.class);
    }

    private MethodResults() {}

    /** Converts null, one object, a list, a stream or a slice to the method's return type. */
    public static @Nullable Object as(Method method, @Nullable Object value) {
        return method.getReturnType() == void.class
                ? null
                : as(new TypeDescriptor(new MethodParameter(method, -1)), value);
    }

    private static @Nullable Object as(TypeDescriptor type, @Nullable Object value) {
        Class<?> raw = type.getObjectType();
        if (raw == Optional.class || Future.class.isAssignableFrom(raw)) {
            var inner = type.getResolvableType().getGeneric(0);
            Object content = as(new TypeDescriptor(inner, inner.resolve(Object.class), null), value);
            return raw == Optional.class ? Optional.ofNullable(content) : CompletableFuture.completedFuture(content);
        } else if (raw == Void.class) {
            return null;
        } else if (raw.isInstance(value)) {
            return value;
        } else if (raw == Boolean.class && value instanceof Number count) {
            return count.longValue() > 0;
        } else if (QueryExecutionConverters.supports(raw) && QueryExecutionConverters.isSingleValue(raw)) {
            return CONVERSIONS.convert(new NullableWrapper(value), raw);
        }
        return value == null ? null : CONVERSIONS.convert(value, TypeDescriptor.forObject(value), type);
    }

    /** What an {@code Optional}, a completed future or the like holds. */
    public static @Nullable Object unwrap(@Nullable Object result) {
        Object value = result instanceof CompletableFuture<?> future ? future.join() : result;
        return value instanceof Optional<?> optional ? optional.orElse(null) : QueryExecutionConverters.unwrap(value);
    }

    public static List<?> elementsOf(@Nullable Object result) {
        Object value = result instanceof Iterable<?> ? result : unwrap(result);
        if (value instanceof Collection<?> collection) {
            return new ArrayList<>(collection);
        } else if (value instanceof Iterable<?> iterable) {
            List<Object> elements = new ArrayList<>();
            iterable.forEach(elements::add);
            return elements;
        }
        return value == null ? List.of() : Arrays.asList(ObjectUtils.toObjectArray(value));
    }

    /** Joins the shards' answers to one method: it adds counts, and puts lists end to end. */
    public static @Nullable Object join(Method method, List<? extends @Nullable Object> parts) {
        if (parts.size() == 1) {
            return parts.get(0);
        }
        Object sample = unwrap(parts.get(0));
        Stream<?> values = parts.stream().map(MethodResults::unwrap);
        if (sample instanceof Number) {
            return as(
                    method,
                    values.mapToLong(each -> ((Number) each).longValue()).sum());
        } else if (sample instanceof Boolean) {
            return as(method, values.anyMatch(Boolean.TRUE::equals));
        }
        List<Object> all = new ArrayList<>();
        parts.forEach(part -> all.addAll(elementsOf(part)));
        return as(method, all);
    }
}
