package io.ringroute.internal.jdbc.commit;

import io.ringroute.internal.jdbc.SqlFailures;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** A shard's table of the transactions that it has committed, and that other shards may still have to commit. */
final class Decisions {

    static final String TABLE = "ringroute_commits";
    static final String DDL = "create table " + TABLE + " (id char(24) primary key, shards text not null)";
    static final int BATCH = 5000;

    /** MySQL's and MariaDB's codes for a row that is locked. */
    private static final Set<Integer> LOCKED = Set.of(1205, 3572);

    /** PostgreSQL's and H2's states for the same. */
    private static final Set<String> TIMED_OUT = Set.of("55P03", "40001", "HYT00", "90131");

    /** What became of a transaction. */
    enum Outcome {
        COMMITTED,
        ROLLED_BACK,
        UNDECIDED
    }

    private Decisions() {}

    static boolean exists(Connection connection, Protocol protocol) throws SQLException {
        return !Sql.texts(connection, protocol.findDecisions).isEmpty();
    }

    static void create(Connection connection, Protocol protocol) throws SQLException {
        try {
            if (!exists(connection, protocol)) {
                Sql.run(connection, protocol == Protocol.XA ? DDL + " engine = InnoDB" : DDL);
            }
        } catch (SQLException failure) {
            // Another instance may have come first.
            if (SqlFailures.isConnectionLost(failure) || !exists(connection, protocol)) {
                throw failure;
            }
        }
    }

    /** @param shards those that will be prepared */
    static void insert(Connection connection, String transaction, Collection<String> shards) throws SQLException {
        String tags = shards.stream().map(BranchName::tag).collect(Collectors.joining(" "));
        Sql.run(connection, "insert into " + TABLE + " (id, shards) values ('" + transaction + "', '" + tags + "')");
    }

    /**
     * The outcome of a transaction that has a prepared branch. Its row was inserted before that, so the row is committed,
     * or locked by the deciding transaction, or gone for good.
     */
    static Outcome outcome(Connection connection, Protocol protocol, String transaction) throws SQLException {
        try {
            boolean found = protocol == Protocol.XA
                    ? !Sql.texts(
                                    connection,
                                    "select 1 from " + TABLE + " where id = '" + transaction + "' for update nowait")
                            .isEmpty()
                    : collides(connection, protocol, transaction);
            return found ? Outcome.COMMITTED : Outcome.ROLLED_BACK;
        } catch (SQLException failure) {
            if (LOCKED.contains(failure.getErrorCode()) || TIMED_OUT.contains(String.valueOf(failure.getSQLState()))) {
                return Outcome.UNDECIDED;
            }
            throw failure;
        }
    }

    /** On PostgreSQL and H2 only an insert notices a row that is not committed yet. */
    private static boolean collides(Connection connection, Protocol protocol, String transaction) throws SQLException {
        connection.setAutoCommit(false);
        try {
            if (protocol == Protocol.POSTGRESQL) {
                Sql.run(connection, "set local lock_timeout = 50");
            }
            insert(connection, transaction, List.of());
            return false;
        } catch (SQLException failure) {
            if ("23505".equals(failure.getSQLState())) {
                return true;
            }
            throw failure;
        } finally {
            connection.rollback();
            connection.setAutoCommit(true);
        }
    }

    /** Up to {@link #BATCH} transactions, each with the tags of its prepared shards. */
    static Map<String, List<String>> read(Connection connection) throws SQLException {
        Map<String, List<String>> decisions = new HashMap<>();
        try (Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery("select id, shards from " + TABLE + " limit " + BATCH)) {
            while (rows.next()) {
                decisions.put(rows.getString(1), List.of(rows.getString(2).split(" ")));
            }
        }
        decisions.keySet().removeIf(id -> !id.matches("[0-9a-f]+"));
        return decisions;
    }

    /** One row at a time by its key, because InnoDB would scan a small table and wait for the rows of running commits. */
    static int delete(Connection connection, List<String> transactions) throws SQLException {
        connection.setAutoCommit(false);
        try (Statement statement = connection.createStatement()) {
            for (String transaction : transactions) {
                statement.addBatch("delete from " + TABLE + " where id = '" + transaction + "'");
            }
            int deleted = statement.executeBatch().length;
            connection.commit();
            return deleted;
        } finally {
            connection.rollback();
            connection.setAutoCommit(true);
        }
    }
}
