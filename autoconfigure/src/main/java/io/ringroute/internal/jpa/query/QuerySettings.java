package io.ringroute.internal.jpa.query;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.hibernate.query.Query;
import org.hibernate.query.spi.QueryParameterBinding;
import org.hibernate.query.spi.QueryParameterBindings;
import org.hibernate.query.sqm.internal.AbstractSqmSelectionQuery;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * The arguments and hints that a query was given, which each shard's part must get too. Hibernate copies values out of a
 * list, a map or a bean as they are set, so the application may change its own before the query runs.
 */
final class QuerySettings {

    /** What applies to the merged answer, and not to a shard's part. */
    private static final Set<String> NOT_FOR_PARTS =
            Set.of("setFirstResult", "setMaxResults", "setPage", "setLockMode");

    private final AbstractSqmSelectionQuery<?> query;
    private final List<Consumer<Query<?>>> settings = new ArrayList<>();

    QuerySettings(AbstractSqmSelectionQuery<?> query) {
        this.query = query;
    }

    /** Records a call of one of the query's setters, to repeat on each shard's query. */
    void add(Method method, Object[] arguments) {
        if (NOT_FOR_PARTS.contains(method.getName())) {
            return;
        }
        Object[] bound = asBound(arguments);
        settings.add(part -> {
            Method own = method.getDeclaringClass().isInstance(part)
                    ? method
                    : ClassUtils.getMethod(part.getClass(), method.getName(), method.getParameterTypes());
            ReflectionUtils.invokeMethod(own, part, bound);
        });
    }

    /** Makes a call that sets any number of named parameters, and keeps their values. */
    void addProperties(Runnable setter) {
        Map<String, @Nullable Object> before = namedValues();
        setter.run();
        Map<String, @Nullable Object> set = namedValues();
        set.entrySet().removeAll(before.entrySet());
        settings.add(part -> part.setProperties(set));
    }

    void applyTo(Query<?> part) {
        settings.forEach(setting -> setting.accept(part));
    }

    private Map<String, @Nullable Object> namedValues() {
        Map<String, @Nullable Object> values = new HashMap<>();
        for (String name : query.getParameterMetadata().getNamedParameterNames()) {
            QueryParameterBinding<?> binding = query.getQueryParameterBindings().getBinding(name);
            if (binding.isBound()) {
                values.put(
                        name,
                        binding.isMultiValued() ? new ArrayList<>(binding.getBindValues()) : binding.getBindValue());
            }
        }
        return values;
    }

    private Object[] asBound(Object[] arguments) {
        if (arguments.length < 2 || !(arguments[1] instanceof Collection<?> values)) {
            return arguments;
        }
        QueryParameterBindings bindings = query.getQueryParameterBindings();
        boolean isList = arguments[0] instanceof String name
                ? bindings.getBinding(name).isMultiValued()
                : arguments[0] instanceof Integer position
                        && bindings.getBinding(position).isMultiValued();
        if (!isList) {
            return arguments;
        }
        Object[] copy = arguments.clone();
        copy[1] = new ArrayList<>(values);
        return copy;
    }
}
