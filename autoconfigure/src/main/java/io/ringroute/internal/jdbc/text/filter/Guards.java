package io.ringroute.internal.jdbc.text.filter;

import static io.ringroute.internal.jdbc.text.filter.Rewrite.join;
import static io.ringroute.internal.jdbc.text.filter.Rewrite.sql;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.Relation;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Writes SQL that makes its statement fail unless a condition holds. The check and the write are then one statement, so they
 * cost one round trip, and work in a batch and for rows that only the server knows. The server's message carries the
 * guard's number.
 */
final class Guards {

    private static final String MARK = "ringroute_guard_";
    private static final Pattern NUMBERED = Pattern.compile(MARK + "(\\d{1,6})");

    private final Engine engine;

    /** The message of each guard, by its number. */
    final List<String> violations = new ArrayList<>();

    /** The keys that need no guard, because they can be checked before the statement is sent. */
    final List<FilteredSql.NewKey> newKeys = new ArrayList<>();

    Guards(Engine engine) {
        this.engine = engine;
    }

    /** The number of the guard that raised this failure, or -1. */
    static int numberIn(SQLException failure) {
        for (Throwable each : failure) {
            Matcher number = NUMBERED.matcher(String.valueOf(each.getMessage()));
            // Other failures can quote the whole statement.
            if (each instanceof SQLException error
                    && (error.getErrorCode() == 1690
                            || List.of("22P02", "45000").contains(String.valueOf(error.getSQLState())))
                    && number.find()) {
                return Integer.parseInt(number.group(1));
            }
        }
        return -1;
    }

    /** A condition that is true, or else fails. */
    Object require(Object condition, String violation) {
        if (!violations.contains(violation)) {
            violations.add(violation);
        }
        return sql("case when ", condition, " then 1 else " + failure(violations.indexOf(violation)) + " end = 1");
    }

    /** The value for a column, once the requirements have been met. */
    Object value(List<Object> requirements, Object value, Relation.Column column) {
        // PostgreSQL would take a literal or an untyped parameter for text, unless another branch has the column's
        // type.
        return sql("case when ", join(" and ", requirements), " then ", value, " else " + nothing(column) + " end");
    }

    /** A null for the column. */
    String nothing(Relation.Column column) {
        return engine == Engine.POSTGRESQL ? "cast(null as " + typeOf(column) + ")" : "null";
    }

    private String failure(int number) {
        return switch (engine) {
            // random() keeps the planner from trying the cast ahead of time.
            case POSTGRESQL -> "cast('" + MARK + "' || " + number + " || ' ' || random() as integer)";
            // An overflow is the one error that INSERT IGNORE does not ignore and that quotes its expression.
            case MARIADB, MYSQL -> "18446744073709551615 + ascii('" + MARK + number + "')";
            case H2 -> "signal('45000', '" + MARK + "' || " + number + ")";
            case SQL_SERVER, OTHER ->
                throw new Refusal(
                        "on this server the owner of a computed key, a child's parent or a conflicting row is not checked",
                        "Write it through a repository");
        };
    }

    private static String typeOf(Relation.Column column) {
        return switch (column.type()) {
            case "smallserial", "serial", "bigserial" -> "bigint";
            default ->
                column.type().startsWith("\"")
                        ? column.type()
                        : '"' + column.type().replace("\"", "\"\"") + '"';
        };
    }
}
