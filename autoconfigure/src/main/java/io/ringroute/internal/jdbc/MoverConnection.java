package io.ringroute.internal.jdbc;

import java.sql.Connection;
import java.sql.SQLException;

/** A connection that the mover has been lent. */
public final class MoverConnection implements AutoCloseable {

    private final Loan loan;
    private final ShardPools pools;
    private boolean closed;

    MoverConnection(Loan loan, ShardPools pools) {
        this.loan = loan;
        this.pools = pools;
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
        } catch (SQLException broken) {
            loan.abortNow();
        } finally {
            pools.takeBackQuietly(loan);
        }
    }
}
