package io.ringroute.internal.jdbc.ids;

import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.topology.Secrets;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * The table of leased ids. A counter's row with {@code block_end} 0 is its mark: the first id that was never leased.
 * The home shard's mark decides, and the other shards keep copies. Each other row, on the home shard alone, is a block
 * whose ids from {@code next_id} on may still be given out.
 */
record Ledger(SqlShardStore store) {

    private static final String DDL =
            "create table ringroute_ids (name varchar(190) not null, block_end bigint not null,"
                    + " next_id bigint not null, primary key (name, block_end))";
    private static final String INSERT = "insert into ringroute_ids (next_id, name, block_end) values (?, ?, ?)";
    private static final String UPDATE = "update ringroute_ids set next_id = ? where name = ? and block_end = ?";
    private static final String DELETE = "delete from ringroute_ids where name = ? and block_end = ?";

    /**
     * A counter's rows at one moment.
     *
     * @param mark 0 if nothing was ever leased
     * @param open the next id of each block, by the block's end
     */
    record Entry(long mark, NavigableMap<Long, Long> open) {

        /** The end of the block that may still give out the id, or 0. */
        long blockWith(long id) {
            var block = open.higherEntry(id);
            return block != null && block.getValue() <= id ? block.getKey() : 0;
        }
    }

    /** Makes the table if it is missing, and proves the login's rights. */
    void prepare(String shard) {
        on(shard, connection -> {
            update(connection, UPDATE, 0, "", 0);
            update(connection, DELETE, "", 0);
            return update(connection, "insert into ringroute_ids select * from ringroute_ids where name = ''");
        });
    }

    /** Whether any id was ever leased. Makes no table. */
    boolean isInUse(String shard) {
        boolean exists = store.control(shard, connection -> {
            DatabaseMetaData database = connection.getMetaData();
            String name = database.storesUpperCaseIdentifiers() ? "RINGROUTE_IDS" : "ringroute_ids";
            try (ResultSet tables = database.getTables(connection.getCatalog(), connection.getSchema(), name, null)) {
                return tables.next();
            }
        });
        return exists && store.holdsData(shard, "ringroute_ids");
    }

    Entry read(String shard, String counter) {
        return on(shard, connection -> {
            NavigableMap<Long, Long> rows = new TreeMap<>();
            try (PreparedStatement select =
                    connection.prepareStatement("select block_end, next_id from ringroute_ids where name = ?")) {
                select.setString(1, counter);
                try (ResultSet row = select.executeQuery()) {
                    while (row.next()) {
                        rows.put(row.getLong(1), row.getLong(2));
                    }
                }
            }
            return new Entry(rows.getOrDefault(0L, 0L), rows.tailMap(0L, false));
        });
    }

    /** Moves the mark to the block's end and records the block, or returns false if another instance has moved the mark. */
    boolean claim(String home, String counter, long mark, long first, long end) {
        return on(home, connection -> {
            connection.setAutoCommit(false);
            try {
                boolean won = mark == 0
                        ? update(connection, INSERT, end, counter, 0)
                        : update(connection, UPDATE + " and next_id = ?", end, counter, 0, mark);
                if (!won || !update(connection, INSERT, first, counter, end)) {
                    return false;
                }
                connection.commit();
                return true;
            } finally {
                if (!connection.isClosed()) {
                    connection.rollback();
                    connection.setAutoCommit(true);
                }
            }
        });
    }

    /** Raises another shard's copy of the mark to at least this. */
    void copy(String shard, String counter, long mark) {
        while (read(shard, counter).mark() < mark) {
            if (on(
                    shard,
                    connection -> update(connection, UPDATE + " and next_id < ?", mark, counter, 0, mark)
                            || update(connection, INSERT, mark, counter, 0))) {
                return;
            }
        }
    }

    /** Records how far a block is used. */
    void report(String home, String counter, long next, long end) {
        on(
                home,
                connection -> next < end
                        ? update(connection, UPDATE, next, counter, end)
                        : update(connection, DELETE, counter, end));
    }

    /** Returns false if no row was written, which includes losing a race. */
    private static boolean update(Connection connection, String sql, Object... values) throws SQLException {
        try (PreparedStatement write = connection.prepareStatement(sql)) {
            for (int i = 0; i < values.length; i++) {
                write.setObject(i + 1, values[i]);
            }
            return write.executeUpdate() > 0;
        } catch (SQLException failure) {
            if (SqlFailures.isDuplicate(failure) || "40001".equals(failure.getSQLState())) {
                return false;
            }
            throw failure;
        }
    }

    private <T> T on(String shard, SqlWork<Connection, T> work) {
        return store.control(shard, connection -> {
            try {
                return work.apply(connection);
            } catch (SQLException failure) {
                if (!SqlFailures.isMissingTable(failure)) {
                    throw explain(shard, failure);
                }
            }
            SQLException notMade = null;
            try (Statement statement = connection.createStatement()) {
                statement.execute(DDL);
            } catch (SQLException failure) {
                // Another instance may have come first.
                notMade = failure;
            }
            try {
                return work.apply(connection);
            } catch (SQLException failure) {
                throw explain(shard, notMade == null ? failure : notMade);
            }
        });
    }

    private static SetupException explain(String shard, SQLException failure) throws SQLException {
        if (SqlFailures.isConnectionLost(failure)) {
            throw failure;
        }
        return new SetupException(
                "The table ringroute_ids, which keeps numeric ids unique, cannot be used on shard '" + shard + "': "
                        + Secrets.describe(failure),
                "Create it on every shard, and grant the application select, insert, update and delete on it: " + DDL);
    }
}
