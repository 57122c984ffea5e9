package io.ringroute.internal.jdbc.routing;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The part of a connection that ends transactions and keeps savepoints, also before the transaction has a shard. */
abstract class TransactionalConnection extends LazyConnection {

    /** A savepoint that was set before the transaction had a shard, so that it marks the very start. */
    private record EarlySavepoint(String getSavepointName, int getSavepointId) implements Savepoint {}

    /** The shard of a connection that is not routed, such as a schema tool's. */
    final @Nullable String fixedShard;

    /** Null until a statement has given the transaction its shard. */
    @Nullable
    LocalTransaction transaction;

    /** How many transactions have ended. An early savepoint takes the count as its id, which shows when it is outdated. */
    private int ended;

    TransactionalConnection(@Nullable String fixedShard) {
        this.fixedShard = fixedShard;
    }

    /** The physical connection to the shard, borrowed now if need be. */
    abstract Connection physical(String shard) throws SQLException;

    @Nullable
    String transactionShard() {
        return transaction == null ? null : transaction.shard;
    }

    final void requireOpen() throws SQLException {
        if (closed) {
            throw new SQLException("The connection is closed.", "08003");
        }
    }

    @Override
    public void setAutoCommit(boolean value) throws SQLException {
        if (value && transaction != null) {
            commit();
        } else if (value) {
            resetSessions();
        }
        super.setAutoCommit(value);
    }

    @Override
    public void commit() throws SQLException {
        // close() has rolled the work back, so a commit after it must fail.
        requireOpen();
        try {
            if (transaction != null) {
                transaction.check();
            }
        } catch (RoutingException refused) {
            rollback();
            throw refused;
        }
        LocalTransaction ending = end();
        try (ending) {
            for (BorrowedConnection borrowed = borrowings; borrowed != null; borrowed = borrowed.next) {
                try {
                    borrowed.connection.commit();
                } catch (SQLException failure) {
                    throw borrowed.explain(failure);
                }
            }
        }
    }

    @Override
    public void rollback() throws SQLException {
        LocalTransaction ending = end();
        try (ending) {
            onEach(Connection::rollback);
        }
    }

    /** The caller must close the result, but only once the database has ended the transaction too. */
    private @Nullable LocalTransaction end() {
        LocalTransaction ending = transaction;
        ended++;
        transaction = null;
        resetSessions();
        return ending;
    }

    private void resetSessions() {
        for (BorrowedConnection borrowed = borrowings; borrowed != null; borrowed = borrowed.next) {
            SessionState.transactionEnded(borrowed);
        }
    }

    private boolean hasShard() {
        return fixedShard != null || transaction != null;
    }

    private Connection physical() throws SQLException {
        return physical(Objects.requireNonNull(fixedShard != null ? fixedShard : transactionShard()));
    }

    @Override
    public Savepoint setSavepoint() throws SQLException {
        return hasShard() ? physical().setSavepoint() : new EarlySavepoint("", ended);
    }

    @Override
    public Savepoint setSavepoint(String name) throws SQLException {
        return hasShard() ? physical().setSavepoint(name) : new EarlySavepoint(name, ended);
    }

    @Override
    public void rollback(Savepoint savepoint) throws SQLException {
        if (savepoint instanceof EarlySavepoint early && early.getSavepointId() != ended) {
            throw new SQLException("The savepoint belongs to a transaction that has ended.", "3B001");
        }
        for (BorrowedConnection borrowed = borrowings; borrowed != null; borrowed = borrowed.next) {
            SessionState.forget(borrowed);
        }
        if (savepoint instanceof EarlySavepoint || !hasShard()) {
            onEach(Connection::rollback);
        } else {
            physical().rollback(savepoint);
        }
    }

    @Override
    public void releaseSavepoint(Savepoint savepoint) throws SQLException {
        if (!(savepoint instanceof EarlySavepoint) && hasShard()) {
            physical().releaseSavepoint(savepoint);
        }
    }
}
