package io.ringroute.internal.jdbc.shard;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.topology.Secrets;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** The table that holds a shard's copy of the topology record in one row, and the heartbeat, the uses of undeclared tables and the state of unique indexes in others. */
public final class RecordTable {

    static final String NAME = "ringroute_topology";

    private static final int HEARTBEAT = 2;
    private static final int TABLE_USES = 15;
    private static final int UNIQUE = 16;

    /** The row. */
    public record Row(long version, String text) {}

    private RecordTable() {}

    static @Nullable Row read(Connection connection) throws SQLException {
        return read(connection, 1);
    }

    static @Nullable String readHeartbeat(Connection connection) throws SQLException {
        Row row = read(connection, HEARTBEAT);
        return row == null ? null : row.text();
    }

    static boolean writeHeartbeat(Connection connection, String text) throws SQLException {
        return overwrite(connection, HEARTBEAT, text);
    }

    public static String readUnique(Connection connection) throws SQLException {
        Row row = read(connection, UNIQUE);
        return row == null ? "" : row.text();
    }

    public static boolean writeUnique(Connection connection, String text) throws SQLException {
        return overwrite(connection, UNIQUE, text);
    }

    /** An emptied table is left empty, since a restore that is about to fill it would fail on a row of ours. */
    private static boolean overwrite(Connection connection, int id, String text) throws SQLException {
        return write(connection, "update " + NAME + " set content = ? where id = " + id, text)
                || write(
                        connection,
                        "insert into " + NAME + " (version, content, id) select 0, ?, " + id + " from " + NAME
                                + " where id = 1",
                        text);
    }

    /** Has the version 0 until it is first written. */
    public static Row readTableUses(Connection connection) throws SQLException {
        Row row = read(connection, TABLE_USES);
        return row == null ? new Row(0, "") : row;
    }

    /** Returns false if the row has changed since it was read. */
    public static boolean writeTableUses(Connection connection, Row read, String text) throws SQLException {
        return write(
                connection,
                read.version() == 0
                        ? "insert into " + NAME + " (content, version, id) values (?, 1, " + TABLE_USES + ")"
                        : "update " + NAME + " set content = ?, version = version + 1 where id = " + TABLE_USES
                                + " and version = " + read.version(),
                text);
    }

    private static @Nullable Row read(Connection connection, int id) throws SQLException {
        try (PreparedStatement select =
                        connection.prepareStatement("select version, content from " + NAME + " where id = " + id);
                ResultSet row = select.executeQuery()) {
            return row.next() ? new Row(row.getLong(1), row.getString(2)) : null;
        } catch (SQLException failure) {
            if (SqlFailures.isConnectionLost(failure) || (!SqlFailures.isMissingTable(failure) && exists(connection))) {
                throw failure;
            }
            return null;
        }
    }

    static boolean write(Connection connection, String shard, long expectedVersion, Row row) throws SQLException {
        if (expectedVersion == 0 && !exists(connection)) {
            create(connection, shard);
        }
        return expectedVersion == 0
                ? write(
                        connection,
                        "insert into " + NAME + " (version, content, id) values (?, ?, 1)",
                        row.version(),
                        row.text())
                : write(
                        connection,
                        "update " + NAME + " set version = ?, content = ? where id = 1 and version = ?",
                        row.version(),
                        row.text(),
                        expectedVersion);
    }

    /** Returns false if no row was written, because another writer came first. */
    private static boolean write(Connection connection, String sql, Object... values) throws SQLException {
        try (PreparedStatement write = connection.prepareStatement(sql)) {
            for (int i = 0; i < values.length; i++) {
                write.setObject(i + 1, values[i]);
            }
            return write.executeUpdate() == 1;
        } catch (SQLException failure) {
            // At a stricter isolation level, losing the race is a serialization failure.
            if (SqlFailures.isDuplicate(failure) || "40001".equals(failure.getSQLState())) {
                return false;
            }
            throw failure;
        }
    }

    private static boolean exists(Connection connection) throws SQLException {
        return Table.in(connection, connection.getSchema()).stream()
                .anyMatch(table -> table.name().equalsIgnoreCase(NAME));
    }

    private static void create(Connection connection, String shard) throws SQLException {
        String text = switch (Engine.of(connection)) {
            case POSTGRESQL -> "text";
            case MARIADB, MYSQL -> "longtext character set utf8mb4";
            case SQL_SERVER -> "nvarchar(max)";
            case H2, OTHER -> "clob";
        };
        String ddl = "create table " + NAME + " (id integer primary key, version bigint not null, content " + text
                + " not null)";
        try (Statement statement = connection.createStatement()) {
            statement.execute(ddl);
        } catch (SQLException failure) {
            if (SqlFailures.isConnectionLost(failure)) {
                throw failure;
            }
            // Another instance may have come first.
            if (!exists(connection)) {
                throw new SetupException(
                        "The table " + NAME + " cannot be created on shard '" + shard + "': "
                                + Secrets.describe(failure),
                        "Create it on every shard, and grant the application select, insert and update on it: " + ddl);
            }
        }
    }
}
