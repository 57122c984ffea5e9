package io.ringroute.internal.jdbc.key;

import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyProperty;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.RecordKey;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.sql.Date;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Timestamp;
import java.sql.Types;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Derives one table's keys from its columns, and the columns' values from keys. Where the table has an entity, the
 * entity's own mapping does both, so a stored key has the text that a call gives it. A slot is a position in {@link
 * KeyDefinition#fields()}.
 */
public final class StoredKeys {

    private static final int UUID_BYTES = 16;
    private static final LocalDate GREGORIAN_CALENDAR = LocalDate.of(1582, 10, 15);

    /** A field of the key that an entity maps. */
    public record Mapped(KeyProperty property, ColumnCodec codec) {}

    private final KeyDefinition definition;
    private final List<KeyDefinition.Field> fields;

    /** One for each slot, or none if the columns hold the key as it is. */
    private final List<Mapped> mapped;

    public StoredKeys(KeyDefinition definition, List<Mapped> mapped) {
        this.definition = definition;
        this.fields = definition.fields();
        this.mapped = mapped;
    }

    public KeyDefinition definition() {
        return definition;
    }

    /** Whether the mapping changes any of the key's values on the way to its column. */
    public boolean isConverted() {
        return mapped.stream().anyMatch(part -> part.codec().converts());
    }

    public List<Mapped> mapped() {
        return mapped;
    }

    /** The SQL that gives the slot's value where that is not the bare column, or else null. */
    public @Nullable String readExpression(int slot, String alias) {
        return mapped.isEmpty() ? null : mapped.get(slot).codec().readExpression(alias);
    }

    /** The list of expressions that {@link #read} takes, given each slot's column as SQL writes it. */
    public String select(String alias, List<String> columns) {
        return IntStream.range(0, columns.size())
                .mapToObj(slot ->
                        Objects.requireNonNullElse(readExpression(slot, alias), alias + "." + columns.get(slot)))
                .collect(Collectors.joining(", "));
    }

    /** The query for each key of a table, and then the number of its rows. */
    public String query(String table, List<String> columns) {
        return "select " + select("t", columns) + ", count(*) from " + table + " t group by t."
                + String.join(", t.", columns);
    }

    /** The key whose first field is at this position of the row. Null if no call could address the row. */
    public @Nullable RecordKey read(ResultSet row, int first) throws SQLException {
        int parts = definition.parts().size();
        List<String> texts = new ArrayList<>();
        for (int slot = 0; slot < fields.size(); slot++) {
            String text = text(row, first + slot, slot);
            if (text == null || (parts > 1 && slot < parts && text.indexOf(KeyText.SEPARATOR) >= 0)) {
                return null;
            }
            texts.add(text);
        }
        return new RecordKey(
                KeyText.join(texts.subList(0, parts)), definition.split() == null ? null : texts.get(parts));
    }

    private @Nullable String text(ResultSet row, int position, int slot) throws SQLException {
        Object raw = row.getObject(position);
        if (raw == null) {
            return null;
        }
        // H2 gives an early date by the Julian calendar, which is not the date that a condition has to name.
        if (raw instanceof Date day && day.toLocalDate().isBefore(GREGORIAN_CALENDAR)) {
            raw = row.getObject(position, LocalDate.class);
        } else if (raw instanceof Timestamp time
                && time.toLocalDateTime().isBefore(GREGORIAN_CALENDAR.atStartOfDay())) {
            raw = row.getObject(position, LocalDateTime.class);
        }
        Object stored = unpadded(plain(raw), row, position);
        KeyType type = fields.get(slot).type();
        if (mapped.isEmpty()) {
            String text = stored instanceof ByteBuffer bytes ? uuidIn(bytes) : stored.toString();
            return text != null && type.accepts(text) ? text : null;
        }
        Object value = load(mapped.get(slot).codec(), row, position);
        if (value == null) {
            return null;
        }
        // A row is found by the value that its key is written as, so any other spelling would be left behind.
        String text = KeyText.ofPart(value);
        Object written = written(slot, text);
        return written != null && areSame(stored, unpadded(written, row, position)) ? text : null;
    }

    /** The key text of a row whose column, read bare, gives this value. Null if no call could address the row. */
    public @Nullable String textOf(int slot, Object value) {
        try {
            return text(OneValue.asRow(value), 1, slot);
        } catch (SQLException | RuntimeException unreadable) {
            return null;
        }
    }

    /** The value of a property that is or could be a key. Null if the application could not load it. */
    public static @Nullable Object load(ColumnCodec codec, ResultSet row, int position) throws SQLException {
        try {
            Object value = codec.read(row, position);
            return value == null ? null : unpadded(value, row, position);
        } catch (RuntimeException refusedByTheConverter) {
            return null;
        }
    }

    /** What the slot's column, or its read expression, holds for this text: text or bytes. Null if it can hold none. */
    public @Nullable Object written(int slot, String text) {
        if (mapped.isEmpty()) {
            return text;
        }
        Object value = mapped.get(slot).property().parse(text);
        try {
            Object written = value == null ? null : mapped.get(slot).codec().written(value);
            return written == null ? null : plain(written);
        } catch (SQLException | RuntimeException refusedByTheConverter) {
            // The text may be another table's key in the same chunk, which this table's converter need not accept.
            return null;
        }
    }

    /** One form for a value, whichever Java type a driver or a mapper gives it. */
    private static Object plain(Object value) {
        if (value instanceof byte[] bytes) {
            return ByteBuffer.wrap(bytes);
        } else if (value instanceof Boolean flag) {
            return flag ? "1" : "0";
        } else if (value instanceof BigDecimal number) {
            return number.stripTrailingZeros().toPlainString();
        } else if (value instanceof Timestamp time) {
            return plain(time.toLocalDateTime());
        } else if (value instanceof LocalDateTime time && time.toLocalTime().equals(LocalTime.MIDNIGHT)) {
            return time.toLocalDate().toString();
        }
        return value instanceof Enum<?> constant ? constant.name() : value.toString();
    }

    /** The padding of a CHAR column is no part of the key. */
    private static Object unpadded(Object value, ResultSet row, int position) throws SQLException {
        return value instanceof String text
                        && text.endsWith(" ")
                        && row.getMetaData().getColumnType(position) == Types.CHAR
                ? text.replaceFirst(" +$", "")
                : value;
    }

    private static boolean areSame(Object stored, Object written) {
        return stored.equals(written)
                || (stored instanceof ByteBuffer bytes
                        && written instanceof String text
                        && (text.equals(uuidIn(bytes)) || bytes.equals(StandardCharsets.UTF_8.encode(text))));
    }

    public static @Nullable String uuidIn(ByteBuffer bytes) {
        return bytes.remaining() == UUID_BYTES
                ? new UUID(bytes.getLong(0), bytes.getLong(Long.BYTES)).toString()
                : null;
    }
}
