package io.ringroute.internal.jdbc.move.dialect;

import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.rebalance.store.Refusal;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * Reads MariaDB's and MySQL's text in a character set other than UTF-8. Such a set may have bytes that Unicode lacks, or two
 * codes for one character. A value travels as text if it survives the way back, so that it can be matched with a column of
 * another character set, and otherwise as the stored bytes.
 */
final class ForeignText {

    private ForeignText() {}

    /** Gives "t" and the UTF-8, or "b" and the stored bytes. A result beyond max_allowed_packet is null, and so gives no tag. */
    static String select(Column column, String value) {
        String unicode = "convert(" + value + " using utf8mb4)";
        return "if(%1$s is null, null, coalesce(if(cast(%3$s as binary) = cast(%1$s as binary), concat(x'74', cast(%2$s as binary)), null), concat(x'62', cast(%1$s as binary)), x''))"
                .formatted(value, unicode, convert(column, unicode));
    }

    static @Nullable Object read(Column column, byte @Nullable [] tagged) {
        if (tagged == null) {
            return null;
        }
        if (tagged.length == 0) {
            throw new Refusal("A value of the column " + column
                    + " is longer than max_allowed_packet. Raise that on both shards.");
        }
        byte[] bytes = Arrays.copyOfRange(tagged, 1, tagged.length);
        return tagged[0] == 't' ? new String(bytes, StandardCharsets.UTF_8) : bytes;
    }

    /** In hex, because MySQL converts even a binary parameter of a prepared statement as if it were UTF-8. */
    static Sql stored(Column column, byte[] bytes) {
        return Sql.with(
                convert(column, "unhex(?)") + " collate " + column.foreignCollation(),
                HexFormat.of().formatHex(bytes));
    }

    /** The expression in the column's character set. */
    static String convert(Column column, String expression) {
        return "convert(" + expression + " using " + column.foreignCollation().split("_", 2)[0] + ")";
    }
}
