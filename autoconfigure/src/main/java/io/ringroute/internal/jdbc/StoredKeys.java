package io.ringroute.internal.jdbc;

import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.key.SetupException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Reads keys from their columns. */
public final class StoredKeys {

    private static final int UUID_BYTES = 16;

    private StoredKeys() {}

    /** The query for each key of a table, as {@link #read} takes it, and then the number of its rows. */
    public static String query(String table, List<String> keyColumns) {
        String columns = String.join(", ", keyColumns);
        return "select " + columns + ", count(*) from " + table + " group by " + columns;
    }

    /** The key in a row whose columns are the key's fields, or null if one is null. */
    public static @Nullable RecordKey read(ResultSet row, KeyDefinition key) throws SQLException {
        List<String> texts = new ArrayList<>();
        for (KeyDefinition.Field field : key.fields()) {
            int column = texts.size() + 1;
            Object value = row.getObject(column);
            if (value == null) {
                return null;
            } else if (value instanceof String text
                    && text.endsWith(" ")
                    && row.getMetaData().getColumnType(column) == Types.CHAR) {
                // The padding is no part of the key.
                value = text.replaceFirst(" +$", "");
            }
            texts.add(
                    field.type() == KeyType.DATE
                            ? row.getObject(column, LocalDate.class).toString()
                            : text(value, field));
        }
        int parts = key.parts().size();
        return new RecordKey(KeyText.join(texts.subList(0, parts)), key.split() == null ? null : texts.get(parts));
    }

    private static String text(Object value, KeyDefinition.Field field) {
        if (field.type() == KeyType.UUID && value instanceof byte[] bytes && bytes.length == UUID_BYTES) {
            ByteBuffer buffer = ByteBuffer.wrap(bytes);
            return new UUID(buffer.getLong(), buffer.getLong()).toString();
        } else if (value instanceof byte[] || (field.type() == KeyType.ENUM && value instanceof Number)) {
            throw new SetupException(
                    "The keys in the column " + field + " cannot be checked, because it does not hold their text.",
                    "Store an enum by its name, and any other key in a column of its own SQL type.");
        }
        return value instanceof BigDecimal number ? number.stripTrailingZeros().toPlainString() : value.toString();
    }
}
