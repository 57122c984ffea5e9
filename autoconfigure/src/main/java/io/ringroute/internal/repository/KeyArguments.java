package io.ringroute.internal.repository;

import io.ringroute.PartitionKey;
import io.ringroute.ScopeViolationException;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.routing.Scope;
import java.lang.reflect.Method;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.core.annotation.AnnotatedMethod;

/** The {@link PartitionKey} parameters of a repository method, which give the call a scope of its own. */
final class KeyArguments {

    private final ShardCalls calls;
    private final EntityTable table;
    private final List<Integer> positions;

    KeyArguments(ShardCalls calls, EntityTable table, Method method) {
        this.calls = calls;
        this.table = table;
        SortedMap<Integer, Integer> ranked = new TreeMap<>();
        for (MethodParameter parameter : new AnnotatedMethod(method).getMethodParameters()) {
            PartitionKey key = parameter.getParameterAnnotation(PartitionKey.class);
            if (key != null && ranked.put(key.order(), parameter.getParameterIndex()) != null) {
                throw new SetupException(
                        method + " has several @PartitionKey parameters with order " + key.order() + ".",
                        "Give each part its own order.");
            }
        }
        positions = List.copyOf(ranked.values());
    }

    List<Integer> positions() {
        return positions;
    }

    /** Runs the call in the scope of its arguments, which may narrow the caller's scope but never leave it. */
    @Nullable
    Object scoped(MethodInvocation invocation, Supplier<@Nullable Object> work) {
        Key key = keyOf(invocation);
        Scope outer = calls.scope();
        Key confined = table.followsRoot() && outer != null ? outer.key() : calls.confinement(table);
        if (confined != null && !confined.equals(key)) {
            throw new ScopeViolationException(
                    "The method " + invocation.getMethod().getName() + " was given the key "
                            + key + " in the scope of " + confined
                            + ". Call it in that key's own scope, or in Partitions.acrossTenants(...).");
        }
        if (!table.dataset().scoped() && !table.followsRoot()) {
            return work.get();
        }
        return calls.routing().scopes().within(new Scope(key, outer == null ? null : outer.shard()), work);
    }

    /** The arguments as a filter, which routes an entity that scopes do not. */
    KeyFilter filter(MethodInvocation invocation) {
        if (positions.isEmpty() || !table.isPartitioned() || table.dataset().scoped()) {
            return KeyFilter.ANY;
        }
        Key key = keyOf(invocation);
        if (key.parts().size() != table.key().parts().size()) {
            throw Router.cannotAddress(key, table.dataset());
        }
        return KeyFilter.of(key);
    }

    private Key keyOf(MethodInvocation invocation) {
        @Nullable Object[] arguments = invocation.getArguments();
        return Key.of(
                positions.size() == 1
                        ? arguments[positions.get(0)]
                        : positions.stream()
                                .map(position -> arguments[position])
                                .toList());
    }
}
