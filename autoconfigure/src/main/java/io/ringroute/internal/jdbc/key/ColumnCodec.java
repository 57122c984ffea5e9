package io.ringroute.internal.jdbc.key;

import io.ringroute.internal.jdbc.SqlWork;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How an object mapper takes a property's value to its column and back, with whatever conversion it is told to make. */
public interface ColumnCodec {

    /** Runs a query that needs no table, on any shard. */
    interface AnyShard {
        @Nullable
        Object ask(SqlWork<Connection, Optional<Object>> query);
    }

    /** Whether a converter, a user type or SQL stands between the property and the column. */
    boolean converts();

    /** The SQL by which the mapper reads the column of a table with this alias. Null if it reads the bare column. */
    default @Nullable String readExpression(String alias) {
        return null;
    }

    /** The property's value, as the application would load it from this place in a result. */
    @Nullable
    Object read(ResultSet row, int position) throws SQLException;

    /** What the mapper sends to the database for the property's value. */
    @Nullable
    Object written(Object value) throws SQLException;

    /** What the application would load after saving this value. */
    @Nullable
    Object readBack(Object value, AnyShard database) throws SQLException;
}
