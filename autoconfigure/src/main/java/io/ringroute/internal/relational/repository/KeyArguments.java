package io.ringroute.internal.relational.repository;

import io.ringroute.ScopeViolationException;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.key.KeyParameters;
import io.ringroute.internal.relational.EntityTable;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scope;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;

/** The arguments that a repository method marks as its key, which give the call a scope of its own. */
final class KeyArguments {

    private final ShardCalls calls;
    private final EntityTable table;
    private final @Nullable KeyParameters parameters;

    KeyArguments(ShardCalls calls, EntityTable table, Method method) {
        this.calls = calls;
        this.table = table;
        parameters = KeyParameters.of(method);
    }

    List<Integer> positions() {
        return parameters == null ? List.of() : parameters.positions();
    }

    /** Runs the call in the scope of its arguments, which may narrow the caller's scope but never leave it. */
    @Nullable
    Object scoped(MethodInvocation invocation, Supplier<@Nullable Object> work) {
        Key key = keyOf(invocation);
        Scope outer = calls.scope();
        Key tenantKey = table.is(Distribution.CHILD) && outer != null ? outer.key() : calls.tenantKey(table);
        if (tenantKey != null && !tenantKey.equals(key)) {
            throw new ScopeViolationException(
                    "The method " + invocation.getMethod().getName() + " was given the key "
                            + key + " in the scope of " + tenantKey
                            + ". Call it in that key's own scope, or in Partitions.acrossTenants(...).");
        }
        if (!table.dataset().scoped() && !table.is(Distribution.CHILD)) {
            return work.get();
        }
        return calls.scopes().within(new Scope(key, outer == null ? null : outer.shard()), work);
    }

    /** The arguments as a filter, which routes an entity that scopes do not. */
    KeyFilter filter(MethodInvocation invocation) {
        if (parameters == null || !table.isPartitioned() || table.dataset().scoped()) {
            return KeyFilter.ANY;
        }
        Key key = keyOf(invocation);
        if (key.parts().size() != table.key().parts().size()) {
            throw Router.cannotAddress(key, table.dataset());
        }
        return KeyFilter.of(key);
    }

    private Key keyOf(MethodInvocation invocation) {
        return Objects.requireNonNull(parameters).keyOf(invocation.getArguments());
    }
}
