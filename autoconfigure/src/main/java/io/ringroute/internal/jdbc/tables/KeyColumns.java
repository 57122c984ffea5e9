package io.ringroute.internal.jdbc.tables;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.KeyType;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.List;
import java.util.Set;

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
            if ((field.type() == KeyType.STRING || field.type() == KeyType.UNTYPED) && isText(field.path())) {
                checkCollation(field.path(), report);
            }
        }
        new UniqueIndexes(connection, report).checkKeyed(table, key);
    }

    /** A converter may store a text as a number or as bytes, which have no collation. */
    private boolean isText(String column) {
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
            return "ALTER TABLE " + table
                    + switch (Engine.of(connection)) {
                        case MARIADB -> modify + "utf8mb4_nopad_bin" + required;
                        case MYSQL -> modify + "utf8mb4_0900_bin" + required;
                        case POSTGRESQL -> " ALTER COLUMN " + column + " TYPE " + type + " COLLATE \"default\"";
                        case H2 ->
                            " ALTER COLUMN " + column + " SET DATA TYPE "
                                    + type.replace("VARCHAR", "VARCHAR_CASESENSITIVE");
                        case SQL_SERVER, OTHER -> " ALTER COLUMN " + column + " SET DATA TYPE " + type;
                    };
        }
    }
}
