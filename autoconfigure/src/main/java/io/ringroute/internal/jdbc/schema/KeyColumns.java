package io.ringroute.internal.jdbc.schema;

import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.KeyType;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Checks one shard's table against its key. */
record KeyColumns(Connection connection, String shard, String table, KeyDefinition key) {

    /** Pairs of distinct keys that some collation takes for one. */
    private static final List<List<String>> LOOKALIKES =
            List.of(List.of("a", "A"), List.of("e", "é"), List.of("a", "a "));

    private static final Set<Integer> NOT_TEXT = Set.of(
            Types.TINYINT,
            Types.SMALLINT,
            Types.INTEGER,
            Types.BIGINT,
            Types.DECIMAL,
            Types.NUMERIC,
            Types.DATE,
            Types.TIMESTAMP,
            Types.BINARY,
            Types.VARBINARY);

    void check(SqlTables report) throws SQLException {
        for (KeyDefinition.Field field : key.fields()) {
            if ((field.type() == KeyType.STRING || field.type() == KeyType.UNTYPED) && holdsText(field.path())) {
                checkCollation(field.path(), report);
            }
        }
        checkUniqueIndexes(report);
    }

    /** A converter may store a text as a number or as bytes, which have no collation. */
    private boolean holdsText(String column) {
        try (Statement statement = connection.createStatement();
                ResultSet none = statement.executeQuery("select " + column + " from " + table + " where 1 = 0")) {
            return !NOT_TEXT.contains(none.getMetaData().getColumnType(1))
                    && !none.getMetaData().getColumnTypeName(1).equalsIgnoreCase("uuid");
        } catch (SQLException noSuchTable) {
            return false;
        }
    }

    private void checkCollation(String column, SqlTables report) throws SQLException {
        for (List<String> pair : LOOKALIKES) {
            if (areEqual(column, pair.get(0), pair.get(1))) {
                report.unsafe(
                        "The key column " + table + "." + column + " on shard '" + shard + "' treats '" + pair.get(0)
                                + "' and '" + pair.get(1)
                                + "' as equal, but they are two keys and may be on two shards.",
                        "On every shard run: " + alter(column)
                                + "; If Hibernate creates the table, give the column or the database that collation.");
                return;
            }
        }
    }

    /** Asks the database itself: the empty subquery lends the column's type and collation to the literal. */
    private boolean areEqual(String column, String left, String right) throws SQLException {
        String sql = "select case when coalesce((select " + column + " from " + table + " where 1 = 0), '" + left
                + "') = '" + right + "' then 1 else 0 end";
        try (Statement statement = connection.createStatement();
                ResultSet answer = statement.executeQuery(sql)) {
            return answer.next() && answer.getInt(1) == 1;
        } catch (SQLException noSuchTableOrCharacter) {
            return false;
        }
    }

    private String alter(String column) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet none = statement.executeQuery("select " + column + " from " + table + " where 1 = 0")) {
            ResultSetMetaData described = none.getMetaData();
            int length = described.getPrecision(1);
            String type = "VARCHAR(" + (length > 0 && length <= KeyText.MAX_BYTES ? length : KeyText.MAX_BYTES) + ")";
            String required = described.isNullable(1) == ResultSetMetaData.columnNoNulls ? " NOT NULL" : "";
            String modify = " MODIFY " + column + " " + type + " CHARACTER SET utf8mb4 COLLATE ";
            // Connector/J calls a MariaDB server MySQL, except in its version.
            boolean mariaDb =
                    connection.getMetaData().getDatabaseProductVersion().contains("MariaDB");
            return "ALTER TABLE " + table
                    + switch (connection.getMetaData().getDatabaseProductName()) {
                        case "MariaDB", "MySQL" ->
                            modify + (mariaDb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin") + required;
                        case "PostgreSQL" -> " ALTER COLUMN " + column + " TYPE " + type + " COLLATE \"default\"";
                        case "H2" ->
                            " ALTER COLUMN " + column + " SET DATA TYPE "
                                    + type.replace("VARCHAR", "VARCHAR_CASESENSITIVE");
                        default -> " ALTER COLUMN " + column + " SET DATA TYPE " + type;
                    };
        }
    }

    private void checkUniqueIndexes(SqlTables report) throws SQLException {
        DatabaseMetaData database = connection.getMetaData();
        int dot = table.lastIndexOf('.');
        String schema = dot < 0 ? connection.getSchema() : stored(table.substring(0, dot));
        String name = stored(table.substring(dot + 1));
        Map<String, Set<String>> indexes = new TreeMap<>();
        Set<String> primaryKey = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
        try (ResultSet unique = database.getIndexInfo(connection.getCatalog(), schema, name, true, true);
                ResultSet primary = database.getPrimaryKeys(connection.getCatalog(), schema, name)) {
            while (unique.next()) {
                if (unique.getString("COLUMN_NAME") != null) {
                    indexes.computeIfAbsent(
                                    unique.getString("INDEX_NAME"),
                                    index -> new TreeSet<>(String.CASE_INSENSITIVE_ORDER))
                            .add(unique.getString("COLUMN_NAME"));
                }
            }
            while (primary.next()) {
                primaryKey.add(primary.getString("COLUMN_NAME"));
            }
        }
        List<String> keyColumns = new ArrayList<>();
        for (KeyDefinition.Field field : key.fields()) {
            keyColumns.add(stored(field.path()));
        }
        for (Set<String> columns : indexes.values()) {
            if (!columns.containsAll(keyColumns)
                    && !columns.containsAll(primaryKey.isEmpty() ? keyColumns : primaryKey)) {
                report.warn("The unique index on " + table + " " + columns + " lacks the key " + keyColumns
                        + ", so it holds only within a shard. Add the key's columns to it.");
            }
        }
    }

    /** An identifier as the database's catalog has it. */
    private String stored(String identifier) throws SQLException {
        DatabaseMetaData database = connection.getMetaData();
        if ("\"`[".indexOf(identifier.charAt(0)) >= 0) {
            return identifier.substring(1, identifier.length() - 1);
        } else if (database.storesUpperCaseIdentifiers()) {
            return identifier.toUpperCase(Locale.ROOT);
        }
        return database.storesLowerCaseIdentifiers() ? identifier.toLowerCase(Locale.ROOT) : identifier;
    }
}
