package io.ringroute.internal.jdbc;

import io.ringroute.internal.rebalance.Membership;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.Threads;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** One physical connection, from when it is lent until it is taken back. */
final class Loan {

    private static final Log LOG = LogFactory.getLog(Loan.class);

    final String shard;
    final Connection connection;
    final ThreadState borrower;

    /** Among the connections that are lent. */
    int place;

    /** The same logical connection's loan on another shard. */
    @Nullable
    Loan next;

    /** Null until the tenant setting is used. */
    TenantSetting.@Nullable State tenancy;

    /** Null unless the connection is under a seat. */
    PostgresRoster.@Nullable Backend backend;

    /** Whether the PostgreSQL session is known to be this connection's alone, so that it may keep a lock or a setting. */
    boolean ownsSession;

    /** Behind a pooler, the membership that each transaction must be fenced under. */
    long pooledMember = Membership.UNFENCED;

    /** Behind a pooler, whether the open transaction has been fenced. */
    boolean fenced;

    /** Behind a pooler, whether the open transaction may have done work. */
    boolean working;

    private final ShardPools pools;
    private volatile boolean lost;

    Loan(ShardPools pools, String shard, Connection connection, ThreadState borrower) {
        this.pools = pools;
        this.shard = shard;
        this.connection = connection;
        this.borrower = borrower;
    }

    /** Throws an outage under the shard's name, and returns any other failure for the caller to throw. */
    SQLException explain(SQLException failure) {
        if (isLost(failure)) {
            throw SqlFailures.unavailable(shard, failure);
        }
        return failure;
    }

    /** For tidying up: a server undoes the work of a lost connection itself, and the first failure must not be hidden. */
    void rethrowUnlessLost(SQLException failure) throws SQLException {
        if (!isLost(failure)) {
            throw failure;
        }
    }

    private boolean isLost(SQLException failure) {
        if (SqlFailures.isConnectionLost(failure)) {
            lose();
        }
        return lost;
    }

    private void lose() {
        if (!lost && backend != null) {
            pools.abandoned.add(backend);
        }
        lost = true;
    }

    /** On a thread of its own, because some drivers first try to reach the server. */
    void abort() {
        if (!lost) {
            lose();
            Threads.named("sql-abort").newThread(this::abortNow).start();
        }
    }

    void abortNow() {
        lose();
        try {
            closeMariaDbSocket();
            connection.abort(Runnable::run);
        } catch (SQLException closed) {
            LOG.debug("A connection of shard '" + shard + "' could not be cut: " + Secrets.describe(closed));
        }
    }

    private void closeMariaDbSocket() throws SQLException {
        try {
            if (pools.mariaDbSockets != null) {
                pools.mariaDbSockets.close(connection.unwrap(Connection.class));
            }
        } catch (IOException failure) {
            LOG.debug("The socket of a connection of shard '" + shard + "' could not be closed.", failure);
        }
    }
}
