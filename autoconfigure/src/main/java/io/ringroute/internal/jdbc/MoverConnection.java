package io.ringroute.internal.jdbc;

import java.sql.Connection;
import java.sql.SQLException;

/** A connection that the mover has been lent. */
public final class MoverConnection implements AutoCloseable {

    private final Lease lease;
    private final ShardPools pools;
    private boolean closed;

    MoverConnection(Lease lease, ShardPools pools) {
        this.lease = lease;
        this.pools = pools;
    }

    public String shard() {
        return lease.shard;
    }

    public Connection jdbc() {
        return lease.connection;
    }

    /** Throws an outage under the shard's name, and returns any other failure. */
    public SQLException explain(SQLException failure) {
        return lease.explain(failure);
    }

    /** Rolls back what has not been committed. */
    @Override
    public void close() {
        if (closed) {
            return;
        }
        closed = true;
        try {
            if (!lease.connection.getAutoCommit()) {
                lease.connection.rollback();
            }
        } catch (SQLException broken) {
            lease.abortNow();
        } finally {
            pools.takeBackQuietly(lease);
        }
    }
}
