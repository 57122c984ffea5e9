package io.ringroute.internal.jdbc.move.table;

import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.topology.Secrets;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Words a database's failure for the rebalance's note and the log. Servers quote rows' values in their messages, so only
 * text that is known to have none is passed on.
 */
public final class ServerMessages {

    /** Classes of SQL state whose first line has only names. Values are in the later lines. */
    private static final Pattern POSTGRES_STATES = Pattern.compile("(08|0A|23|25|28|2B|3F|40|42|53|54|55|57|58)...");

    /** Errors about rights, locks, limits, names and constraints other than unique ones. */
    private static final Set<Integer> MYSQL_CODES = Set.of(
            1044, 1048, 1054, 1114, 1142, 1143, 1146, 1153, 1175, 1197, 1205, 1213, 1227, 1264, 1265, 1290, 1317, 1364,
            1406, 1412, 1451, 1452, 1665, 1792, 1969, 3024, 3819, 4025);

    private static final Set<Integer> MYSQL_DUPLICATES = Set.of(1062, 1586);
    private static final Pattern MYSQL_INDEX = Pattern.compile("(?s).*' for key ('[^']*')");

    /** H2 quotes all that it puts into a message, and begins with the constraint's name if there is one. */
    private static final Pattern H2_CONSTRAINT = Pattern.compile("^[^\"]*\"(PRIMARY KEY ON )?[\\w.]+");

    private ServerMessages() {}

    public static String ofPostgres(SQLException failure) {
        return POSTGRES_STATES.matcher(stateOf(failure)).matches() ? firstLine(failure) : withheld(failure);
    }

    public static String ofMySql(SQLException failure) {
        Matcher index = MYSQL_INDEX.matcher(String.valueOf(failure.getMessage()));
        if (MYSQL_DUPLICATES.contains(failure.getErrorCode()) && index.matches()) {
            return "duplicate entry for key " + KeyText.printable(index.group(1));
        }
        return MYSQL_CODES.contains(failure.getErrorCode()) ? firstLine(failure) : withheld(failure);
    }

    public static String ofH2(SQLException failure) {
        String line = firstLine(failure);
        Matcher constraint = H2_CONSTRAINT.matcher(line);
        return stateOf(failure).startsWith("23") && constraint.find()
                ? constraint.group() + "\""
                : line.replaceFirst(":? ?\".*|; SQL statement:", "") + " (SQL state " + stateOf(failure) + ")";
    }

    static String stateOf(SQLException failure) {
        return Objects.requireNonNullElse(failure.getSQLState(), "");
    }

    private static String firstLine(SQLException failure) {
        return KeyText.printable(Secrets.scrub(
                String.valueOf(failure.getMessage()).lines().findFirst().orElse("")));
    }

    private static String withheld(SQLException failure) {
        return "SQL state " + stateOf(failure)
                + (failure.getErrorCode() == 0 ? "" : ", error " + failure.getErrorCode())
                + ", whose text is left out because it may hold a row's values";
    }
}
