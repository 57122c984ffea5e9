package io.ringroute.internal.jdbc;

import java.sql.Connection;
import java.sql.SQLException;

/**
 * A connection that the mover has been lent. The driver's socket timeout is lifted, because one statement may rightly take
 * long. If the shard stops answering, {@link ShardPools#abortLent} cuts the connection.
 */
public final class MoverConnection implements AutoCloseable {

    private final Loan loan;
    private final ShardPools pools;
    private final SqlFence fence;
    private final int usualWait;
    private boolean closed;

    MoverConnection(Loan loan, ShardPools pools, SqlFence fence) {
        this.loan = loan;
        this.pools = pools;
        this.fence = fence;
        try {
            usualWait = ShardPools.limitWait(loan.connection, 0);
        } catch (SQLException failure) {
            pools.takeBackQuietly(loan);
            throw SqlFailures.unavailable(loan.shard, failure);
        }
    }

    /** Whether the PostgreSQL session is known to be this connection's alone, with no pooler between. */
    public boolean ownsSession() {
        return loan.ownsSession;
    }

    /** Call as each transaction begins. */
    public void fenceTransaction() throws SQLException {
        fence.fenceTransaction(loan);
    }

    /** Keeps a connection whose state is in doubt from being used again. */
    public void discard() {
        if (!closed) {
            loan.abortNow();
        }
    }

    public String shard() {
        return loan.shard;
    }

    public Connection jdbc() {
        return loan.connection;
    }

    /** Throws an outage under the shard's name, and returns any other failure. */
    public SQLException explain(SQLException failure) {
        return loan.explain(failure);
    }

    /** Rolls back what has not been committed. */
    @Override
    public void close() {
        if (closed) {
            return;
        }
        closed = true;
        try {
            if (!loan.connection.getAutoCommit()) {
                loan.connection.rollback();
            }
            ShardPools.limitWait(loan.connection, usualWait);
        } catch (SQLException broken) {
            loan.abortNow();
        } finally {
            pools.takeBackQuietly(loan);
        }
    }
}
