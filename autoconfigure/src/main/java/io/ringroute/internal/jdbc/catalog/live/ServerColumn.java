package io.ringroute.internal.jdbc.catalog.live;

import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.Syntax;
import io.ringroute.internal.jdbc.move.table.Column;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.util.Locale;
import java.util.Set;

/**
 * A column as the driver describes it.
 *
 * @param type one of {@link Types}
 * @param size the most characters or bytes that it holds
 */
record ServerColumn(
        String name,
        String sql,
        int type,
        String typeName,
        int size,
        boolean nullable,
        boolean hasDefault,
        boolean generated) {

    /** From a row of {@code DatabaseMetaData.getColumns}. */
    static ServerColumn read(Connection connection, ResultSet row) throws SQLException {
        String name = row.getString("COLUMN_NAME");
        int type = row.getInt("DATA_TYPE");
        String fallback = row.getString("COLUMN_DEF");
        return new ServerColumn(
                name,
                Table.quote(connection, name),
                type == Types.DISTINCT ? row.getInt("SOURCE_DATA_TYPE") : type,
                row.getString("TYPE_NAME"),
                row.getInt("COLUMN_SIZE"),
                row.getInt("NULLABLE") != DatabaseMetaData.columnNoNulls,
                fallback != null && !fallback.equalsIgnoreCase("null"),
                "YES".equals(row.getString("IS_GENERATEDCOLUMN")));
    }

    Column.Kind kind() {
        String named = typeName.toLowerCase(Locale.ROOT);
        if (named.equals("uuid")) {
            return Column.Kind.UUID;
        } else if (isEnum()) {
            return Column.Kind.TEXT;
        } else if (Set.of("timestamptz", "year", "set").contains(named)) {
            return Column.Kind.OTHER;
        }
        return switch (type) {
            case Types.VARCHAR, Types.NVARCHAR, Types.LONGVARCHAR, Types.LONGNVARCHAR -> Column.Kind.TEXT;
            case Types.CHAR, Types.NCHAR -> Column.Kind.PADDED_TEXT;
            case Types.TINYINT, Types.SMALLINT, Types.INTEGER, Types.BIGINT -> Column.Kind.INTEGER;
            case Types.NUMERIC, Types.DECIMAL -> Column.Kind.DECIMAL;
            case Types.DATE, Types.TIMESTAMP -> Column.Kind.DATE;
            case Types.BINARY, Types.VARBINARY, Types.LONGVARBINARY -> Column.Kind.BINARY;
            default -> Column.Kind.OTHER;
        };
    }

    /** Whether it is an enum of MariaDB, MySQL or H2, which also takes a constant's number. */
    boolean isEnum() {
        return typeName.equals("ENUM") || typeName.startsWith("ENUM(");
    }

    /** Whether the same insert may give each shard another value, as {@code created_at default now()} does. */
    boolean isTimeOfInsertion() {
        return hasDefault && (type == Types.TIMESTAMP || type == Types.TIMESTAMP_WITH_TIMEZONE);
    }

    Relation.Column described(Syntax syntax) {
        return new Relation.Column(syntax.columns().ofStored(name), sql, typeName, nullable);
    }
}
