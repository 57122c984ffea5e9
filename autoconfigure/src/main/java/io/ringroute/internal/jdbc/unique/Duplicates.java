package io.ringroute.internal.jdbc.unique;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.unique.Value;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.sql.SQLIntegrityConstraintViolationException;
import java.util.HexFormat;
import java.util.stream.Collectors;
import org.springframework.util.StringUtils;

/** Each server's own failure for a duplicate, in the words from which Hibernate and applications take the index's name. */
final class Duplicates {

    private Duplicates() {}

    /** A statement that makes PostgreSQL fail, so that the driver's exception has the server's fields too. */
    static String raising(GlobalIndex index, Value value) {
        return "do $$ begin raise unique_violation using message = "
                + literal("duplicate key value violates unique constraint \"" + index.name() + "\"")
                + ", detail = " + literal("Key (" + index.fields() + ")=(" + join(value, ", ") + ") already exists.")
                + ", constraint = " + literal(index.name())
                + ", table = " + literal(tableOf(index)) + ", schema = current_schema(); end $$";
    }

    private static String literal(String text) {
        return "convert_from(decode('" + HexFormat.of().formatHex(text.getBytes(StandardCharsets.UTF_8))
                + "', 'hex'), 'UTF8')";
    }

    static SQLException of(GlobalIndex index, Value value) {
        if (index.engine() == Engine.H2) {
            return new SQLIntegrityConstraintViolationException(
                    "Unique index or primary key violation: \"" + index.name() + " ON " + tableOf(index) + "("
                            + index.fields() + ") VALUES ( '" + join(value, "', '") + "' )\"",
                    "23505",
                    23505);
        }
        String key = (index.engine() == Engine.MYSQL ? tableOf(index) + "." : "") + index.name();
        return new SQLIntegrityConstraintViolationException(
                "Duplicate entry '" + join(value, "-") + "' for key '" + key + "'", "23000", 1062);
    }

    private static String tableOf(GlobalIndex index) {
        return StringUtils.unqualify(Table.unquoted(index.table()));
    }

    private static String join(Value value, String separator) {
        return value.parts().stream().map(String::valueOf).collect(Collectors.joining(separator));
    }
}
