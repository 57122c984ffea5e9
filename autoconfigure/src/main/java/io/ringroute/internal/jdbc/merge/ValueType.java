package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.relational.merge.Unmergeable;
import java.nio.ByteBuffer;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Types;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The type of a column of a shard's answer: how its values are read, and sent to another shard without loss.
 *
 * @param sql the type as a cast names it; empty where a parameter needs no cast
 */
record ValueType(Kind kind, String sql) {

    /** How values are read. All but the last three are compared in Java. */
    enum Kind {
        INTEGER,
        DECIMAL,
        DOUBLE,
        BOOLEAN,
        DATE,
        TIMESTAMP,
        INSTANT,
        TEXT,
        BYTES,
        /** Cannot be sent back to a server. */
        OPAQUE
    }

    /** MariaDB and MySQL send only six digits of this type. */
    private static final String FLOAT = "float";

    /** Their bits are read as a number. */
    private static final String BIT = "unsigned";

    static ValueType of(Engine engine, ResultSetMetaData columns, int position) throws SQLException {
        String name = columns.getColumnTypeName(position);
        return switch (engine) {
            case POSTGRESQL -> postgres(name);
            // MariaDB's JSON is a text.
            case MARIADB, MYSQL ->
                mySql(
                        engine == Engine.MARIADB && name.equals("JSON") ? "longtext" : name.toLowerCase(Locale.ROOT),
                        columns.getPrecision(position),
                        columns.getScale(position));
            case H2, SQL_SERVER, OTHER ->
                standard(
                        name,
                        columns.getColumnType(position),
                        columns.getPrecision(position),
                        columns.getScale(position));
        };
    }

    /** Every type can be written as text. In quotes its name means no length, where {@code bit} would mean one bit. */
    private static ValueType postgres(String reported) {
        String name = switch (reported) {
            case "smallserial" -> "int2";
            case "serial" -> "int4";
            case "bigserial" -> "int8";
            default -> reported;
        };
        Kind kind = switch (name) {
            case "int2", "int4", "int8" -> Kind.INTEGER;
            case "numeric" -> Kind.DECIMAL;
            case "float4", "float8" -> Kind.DOUBLE;
            case "bool" -> Kind.BOOLEAN;
            case "date" -> Kind.DATE;
            case "timestamp" -> Kind.TIMESTAMP;
            case "timestamptz" -> Kind.INSTANT;
            case "bytea" -> Kind.BYTES;
            case "record", "_record", "void" -> Kind.OPAQUE;
            default -> Kind.TEXT;
        };
        return new ValueType(kind, name.startsWith("\"") ? name : '"' + name.replace("\"", "\"\"") + '"');
    }

    private static ValueType mySql(String name, int length, int scale) {
        // Connector/J reports no scale for a time, whose length counts the digits after the point.
        int fraction = length - (name.equals("time") ? "-838:59:59." : "2000-01-01 00:00:00.").length();
        String digits = "(" + Math.min(6, Math.max(scale, fraction)) + ")";
        return switch (name.replace(" unsigned", "")) {
            case "tinyint", "smallint", "mediumint", "int", "integer", "boolean", "year" ->
                new ValueType(Kind.INTEGER, "");
            case "bit" -> new ValueType(Kind.INTEGER, BIT);
            case "bigint", "decimal" -> new ValueType(Kind.DECIMAL, "");
            case "double" -> new ValueType(Kind.DOUBLE, "double");
            case FLOAT -> new ValueType(Kind.DOUBLE, FLOAT);
            case "date" -> new ValueType(Kind.DATE, "date");
            case "datetime", "timestamp" -> new ValueType(Kind.TIMESTAMP, "datetime" + digits);
            case "time" -> new ValueType(Kind.TEXT, "time" + digits);
            case "uuid", "inet4", "inet6" -> new ValueType(Kind.TEXT, name);
            case "char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set", "null" ->
                new ValueType(Kind.TEXT, "");
            case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob" -> new ValueType(Kind.BYTES, "");
            default -> new ValueType(Kind.OPAQUE, name);
        };
    }

    private static ValueType standard(String name, int type, int precision, int scale) {
        return switch (type) {
            case Types.TINYINT, Types.SMALLINT, Types.INTEGER, Types.BIGINT -> new ValueType(Kind.INTEGER, name);
            case Types.NUMERIC, Types.DECIMAL ->
                new ValueType(
                        Kind.DECIMAL, name + "(" + precision + (name.equals("DECFLOAT") ? "" : ", " + scale) + ")");
            case Types.REAL, Types.FLOAT, Types.DOUBLE -> new ValueType(Kind.DOUBLE, name);
            case Types.BOOLEAN -> new ValueType(Kind.BOOLEAN, name);
            case Types.DATE -> new ValueType(Kind.DATE, name);
            case Types.TIMESTAMP -> new ValueType(Kind.TIMESTAMP, "timestamp(9)");
            case Types.TIMESTAMP_WITH_TIMEZONE -> new ValueType(Kind.INSTANT, "timestamp(9) with time zone");
            case Types.TIME -> new ValueType(Kind.TEXT, "time(9)");
            case Types.TIME_WITH_TIMEZONE -> new ValueType(Kind.TEXT, "time(9) with time zone");
            case Types.CHAR -> new ValueType(Kind.TEXT, name + "(" + precision + ")");
            case Types.VARCHAR, Types.CLOB -> new ValueType(Kind.TEXT, name);
            case Types.NULL -> new ValueType(Kind.TEXT, "varchar");
            case Types.BINARY, Types.VARBINARY, Types.BLOB ->
                name.equals("UUID") ? new ValueType(Kind.TEXT, name) : new ValueType(Kind.BYTES, "varbinary");
            default ->
                new ValueType(name.startsWith("ENUM(") || name.startsWith("INTERVAL") ? Kind.TEXT : Kind.OPAQUE, name);
        };
    }

    boolean isRounded() {
        return sql.equals(FLOAT);
    }

    /** By the name that PostgreSQL gives the type of an array. */
    boolean isArray() {
        return sql.startsWith("\"_") || sql.contains(".\"_");
    }

    boolean isBit() {
        return sql.equals(BIT);
    }

    /** The value as it is sent to a server: text, or on MariaDB and MySQL what makes a literal of the right kind. */
    @Nullable
    Object read(ResultSet row, int position, boolean mySqlFamily) throws SQLException {
        if (kind == Kind.BYTES) {
            byte[] bytes = row.getBytes(position);
            return bytes == null ? null : ByteBuffer.wrap(bytes);
        } else if (kind == Kind.OPAQUE) {
            throw Unmergeable.because(
                    "compares or gathers values of the type " + sql + ", which could be cast to text");
        }
        Object value = mySqlFamily && kind != Kind.TEXT ? natural(row, position) : null;
        return value != null ? value : row.getString(position);
    }

    /**
     * A value that Java compares as the database does. Null for null, and for what the Java type cannot hold, such as a
     * numeric's NaN or a zero date.
     */
    @Nullable
    Object natural(ResultSet row, int position) throws SQLException {
        Object value = switch (kind) {
            case INTEGER -> row.getLong(position);
            case DECIMAL -> isFinite(row.getString(position)) ? row.getBigDecimal(position) : null;
            case DOUBLE -> row.getDouble(position);
            case BOOLEAN -> row.getBoolean(position);
            case DATE -> row.getObject(position, LocalDate.class);
            case TIMESTAMP -> row.getObject(position, LocalDateTime.class);
            case INSTANT -> row.getObject(position, OffsetDateTime.class);
            case TEXT, BYTES, OPAQUE -> null;
        };
        return value == null || row.wasNull() ? null : value;
    }

    private static boolean isFinite(@Nullable String number) {
        return number != null && !number.equals("NaN") && !number.endsWith("Infinity");
    }
}
