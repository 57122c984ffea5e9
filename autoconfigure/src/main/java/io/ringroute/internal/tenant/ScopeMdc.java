package io.ringroute.internal.tenant;

import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scope;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.MDC;

/** Keeps the tenant and the shard of a thread's scope in the logging MDC. */
public final class ScopeMdc implements Consumer<@Nullable Scope> {

    private final Router router;
    private final TenantProperties.Mdc names;

    public ScopeMdc(Router router, TenantProperties.Mdc names) {
        this.router = router;
        this.names = names;
    }

    @Override
    public void accept(@Nullable Scope scope) {
        Key key = scope == null ? null : scope.key();
        String named = scope == null ? null : scope.shard();
        set(
                names.tenantName(),
                key == null ? null : KeyText.printable(key.isComposite() ? String.join("+", key.parts()) : key.text()));
        set(names.shardName(), named != null || key == null ? named : shardsOf(key));
    }

    private @Nullable String shardsOf(Key key) {
        try {
            List<String> shards = router.routeOfKey(key.text()).shards();
            return shards.size() == 1 ? shards.get(0) : String.join(",", shards);
        } catch (RuntimeException placedNowhere) {
            // A change of scope must not fail half way. The first call that uses the key reports this.
            return null;
        }
    }

    private static void set(String name, @Nullable String value) {
        if (value == null) {
            MDC.remove(name);
        } else {
            MDC.put(name, value);
        }
    }
}
