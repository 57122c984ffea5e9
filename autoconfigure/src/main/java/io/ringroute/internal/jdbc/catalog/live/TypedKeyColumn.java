package io.ringroute.internal.jdbc.catalog.live;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.KeyColumn;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.key.StoredKeys;
import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Values;
import io.ringroute.internal.key.KeyType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.sql.Date;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Types;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.Locale;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.PropertyAccessorFactory;
import org.springframework.util.StringUtils;

/**
 * Goes from a value to a key in two steps: to what the column then holds, by the column's type; and from there to the
 * text that the mover would read from such a row.
 *
 * @param keys null if only the record knows the key, so that this instance cannot tell how it is stored
 */
record TypedKeyColumn(
        Relation.Column column,
        ServerColumn stored,
        Column.Kind kind,
        Engine engine,
        String table,
        @Nullable StoredKeys keys,
        int slot)
        implements KeyColumn {

    /** MariaDB may compare a text with a number as two doubles, which are exact up to this many digits. */
    private static final Pattern DIGITS = Pattern.compile("[+-]?[0-9]{1,15}");

    private static final double EXACT_DOUBLES = 1e15;
    private static final int MAX_DIGITS = 100;
    private static final int UUID_BYTES = 16;

    /** Drivers disagree about dates before the Gregorian calendar. */
    private static final int FIRST_YEAR = 1583;

    @Override
    public @Nullable String textOf(@Nullable Object value) {
        if (keys == null || value == null || keys.readExpression(slot, "t") != null) {
            return null;
        }
        // By name, since the driver is optional.
        Object held = held(value.getClass().getName().equals("org.postgresql.util.PGobject") ? textIn(value) : value);
        if (held == null) {
            return null;
        }
        boolean asItIs = switch (keys.definition().fields().get(slot).type()) {
            case STRING -> held instanceof String;
            case INTEGER -> held instanceof Number;
            case UUID -> held instanceof UUID;
            case UNTYPED -> !(held instanceof byte[]);
            default -> false;
        };
        return asItIs
                        && (keys.mapped().isEmpty()
                                || !keys.mapped().get(slot).codec().converts())
                ? held.toString()
                : keys.textOf(slot, held);
    }

    @Override
    public boolean isPlain() {
        if (keys == null
                || keys.readExpression(slot, "t") != null
                || (!keys.mapped().isEmpty() && keys.mapped().get(slot).codec().converts())) {
            return false;
        }
        KeyType type = keys.definition().fields().get(slot).type();
        return switch (kind) {
            case TEXT, PADDED_TEXT -> type == KeyType.UNTYPED || type == KeyType.STRING;
            case INTEGER, DECIMAL -> type == KeyType.UNTYPED || type == KeyType.INTEGER;
            case UUID -> type == KeyType.UNTYPED || type == KeyType.UUID;
            case DATE -> type == KeyType.UNTYPED || type == KeyType.DATE;
            case BINARY, OTHER -> false;
        };
    }

    private static @Nullable Object textIn(Object typedText) {
        return PropertyAccessorFactory.forBeanPropertyAccess(typedText).getPropertyValue("value");
    }

    /** The one value of the column that equals the given value, as a driver would return it. Null if in doubt. */
    private @Nullable Object held(@Nullable Object value) {
        return switch (kind) {
            case TEXT, PADDED_TEXT ->
                value instanceof String
                                || value instanceof Character
                                || (value instanceof UUID && engine != Engine.MYSQL)
                        ? text(value.toString())
                        : null;
            case INTEGER, DECIMAL -> number(value);
            case UUID -> {
                String text = value instanceof String given ? given.toLowerCase(Locale.ROOT) : "";
                yield value instanceof UUID ? value : KeyType.UUID.accepts(text) ? UUID.fromString(text) : null;
            }
            case DATE -> date(value);
            // A column of fixed length pads what is shorter.
            case BINARY ->
                value instanceof byte[] bytes
                                && (!stored.typeName().equalsIgnoreCase("binary") || bytes.length == stored.size())
                        ? bytes
                        : null;
            case OTHER -> null;
        };
    }

    private @Nullable String text(String given) {
        String text = kind == Column.Kind.PADDED_TEXT ? StringUtils.trimTrailingCharacter(given, ' ') : given;
        if (stored.isEnum()) {
            return DIGITS.matcher(text).matches() || text.endsWith(" ") ? null : text;
        }
        // A server may cut what is too long instead of rejecting it.
        return stored.size() > 0 && text.codePointCount(0, text.length()) > stored.size() ? null : text;
    }

    private @Nullable Object number(@Nullable Object value) {
        BigInteger whole;
        if (value instanceof Long || value instanceof Integer || value instanceof Short || value instanceof Byte) {
            whole = BigInteger.valueOf(((Number) value).longValue());
        } else if (value instanceof BigInteger big) {
            whole = big;
        } else if (value instanceof BigDecimal decimal
                && decimal.precision() - (long) decimal.scale() < MAX_DIGITS
                && decimal.stripTrailingZeros().scale() <= 0) {
            whole = decimal.toBigInteger();
        } else if (value instanceof Double real && Math.abs(real) < EXACT_DOUBLES && real == Math.rint(real)) {
            whole = BigInteger.valueOf(real.longValue());
        } else if (value instanceof String text && DIGITS.matcher(text).matches()) {
            whole = new BigInteger(text);
        } else {
            return null;
        }
        if (kind == Column.Kind.DECIMAL || whole.bitLength() >= Long.SIZE) {
            return new BigDecimal(whole);
        } else if (stored.type() != Types.BIGINT && whole.bitLength() < Integer.SIZE) {
            return whole.intValue();
        }
        return whole.longValue();
    }

    private static @Nullable LocalDate date(@Nullable Object value) {
        LocalDate date = null;
        if (value instanceof LocalDate given) {
            date = given;
        } else if (value instanceof Date day) {
            date = day.toLocalDate();
        } else if (value instanceof LocalDateTime time && time.toLocalTime().equals(LocalTime.MIDNIGHT)) {
            date = time.toLocalDate();
        } else if (value instanceof String text && KeyType.DATE.accepts(text)) {
            date = LocalDate.parse(text);
        }
        return date == null || date.getYear() < FIRST_YEAR ? null : date;
    }

    @Override
    public String comparedAs(String alias) {
        String expression = keys == null ? null : keys.readExpression(slot, alias);
        return expression == null ? KeyColumn.super.comparedAs(alias) : expression;
    }

    @Override
    public void bind(PreparedStatement statement, int position, String text) throws SQLException {
        if (keys == null) {
            throw new RoutingException("'" + table + "' has a recorded key, but this instance has no entity for it, and"
                    + " so cannot tell how the key is stored. Give the key in ringroute.jdbc.tables.");
        }
        Object written = keys.written(slot, text);
        Object value = written instanceof ByteBuffer bytes ? Values.bytesOf(bytes) : written;
        boolean bare = keys.readExpression(slot, "t") == null;
        if (bare && kind == Column.Kind.OTHER) {
            throw new RoutingException(
                    "The key column " + table + "." + column.name() + " is of the type " + column.type()
                            + ", which a scope's key cannot be compared with. Use text, an integer, a UUID, a date or bytes.");
        } else if (bare) {
            value = held(value instanceof String plain ? typed(plain) : value);
            // The scope '007' must not reach the rows of 7.
            value = text.equals(textOf(value)) ? value : null;
        }
        if (value == null) {
            statement.setNull(
                    position, engine == Engine.POSTGRESQL ? Types.OTHER : bare ? stored.type() : Types.VARCHAR);
        } else if (value instanceof String && engine == Engine.POSTGRESQL && !(bare && isPlainText())) {
            // The server then gives the parameter the type of what it is compared with, such as an enum.
            statement.setObject(position, value, Types.OTHER);
        } else if (value instanceof UUID && (engine == Engine.MARIADB || engine == Engine.MYSQL)) {
            statement.setString(position, value.toString());
        } else {
            statement.setObject(position, value);
        }
    }

    private boolean isPlainText() {
        return stored.typeName().equals("varchar") || stored.typeName().equals("text");
    }

    /** {@link StoredKeys#written} gives numbers, and UUIDs for a column of bytes, as text. */
    private Object typed(String written) {
        if (kind == Column.Kind.BINARY && KeyType.UUID.accepts(written)) {
            UUID id = UUID.fromString(written);
            return ByteBuffer.allocate(UUID_BYTES)
                    .putLong(id.getMostSignificantBits())
                    .putLong(id.getLeastSignificantBits())
                    .array();
        } else if (kind == Column.Kind.BINARY) {
            return written.getBytes(StandardCharsets.UTF_8);
        }
        return (kind == Column.Kind.INTEGER || kind == Column.Kind.DECIMAL) && KeyType.INTEGER.accepts(written)
                ? new BigInteger(written)
                : written;
    }
}
