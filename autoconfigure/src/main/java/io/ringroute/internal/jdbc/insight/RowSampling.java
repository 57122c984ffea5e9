package io.ringroute.internal.jdbc.insight;

import io.ringroute.internal.jdbc.Engine;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How each kind of SQL database samples rows at random, and shows the order in which it stored them. */
record RowSampling(Engine engine) {

    /** What follows the table's name to keep each row with this chance. Null if the database cannot be asked to. */
    @Nullable
    String byChance(double chance) {
        return switch (engine) {
            // Not SYSTEM, which takes whole pages and so favours keys that were written together.
            case POSTGRESQL ->
                " tablesample bernoulli (" + BigDecimal.valueOf(chance * 100).toPlainString() + ")";
            case H2, MARIADB, MYSQL ->
                " where rand() < " + BigDecimal.valueOf(chance).toPlainString();
            case SQL_SERVER, OTHER -> null;
        };
    }

    /** The expression for a row's place, or null. The order of a result will not do, since it may be an index's. */
    @Nullable
    String position(Connection connection, String table) throws SQLException {
        return switch (engine) {
            case POSTGRESQL -> "ctid";
            case H2 -> "_ROWID_";
            // InnoDB stores rows by primary key, which tells their age only if it is a number.
            case MARIADB, MYSQL -> hasIntegerPrimaryKey(connection, table) ? "_rowid" : null;
            case SQL_SERVER, OTHER -> null;
        };
    }

    long positionIn(ResultSet row, int column) throws SQLException {
        if (engine != Engine.POSTGRESQL) {
            return row.getLong(column);
        }
        String pageAndSlot = row.getString(column);
        int comma = pageAndSlot.indexOf(',');
        return Long.parseLong(pageAndSlot, 1, comma, 10) << Short.SIZE
                | Long.parseLong(pageAndSlot, comma + 1, pageAndSlot.length() - 1, 10);
    }

    private static boolean hasIntegerPrimaryKey(Connection connection, String table) throws SQLException {
        List<String> types = new ArrayList<>();
        try (Statement statement = connection.createStatement();
                ResultSet columns = statement.executeQuery("show columns from " + table + " where `Key` = 'PRI'")) {
            while (columns.next()) {
                types.add(columns.getString("Type"));
            }
        }
        return types.size() == 1 && types.get(0).matches("(?i)(tiny|small|medium|big)?int\\b.*");
    }
}
