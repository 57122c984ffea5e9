package io.ringroute.internal.relational;

import io.ringroute.internal.jdbc.Table;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A mapped column. Its names come from the mapping, never from a caller, and are ready to stand in SQL.
 *
 * @param stored gives the form that a property's value has in the column
 */
public record SqlColumn(String table, String name, Function<Object, @Nullable Object> stored, Binder binder) {

    /** The name without its quotes. */
    public String bareName() {
        return Table.unquoted(name);
    }

    /** The result of a function of one argument, such as {@code lower}, which may have another type than the column. */
    public SqlColumn inside(String function) {
        return new SqlColumn(table, function + "(" + name + ")", stored, binder);
    }

    /** Binds a value that is in its stored form. */
    @FunctionalInterface
    public interface Binder {
        void bind(PreparedStatement statement, int position, @Nullable Object stored) throws SQLException;
    }
}
