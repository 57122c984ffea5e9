package io.ringroute.internal.cache;

import io.ringroute.internal.key.Key;
import io.ringroute.internal.scope.Scope;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The keys of the entries that {@link ScopedCache} stores. Each is a list of texts and then the application's key, so
 * that a cache which serialises or converts keys needs to know no new type. Instances that share a cache must agree on
 * these keys, which makes them a format.
 */
final class CacheKeys {

    private static final String MARK = "ringroute.scoped";

    private CacheKeys() {}

    /** The entry for the token of the key's current generation. */
    static Object generation(Object key) {
        return List.of(MARK, "generation", key);
    }

    /** The entry for a scope's value. */
    static Object value(String token, String scope, Object key) {
        return List.of(MARK, token, scope, key);
    }

    /** The entry for the token under which a scope last stored a value. */
    static Object latest(String scope, Object key) {
        return List.of(MARK, "latest", scope, key);
    }

    static String newToken() {
        return MARK + UUID.randomUUID();
    }

    static boolean isMarked(@Nullable Object value) {
        return value instanceof String text && text.startsWith(MARK);
    }

    /** Whether this class made the key. Identity tells the mark from a user's text with the same spelling. */
    @SuppressWarnings("ReferenceEquality")
    private static boolean isOwn(Object key) {
        return key instanceof List<?> parts && !parts.isEmpty() && parts.get(0) == MARK;
    }

    /** The name of the entries that a scope sees, or null if it uses the application's key as it is. */
    static @Nullable String nameOf(@Nullable Scope scope, Object key) {
        if (isOwn(key)) {
            // One cache manager wraps another, and the outer cache has chosen the entry.
            return null;
        } else if (scope == null) {
            // A cache that joins a list into text would take a key that starts with the mark for one of those above.
            return isMarked(key instanceof List<?> parts && !parts.isEmpty() ? parts.get(0) : key) ? "none" : null;
        }
        Key tenant = scope.key();
        StringBuilder name = new StringBuilder(tenant == null ? "all" : "key");
        if (tenant != null) {
            tenant.parts().forEach(part -> appendEscaped(name.append('='), part));
        }
        return (scope.shard() == null ? name : name.append('@').append(scope.shard())).toString();
    }

    /** Unlike URL encoding, which goes through UTF-8, this keeps texts with different lone surrogates apart. */
    private static void appendEscaped(StringBuilder name, String text) {
        text.chars().forEach(c -> {
            if (c == '-' || Character.isLetterOrDigit(c)) {
                name.append((char) c);
            } else {
                name.append('%').append(c).append(';');
            }
        });
    }
}
