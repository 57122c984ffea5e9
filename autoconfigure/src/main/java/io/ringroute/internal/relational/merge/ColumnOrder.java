package io.ringroute.internal.relational.merge;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.relational.SqlColumn;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How the database orders one column. Values are ranked in a union with the column, which lends them its type and its
 * collation. A column whose type would not survive that union is refused.
 *
 * @param family the column's type, with those counted as one that sort alike
 * @param parameter what stands for a value in the union
 * @param sortExpression what the union's column {@code v} is sorted by
 */
record ColumnOrder(String family, String parameter, String sortExpression) {

    private static final String TEXT = "text";
    private static final String BYTES = "bytes";
    private static final String QUANTITY = "number or time";

    static ColumnOrder of(Connection connection, SqlColumn column) {
        try (Statement statement = connection.createStatement()) {
            String family;
            try (ResultSet none = statement.executeQuery(noRows(column, ""))) {
                family = familyOf(none.getMetaData(), 1);
            }
            return switch (Engine.of(connection)) {
                case POSTGRESQL -> new ColumnOrder(family, castToColumn(statement, column), "v");
                case MARIADB, MYSQL ->
                    new ColumnOrder(family, "?", family.equals(TEXT) ? mySqlOrder(statement, column) : "v");
                case H2, SQL_SERVER, OTHER -> new ColumnOrder(family, "?", "v");
            };
        } catch (SQLException failure) {
            throw unknown(column, failure);
        }
    }

    /** False for a number or a time that is stored as text, say, and so does not sort as it does in Java. */
    boolean isQuantity() {
        return family.equals(QUANTITY);
    }

    /** The same rank for values that the database holds equal. */
    Map<Object, Long> rank(Connection connection, SqlColumn column, List<Object> values) {
        StringBuilder union = new StringBuilder(noRows(column, ", -1 as i"));
        for (int i = 0; i < values.size(); i++) {
            union.append(" union all select ").append(parameter).append(", ").append(i);
        }
        try (PreparedStatement statement = connection.prepareStatement("select i, dense_rank() over (order by "
                + sortExpression + "), v from (" + union + ") u where i >= 0")) {
            for (int i = 0; i < values.size(); i++) {
                column.binder().bind(statement, i + 1, values.get(i));
            }
            Map<Object, Long> ranks = new HashMap<>();
            try (ResultSet rows = statement.executeQuery()) {
                if (!familyOf(rows.getMetaData(), 3).equals(family)) {
                    throw unknown(column, null);
                }
                while (rows.next()) {
                    ranks.put(values.get(rows.getInt(1)), rows.getLong(2));
                }
            }
            return ranks;
        } catch (SQLException failure) {
            throw unknown(column, failure);
        }
    }

    /** A query with the column's type and none of its rows. For an aggregate function it gives one row, of null. */
    private static String noRows(SqlColumn column, String more) {
        return "select " + column.name() + " as v" + more + " from " + column.table() + " t where 1 = 0";
    }

    private static String familyOf(ResultSetMetaData columns, int position) throws SQLException {
        return switch (columns.getColumnType(position)) {
            case Types.CHAR,
                    Types.VARCHAR,
                    Types.LONGVARCHAR,
                    Types.CLOB,
                    Types.NCHAR,
                    Types.NVARCHAR,
                    Types.LONGNVARCHAR,
                    Types.NCLOB -> TEXT;
            case Types.BINARY, Types.VARBINARY, Types.LONGVARBINARY, Types.BLOB -> BYTES;
            case Types.BIT,
                    Types.BOOLEAN,
                    Types.TINYINT,
                    Types.SMALLINT,
                    Types.INTEGER,
                    Types.BIGINT,
                    Types.REAL,
                    Types.FLOAT,
                    Types.DOUBLE,
                    Types.NUMERIC,
                    Types.DECIMAL,
                    Types.DATE,
                    Types.TIME,
                    Types.TIMESTAMP,
                    Types.TIME_WITH_TIMEZONE,
                    Types.TIMESTAMP_WITH_TIMEZONE -> QUANTITY;
            default -> {
                String name = columns.getColumnTypeName(position).toLowerCase(Locale.ROOT);
                yield name.startsWith("interval") ? QUANTITY : name;
            }
        };
    }

    /** The driver sends text as {@code varchar}, and a union of that with {@code citext} or {@code char} is plain text. */
    private static String castToColumn(Statement statement, SqlColumn column) throws SQLException {
        try (ResultSet type =
                statement.executeQuery("select format_type(pg_typeof((" + noRows(column, "") + ")), -1)")) {
            type.next();
            return "cast(? as " + type.getString(1) + ")";
        }
    }

    /** MariaDB and MySQL sort an enum, a set or JSON by rules of its own, but make plain text of it in a union. */
    private static String mySqlOrder(Statement statement, SqlColumn column) throws SQLException {
        if (column.table().startsWith("(")) {
            return "v";
        }
        try (ResultSet columns = statement.executeQuery("show columns from " + column.table())) {
            while (columns.next()) {
                String type = columns.getString(2);
                if (!columns.getString(1).equalsIgnoreCase(column.bareName())) {
                    continue;
                }
                if (type.startsWith("enum(")) {
                    return "field(v, " + type.substring("enum(".length());
                } else if (type.startsWith("set(") || type.equals("json")) {
                    throw unknown(column, null);
                }
            }
        }
        return "v";
    }

    private static RoutingException unknown(SqlColumn column, @Nullable SQLException cause) {
        return new RoutingException(
                "The database could not order the values of " + column.name() + " in " + column.table()
                        + " for a merge. Sort by another property, or give the query its partition key.",
                cause);
    }
}
