package io.ringroute.internal.mongodb.routing;

import io.ringroute.ScopeViolationException;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads what a reference names in the scope that loaded the reference. A lazy reference keeps its first result for good,
 * so a result that depended on the scope which first touched it would be wrong in every other scope.
 */
public final class ReferenceReads {

    /** The tenant whose code is resolving a lazy reference on this thread, if another scope loaded that reference. */
    @SuppressWarnings("ThreadLocalUsage") // For each instance, so that two applications in a JVM stay apart.
    private final ThreadLocal<@Nullable Key> foreignReader = new ThreadLocal<>();

    /** Whether the entity that this thread is converting has a reference to an entity with a key. */
    @SuppressWarnings("ThreadLocalUsage") // As above.
    private final ThreadLocal<Boolean> referred = ThreadLocal.withInitial(() -> false);

    private final Scopes scopes;

    public ReferenceReads(Scopes scopes) {
        this.scopes = scopes;
    }

    /** Binds the read to the current scope. */
    public Supplier<@Nullable Object> bind(Supplier<@Nullable Object> read) {
        Key loader = tenant();
        return () -> {
            Key reader = tenant();
            if (Objects.equals(loader, reader)) {
                return read.get();
            }
            Key outer = foreignReader.get();
            foreignReader.set(reader != null ? reader : outer);
            try {
                return scopes.<@Nullable Object>within(loader != null ? Scope.of(loader) : Scope.ACROSS_TENANTS, read);
            } finally {
                foreignReader.set(outer);
            }
        };
    }

    /** Refuses to read a key's documents for another tenant. */
    public void checkReader(CollectionKey collection, String key) {
        Key reader = foreignReader.get();
        if (reader != null && collection.dataset().scoped() && !reader.text().equals(key)) {
            throw new ScopeViolationException("This lazy reference was loaded outside the scope of " + reader
                    + ", and leads to another tenant's " + collection.label()
                    + ". Use it in that tenant's scope, or in Partitions.acrossTenants(...).");
        }
    }

    public void noteReferenceToKeyedEntity() {
        referred.set(true);
    }

    /** Whether this thread has converted such a reference since the last call. */
    public boolean takeNote() {
        boolean noted = referred.get();
        if (noted) {
            referred.set(false);
        }
        return noted;
    }

    private @Nullable Key tenant() {
        Scope scope = scopes.current();
        return scope == null ? null : scope.key();
    }
}
