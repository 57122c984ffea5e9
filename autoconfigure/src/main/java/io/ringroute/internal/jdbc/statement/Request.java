package io.ringroute.internal.jdbc.statement;

import io.ringroute.internal.jdbc.routing.StatementOptions;
import io.ringroute.internal.jdbc.text.Parameters;
import io.ringroute.internal.scope.Scope;
import org.jspecify.annotations.Nullable;

/**
 * What the application asks to be run: one execution, or one item of a batch.
 *
 * @param arguments null for a statement that is not prepared
 * @param scope the scope that an item was added to its batch in, if any
 */
record Request(
        String sql,
        @Nullable Arguments arguments,
        StatementOptions options,
        @Nullable Scope scope) implements Parameters {

    Request(String sql, @Nullable Arguments arguments, StatementOptions options) {
        this(sql, arguments, options, null);
    }

    Request in(Scope addedIn) {
        return new Request(sql, arguments, options, addedIn);
    }

    @Override
    public @Nullable Object get(int parameter) {
        return arguments == null ? UNKNOWN : arguments.value(parameter);
    }
}
