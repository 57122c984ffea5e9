package io.ringroute.internal.jdbc.move.table;

import io.ringroute.DataMovedException;
import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.shard.MoverConnection;
import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.rebalance.store.Throttle;
import java.nio.ByteBuffer;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.UncategorizedSQLException;

/** The mover's connection to one shard. Its failures say which shard, and whether trying again can help. */
public final class Db implements AutoCloseable {

    /** Gets each row of a result. */
    public interface RowAction {
        void accept(ResultSet row) throws SQLException;
    }

    /** A constraint has rejected a write or a delete. */
    public static final class Violation extends RuntimeException {
        private static final long serialVersionUID = 1L;

        public Violation(String message) {
            super(message);
        }
    }

    /** The fetch size for rows of unknown size. {@link Rows#read} adjusts it once it has seen a row. */
    private static final int FIRST_FETCH = 16;

    public static final int BATCH = 1000;

    /** How long to wait for a lock while calls may be waiting for the mover, and otherwise. */
    public static final int SHORT_LOCK_SECONDS = 1;

    public static final int LONG_LOCK_SECONDS = 10;

    /** For a clean-up, which must not give up its place in a lock's queue. */
    public static final int CLEAN_UP_LOCK_SECONDS = 3600;

    private static final int MARIADB_LOCK_TIMEOUT = 1205;

    /** Lock timeouts, deadlocks and serialization failures. */
    private static final Set<String> CONTENTION = Set.of("55P03", "40P01", "40001", "HYT00");

    public final String shard;
    public final Dialect dialect;
    private final Connection jdbc;
    private final UnaryOperator<SQLException> outages;

    /** Null if the connection is another's. */
    private final @Nullable MoverConnection borrowed;

    private boolean inTransaction;
    private @Nullable Throttle throttle;

    public Db(MoverConnection borrowed, SqlWork<Connection, Dialect> dialectOf) {
        this.borrowed = borrowed;
        this.shard = borrowed.shard();
        jdbc = borrowed.jdbc();
        outages = borrowed::explain;
        try {
            dialect = dialectOf.apply(borrowed.jdbc());
        } catch (SQLException failure) {
            borrowed.close();
            throw SqlFailures.unavailable(shard, failure);
        } catch (RuntimeException failure) {
            borrowed.close();
            throw failure;
        }
    }

    /**
     * Works on a connection whose transaction and settings stay its owner's. The server's own failures are the causes of
     * {@link UncategorizedSQLException}s.
     */
    public Db(String shard, Connection jdbc, Dialect dialect, UnaryOperator<SQLException> outages) {
        this.shard = shard;
        this.jdbc = jdbc;
        this.dialect = dialect;
        this.outages = outages;
        borrowed = null;
    }

    private MoverConnection own() {
        return Objects.requireNonNull(borrowed);
    }

    /** Has long waits shown in the rebalance's note. */
    public void reportWaitsTo(Throttle reporter) {
        throttle = reporter;
    }

    /** Begins a transaction that sees one state of the data throughout. */
    public void beginSnapshot() {
        begin(true);
    }

    public void begin() {
        begin(false);
    }

    private void begin(boolean snapshot) {
        setAutoCommit(false);
        inTransaction = true;
        dialect.begin(this, snapshot);
    }

    /** Lets a later mover cut this transaction off, even behind a pooler. */
    public void fenceTransaction() {
        call(connection -> {
            own().fenceTransaction();
            return true;
        });
    }

    /** False behind a pooler, which may give the server's session to another client between two transactions. */
    public boolean ownsSession() {
        return own().ownsSession();
    }

    public boolean inTransaction() {
        return inTransaction;
    }

    public void commit() {
        end(true);
    }

    public void rollback() {
        end(false);
    }

    private void end(boolean commit) {
        if (inTransaction) {
            dialect.end(this);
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

    public void setAutoCommit(boolean on) {
        call(connection -> {
            connection.setAutoCommit(on);
            return on;
        });
    }

    public void execute(String sql) {
        awaited(connection -> {
            try (Statement statement = connection.createStatement()) {
                dialect.unlimit(statement);
                return statement.execute(sql);
            }
        });
    }

    /** Tries a statement, and gives the server's reason if it is not allowed. */
    public Optional<String> refusalOf(String sql) {
        try {
            execute(sql);
            return Optional.empty();
        } catch (ShardUnavailableException | DataMovedException passing) {
            throw passing;
        } catch (RoutingException | Refusal refused) {
            return Optional.of(String.valueOf(refused.getMessage()));
        }
    }

    public long update(Sql sql) {
        return awaited(connection -> {
            try (PreparedStatement statement = connection.prepareStatement(sql.text())) {
                dialect.unlimit(statement);
                bind(statement, sql.values());
                return statement.executeLargeUpdate();
            }
        });
    }

    void updateEach(String sql, List<List<@Nullable Object>> rows) {
        awaited(connection -> {
            try (PreparedStatement statement = connection.prepareStatement(sql)) {
                dialect.unlimit(statement);
                for (List<@Nullable Object> row : rows) {
                    bind(statement, row);
                    statement.addBatch();
                }
                return statement.executeBatch();
            }
        });
    }

    /** Streams small rows. On MySQL the connection can do nothing else meanwhile. */
    public void forEach(Sql sql, RowAction action) {
        query(sql, dialect.streaming(BATCH), action);
    }

    /** Streams rows of any size. */
    void forEachLarge(Sql sql, RowAction action) {
        query(sql, dialect.streaming(FIRST_FETCH), action);
    }

    private void query(Sql sql, int fetchSize, RowAction action) {
        call(connection -> {
            try (PreparedStatement statement = connection.prepareStatement(sql.text())) {
                dialect.unlimit(statement);
                bind(statement, sql.values());
                statement.setFetchSize(fetchSize);
                try (ResultSet rows = awaited(same -> statement.executeQuery())) {
                    while (rows.next()) {
                        action.accept(rows);
                    }
                }
                return sql;
            }
        });
    }

    /** Runs work that is known to wait for other transactions. */
    public void waitingForLock(String table, Runnable work) {
        waiting(
                "Waiting for a transaction that holds a lock on the table " + table + " on shard '" + shard + "'.",
                () -> {
                    work.run();
                    return true;
                });
    }

    private <T> T awaited(SqlWork<Connection, T> work) {
        return waiting(
                "Waiting for a statement on shard '" + shard
                        + "' that is slow, or needs a lock that a transaction holds.",
                () -> call(work));
    }

    private <T> T waiting(String note, Supplier<T> work) {
        return throttle == null ? work.get() : throttle.waiting(note, work);
    }

    public <T> List<T> list(Sql sql, SqlWork<ResultSet, T> reader) {
        List<T> found = new ArrayList<>();
        query(sql, 0, row -> found.add(reader.apply(row)));
        return found;
    }

    public <T> Optional<T> first(Sql sql, SqlWork<ResultSet, T> reader) {
        return list(sql, reader).stream().findFirst();
    }

    /** How many rows the part of a query from its FROM on finds. */
    public long count(Object... from) {
        return list(Sql.of("select count(*) from ", Sql.of(from)), row -> row.getLong(1))
                .get(0);
    }

    public List<String> texts(Sql sql) {
        return list(sql, row -> row.getString(1));
    }

    /** Whether the part of a query from its FROM on finds a row. */
    public boolean finds(Object... from) {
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

    public <T extends @Nullable Object> T call(SqlWork<Connection, T> work) {
        try {
            return work.apply(jdbc);
        } catch (SQLException failure) {
            if (borrowed == null) {
                throw new UncategorizedSQLException("Using shard '" + shard + "'", null, outages.apply(failure));
            }
            // A batch's own message repeats its statement, with the values.
            SQLException cause =
                    failure instanceof BatchUpdateException && failure.getCause() instanceof SQLException first
                            ? first
                            : failure;
            throw explain(borrowed.explain(Objects.requireNonNullElse(failure.getNextException(), cause)));
        }
    }

    private RuntimeException explain(SQLException cause) {
        String message = "Shard '" + shard + "' answered: " + dialect.describe(cause) + ".";
        String state = ServerMessages.stateOf(cause);
        if (state.startsWith("23")) {
            return new Violation(message);
        } else if (state.equals("42501")) {
            return new Refusal(message + " " + dialect.privileges());
        }
        return CONTENTION.contains(state) || cause.getErrorCode() == MARIADB_LOCK_TIMEOUT
                ? new DataMovedException(message)
                : new RoutingException(message);
    }

    @Override
    public void close() {
        try {
            rollback();
        } catch (RuntimeException broken) {
            inTransaction = false;
            own().discard();
        } finally {
            own().close();
        }
    }
}
