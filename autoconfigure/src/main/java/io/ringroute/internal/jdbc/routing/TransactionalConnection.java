package io.ringroute.internal.jdbc.routing;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The part of a connection that ends transactions and keeps savepoints, also before the transaction has a shard. */
abstract class TransactionalConnection extends LazyConnection {

    /** The savepoints of the databases that the transaction had used by then, by shard. */
    private record Savepoints(
            String getSavepointName,
            int getSavepointId,
            Map<String, Savepoint> byShard,
            List<SessionSettings.Setting> settings)
            implements Savepoint {}

    /** The shard of a connection that is not routed, such as a schema tool's. */
    final @Nullable String fixedShard;

    /** Null until a statement has given the transaction a shard. */
    @Nullable
    LocalTransaction transaction;

    /** The default shard of the transaction that ended last. */
    @Nullable
    String endedOn;

    /** Null until SQL sets something in the session. */
    @Nullable
    SessionSettings session;

    /** How many transactions have ended. A savepoint takes the count as its id, which shows when it is outdated. */
    private int ended;

    TransactionalConnection(@Nullable String fixedShard) {
        this.fixedShard = fixedShard;
    }

    /** The physical connection to the shard, borrowed now if need be. */
    abstract Connection physical(String shard) throws SQLException;

    @Nullable
    String transactionShard() {
        return transaction == null ? null : transaction.keyedShard();
    }

    final void requireOpen() throws SQLException {
        if (closed) {
            throw new SQLException("The connection is closed.", "08003");
        }
    }

    @Override
    public void setAutoCommit(boolean value) throws SQLException {
        requireOpen();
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
        LocalTransaction ending = end(true);
        try (ending) {
            if (ending != null) {
                ending.participants.commit(ending.keyedShard());
            }
            for (BorrowedConnection borrowed = borrowings; borrowed != null; borrowed = borrowed.next) {
                if (ending != null && ending.participants.includes(borrowed)) {
                    continue;
                }
                try {
                    borrowed.connection.commit();
                } catch (SQLException failure) {
                    if (ending == null) {
                        throw borrowed.explain(failure);
                    }
                    // The connection only gave metadata, say, and the transaction has committed.
                    borrowed.rethrowUnlessLost(failure);
                }
            }
        }
    }

    @Override
    public void rollback() throws SQLException {
        LocalTransaction ending = end(false);
        try (ending) {
            if (ending != null) {
                ending.participants.rollback();
            }
            for (BorrowedConnection borrowed = borrowings; borrowed != null; borrowed = borrowed.next) {
                try {
                    if (ending == null || !ending.participants.includes(borrowed)) {
                        borrowed.connection.rollback();
                    }
                } catch (SQLException failure) {
                    borrowed.rethrowUnlessLost(failure);
                }
            }
        }
    }

    /** The caller must close the result, but only once the database has ended the transaction too. */
    private @Nullable LocalTransaction end(boolean commits) {
        if (session != null) {
            session.transactionEnded(commits);
        }
        LocalTransaction ending = transaction;
        ended++;
        endedOn = ending == null ? endedOn : ending.defaultShard(true);
        transaction = null;
        resetSessions();
        return ending;
    }

    private void resetSessions() {
        for (BorrowedConnection borrowed = borrowings; borrowed != null; borrowed = borrowed.next) {
            SessionState.transactionEnded(borrowed);
        }
    }

    @Override
    public Savepoint setSavepoint() throws SQLException {
        return fixedShard != null ? physical(fixedShard).setSavepoint() : savepoints(null);
    }

    @Override
    public Savepoint setSavepoint(String name) throws SQLException {
        return fixedShard != null ? physical(fixedShard).setSavepoint(name) : savepoints(name);
    }

    private Savepoint savepoints(@Nullable String name) throws SQLException {
        return new Savepoints(
                Objects.requireNonNullElse(name, ""),
                ended,
                transaction == null ? Map.of() : transaction.participants.setSavepoints(name),
                session == null ? List.of() : session.all);
    }

    private Map<String, Savepoint> byShard(Savepoint savepoint) throws SQLException {
        if (savepoint instanceof Savepoints own && own.getSavepointId() == ended) {
            return own.byShard();
        }
        throw new SQLException("The savepoint belongs to a transaction that has ended.", "3B001");
    }

    @Override
    public void rollback(Savepoint savepoint) throws SQLException {
        for (BorrowedConnection borrowed = borrowings; borrowed != null; borrowed = borrowed.next) {
            SessionState.forget(borrowed);
        }
        if (fixedShard != null) {
            physical(fixedShard).rollback(savepoint);
            return;
        }
        Map<String, Savepoint> byShard = byShard(savepoint);
        if (session != null) {
            session.rollBackTo(((Savepoints) savepoint).settings());
        }
        if (transaction != null) {
            transaction.participants.rollbackTo(byShard);
        } else {
            onEach(Connection::rollback);
        }
    }

    @Override
    public void releaseSavepoint(Savepoint savepoint) throws SQLException {
        if (fixedShard != null) {
            physical(fixedShard).releaseSavepoint(savepoint);
        } else if (transaction != null) {
            transaction.participants.release(byShard(savepoint));
        }
    }
}
