package io.ringroute.internal.tenant;

import io.micrometer.context.ContextRegistry;
import io.micrometer.context.ThreadLocalAccessor;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Shows one application's scope to Micrometer's context propagation, for as long as the application runs. */
public final class ScopeAccessor implements ThreadLocalAccessor<Scope>, AutoCloseable {

    private final Scopes scopes;

    ScopeAccessor(Scopes scopes) {
        this.scopes = scopes;
    }

    public static ScopeAccessor register(Scopes scopes) {
        ScopeAccessor accessor = new ScopeAccessor(scopes);
        ContextRegistry.getInstance().registerThreadLocalAccessor(accessor);
        return accessor;
    }

    @Override
    public Object key() {
        return scopes.contextKey();
    }

    @Override
    public @Nullable Scope getValue() {
        return scopes.current();
    }

    @Override
    public void setValue(Scope scope) {
        change(scope);
    }

    @Override
    public void setValue() {
        change(null);
    }

    /** Reactor restores around every signal, and mostly to what the thread already has. */
    private void change(@Nullable Scope scope) {
        if (!Objects.equals(scope, scopes.current())) {
            scopes.swap(scope);
        }
    }

    @Override
    public void close() {
        ContextRegistry.getInstance().removeThreadLocalAccessor(key());
    }
}
