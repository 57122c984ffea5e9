package io.ringroute.internal.jdbc.move.table;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Locale;
import java.util.UUID;

/**
 * A table's column.
 *
 * @param sql its quoted name
 * @param type as the database writes it
 * @param computed whether the database works it out from the others
 * @param identity whether the database numbers it
 * @param fixed whether an update cannot give it a value, as with GENERATED ALWAYS AS IDENTITY
 * @param foreignCollation its collation if its character set is not UTF-8, so that parameters must be converted; else empty
 */
public record Column(
        String name,
        String sql,
        String type,
        Kind kind,
        boolean nullable,
        boolean computed,
        boolean identity,
        boolean fixed,
        String foreignCollation) {

    /** What matters about a type when a key is compared with it. */
    public enum Kind {
        TEXT,
        PADDED_TEXT,
        INTEGER,
        DECIMAL,
        UUID,
        DATE,
        BINARY,
        OTHER;

        static Kind of(String type) {
            String name = type.toLowerCase(Locale.ROOT).replaceAll("\\(.*\\)| unsigned| zerofill", "");
            return switch (name) {
                case "text",
                        "varchar",
                        "character varying",
                        "varchar_casesensitive",
                        "tinytext",
                        "mediumtext",
                        "longtext" -> TEXT;
                case "char", "character" -> PADDED_TEXT;
                case "tinyint", "smallint", "mediumint", "int", "integer", "bigint" -> INTEGER;
                case "numeric", "decimal" -> DECIMAL;
                case "uuid" -> UUID;
                // A key has no time of day, but its column may.
                case "date", "datetime", "timestamp", "timestamp without time zone" -> DATE;
                case "bytea", "binary", "varbinary", "binary varying" -> BINARY;
                default -> OTHER;
            };
        }
    }

    /** From a row with the name, the type, and whether it is nullable, computed, an identity and fixed, and any foreign collation. */
    public static Column read(Db db, ResultSet row) throws SQLException {
        String name = row.getString(1);
        String type = row.getString(2);
        return new Column(
                name,
                db.quote(name),
                type,
                Kind.of(type),
                row.getBoolean(3),
                row.getBoolean(4),
                row.getBoolean(5),
                row.getBoolean(6),
                row.getString(7));
    }

    /** A value that a query works out. */
    public static Column expression(String sql, String type) {
        return new Column(sql, sql, type, Kind.OTHER, true, true, false, false, "");
    }

    /** Whether {@link #expression} made this. A table's column has a quoted name. */
    public boolean isExpression() {
        return name.equals(sql);
    }

    /** Whether it can hold the number of one of PostgreSQL's large objects, as for a {@code @Lob}. */
    public boolean mayBeLargeObject() {
        return !isExpression() && (type.equals("oid") || type.equals("lo"));
    }

    public String in(String alias) {
        return alias + "." + sql;
    }

    /** The same kind of value as an expression, to be compared with values of the given type. */
    public Column as(String expression, String valueType) {
        return new Column(name, expression, valueType, kind, nullable, computed, identity, fixed, foreignCollation);
    }

    @Override
    public String toString() {
        return name;
    }
}
