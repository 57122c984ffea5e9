package io.ringroute.internal.jdbc.move;

import io.ringroute.DataMovedException;
import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.MoverConnection;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.rebalance.Refusal;
import io.ringroute.internal.topology.Secrets;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The mover's connection to one shard. Its failures say which shard, and whether trying again can help. */
final class Db implements AutoCloseable {

    /** Gets each row of a result. */
    interface RowAction {
        void accept(ResultSet row) throws SQLException;
    }

    /** A row that the database would not take or give up. */
    static final class Violation extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Violation(String message) {
            super(message);
        }
    }

    /** Few, because a row may be large. A reader that knows better raises it. */
    private static final int FIRST_FETCH = 16;

    static final int BATCH = 1000;

    /** How long to wait for a lock while calls may be waiting for the mover, and otherwise. */
    static final int SHORT_LOCK_SECONDS = 1;

    static final int LONG_LOCK_SECONDS = 10;

    private static final int MARIADB_LOCK_TIMEOUT = 1205;

    /** Lock timeouts, deadlocks and serialization failures. */
    private static final Set<String> CONTENTION = Set.of("55P03", "40P01", "40001", "HYT00");

    final String shard;
    final Dialect dialect;
    private final MoverConnection lent;
    private boolean inTransaction;
    private int isolation = -1;

    Db(MoverConnection lent) {
        this.lent = lent;
        this.shard = lent.shard();
        try {
            dialect = Dialect.of(call(connection -> connection.getMetaData().getDatabaseProductName()), shard);
        } catch (RuntimeException failure) {
            lent.close();
            throw failure;
        }
    }

    /** Begins a transaction that sees one state of the data throughout. */
    void beginSnapshot() {
        begin(dialect.snapshotLevel());
    }

    void begin() {
        begin(Connection.TRANSACTION_READ_COMMITTED);
    }

    private void begin(int level) {
        call(connection -> {
            connection.setAutoCommit(false);
            if (level != isolation) {
                connection.setTransactionIsolation(level);
            }
            return level;
        });
        isolation = level;
        inTransaction = true;
        dialect.configure(this);
    }

    boolean inTransaction() {
        return inTransaction;
    }

    void commit() {
        end(true);
    }

    void rollback() {
        end(false);
    }

    private void end(boolean commit) {
        if (inTransaction) {
            inTransaction = false;
            call(connection -> {
                if (commit) {
                    connection.commit();
                } else {
                    connection.rollback();
                }
                connection.setAutoCommit(true);
                return commit;
            });
        }
    }

    /** For what cannot run in a transaction. */
    void autoCommit() {
        call(connection -> {
            connection.setAutoCommit(true);
            return true;
        });
    }

    void execute(String sql) {
        call(connection -> {
            try (Statement statement = connection.createStatement()) {
                return statement.execute(sql);
            }
        });
    }

    long update(Sql sql) {
        return call(connection -> {
            try (PreparedStatement statement = connection.prepareStatement(sql.text())) {
                bind(statement, sql.values());
                return statement.executeLargeUpdate();
            }
        });
    }

    void updateEach(String sql, List<List<@Nullable Object>> rows) {
        call(connection -> {
            try (PreparedStatement statement = connection.prepareStatement(sql)) {
                for (List<@Nullable Object> row : rows) {
                    bind(statement, row);
                    statement.addBatch();
                }
                return statement.executeBatch();
            }
        });
    }

    /** Streams small rows. */
    void forEach(Sql sql, RowAction action) {
        query(sql, BATCH, action);
    }

    /** Streams rows of any size. */
    void forEachLarge(Sql sql, RowAction action) {
        query(sql, FIRST_FETCH, action);
    }

    private void query(Sql sql, int fetchSize, RowAction action) {
        call(connection -> {
            try (PreparedStatement statement = connection.prepareStatement(sql.text())) {
                bind(statement, sql.values());
                statement.setFetchSize(fetchSize);
                try (ResultSet rows = statement.executeQuery()) {
                    while (rows.next()) {
                        action.accept(rows);
                    }
                }
                return sql;
            }
        });
    }

    <T> List<T> list(Sql sql, SqlWork<ResultSet, T> reader) {
        List<T> found = new ArrayList<>();
        forEach(sql, row -> found.add(reader.apply(row)));
        return found;
    }

    List<String> texts(Sql sql) {
        return list(sql, row -> row.getString(1));
    }

    /** Whether the part of a query from its FROM on finds a row. */
    boolean finds(Object... from) {
        return !texts(Sql.of("select 1 from ", Sql.of(from), " limit 1")).isEmpty();
    }

    private static void bind(PreparedStatement statement, List<@Nullable Object> values) throws SQLException {
        for (int i = 0; i < values.size(); i++) {
            Object value = values.get(i);
            if (value instanceof List<?> texts) {
                statement.setArray(
                        i + 1, statement.getConnection().createArrayOf("text", texts.toArray(String[]::new)));
            } else {
                statement.setObject(i + 1, value instanceof ByteBuffer bytes ? Values.bytesOf(bytes) : value);
            }
        }
    }

    String quote(String identifier) {
        return call(connection -> Table.quote(connection, identifier));
    }

    <T extends @Nullable Object> T call(SqlWork<Connection, T> work) {
        try {
            return work.apply(lent.jdbc());
        } catch (SQLException failure) {
            throw explain(lent.explain(failure));
        }
    }

    /** A batch's own message, the later lines of a server's and the end of H2's hold the row's values. */
    private RuntimeException explain(SQLException failure) {
        SQLException cause = Objects.requireNonNullElse(failure.getNextException(), failure);
        String reason = Secrets.scrub(String.valueOf(cause.getMessage())
                .lines()
                .findFirst()
                .orElse("")
                .replaceFirst(" \\( /\\* key:.*|; SQL statement:", ""));
        String message = "Shard '" + shard + "' answered: " + KeyText.printable(reason) + ".";
        String state = Objects.requireNonNullElse(cause.getSQLState(), "");
        if (state.startsWith("23")) {
            return new Violation(message);
        } else if (state.equals("42501")) {
            return new Refusal(message + " " + PostgresDialect.PRIVILEGES);
        }
        return CONTENTION.contains(state) || cause.getErrorCode() == MARIADB_LOCK_TIMEOUT
                ? new DataMovedException(message)
                : new RoutingException(message);
    }

    @Override
    public void close() {
        lent.close();
    }
}
