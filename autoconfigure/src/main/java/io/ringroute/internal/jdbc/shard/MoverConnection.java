package io.ringroute.internal.jdbc.shard;

import io.ringroute.internal.jdbc.SqlFailures;
import java.sql.Connection;
import java.sql.SQLException;

/**
 * A connection that the mover has been lent. The driver's socket timeout is lifted, because one statement may rightly take
 * long. If the shard stops answering, {@link ShardPools#abortLent} cuts the connection.
 */
public final class MoverConnection implements AutoCloseable {

    private final BorrowedConnection borrowed;
    private final ShardPools pools;
    private final SqlFence fence;
    private final int usualWait;
    private boolean closed;

    MoverConnection(BorrowedConnection borrowed, ShardPools pools, SqlFence fence) {
        this.borrowed = borrowed;
        this.pools = pools;
        this.fence = fence;
        try {
            usualWait = ShardPools.limitWait(borrowed.connection, 0);
        } catch (SQLException failure) {
            pools.takeBackQuietly(borrowed);
            throw SqlFailures.unavailable(borrowed.shard, failure);
        }
    }

    /** Whether the PostgreSQL session is known to be this connection's alone, with no pooler between. */
    public boolean ownsSession() {
        return borrowed.ownsSession;
    }

    /** Call as each transaction begins. */
    public void fenceTransaction() throws SQLException {
        fence.fenceTransaction(borrowed);
    }

    /** Keeps a connection whose state is in doubt from being used again. */
    public void discard() {
        if (!closed) {
            borrowed.abortNow();
        }
    }

    public String shard() {
        return borrowed.shard;
    }

    public Connection jdbc() {
        return borrowed.connection;
    }

    /** Throws an outage under the shard's name, and returns any other failure. */
    public SQLException explain(SQLException failure) {
        return borrowed.explain(failure);
    }

    /** Rolls back what has not been committed. */
    @Override
    public void close() {
        if (closed) {
            return;
        }
        closed = true;
        try {
            if (!borrowed.connection.getAutoCommit()) {
                borrowed.connection.rollback();
            }
            ShardPools.limitWait(borrowed.connection, usualWait);
        } catch (SQLException broken) {
            borrowed.abortNow();
        } finally {
            pools.takeBackQuietly(borrowed);
        }
    }
}
