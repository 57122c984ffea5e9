package io.ringroute.internal.scope;

import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.EntityKeys;
import org.jspecify.annotations.Nullable;

/** Gives the scope's key to a document or an aggregate that is about to be saved without one. */
public record ScopeKeys(EntityKeys keys, Scopes scopes) {

    /** As {@link #fill(Object, Scope)}, in the thread's scope. */
    public Object fill(Object entity) {
        return fill(entity, scopes.current());
    }

    /** Returns the entity, or a copy if it is immutable. A null id asks for a new record, so it is never filled. */
    public Object fill(Object entity, @Nullable Scope scope) {
        if (scope == null || scope.key() == null) {
            return entity;
        }
        EntityKey key = keys.of(entity.getClass());
        return key == null ? entity : key.fill(entity, scope.key(), false, (part, value) -> part.isId() ? null : value);
    }
}
