package io.ringroute.internal.jdbc.shard;

import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.rebalance.store.Membership;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.Threads;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** One physical connection, from when it is lent until it is taken back. */
public final class BorrowedConnection {

    private static final Log LOG = LogFactory.getLog(BorrowedConnection.class);

    public final String shard;
    public final Connection connection;
    /** How many connections the borrowing thread has, this one included. */
    final AtomicInteger held;

    /** This connection's index in the list of borrowed connections. */
    int place;

    /** The connection that the same logical connection has borrowed on another shard. */
    public @Nullable BorrowedConnection next;

    /** Null until the tenant setting is used. */
    TenantSetting.@Nullable State tenancy;

    /** The server process behind this connection; null unless the connection is fenced. */
    PostgresMembershipTable.@Nullable Backend backend;

    /** Whether the PostgreSQL session is known to be this connection's alone, so that it may keep a lock or a setting. */
    public boolean ownsSession;

    /** Behind a pooler, the membership that each transaction must be fenced under. */
    public long pooledMember = Membership.UNFENCED;

    /** Behind a pooler, whether the open transaction has been fenced. */
    public boolean fenced;

    /** Behind a pooler, whether the open transaction may have done work. */
    public boolean working;

    private final ShardPools pools;
    private volatile boolean lost;

    BorrowedConnection(ShardPools pools, String shard, Connection connection, AtomicInteger held) {
        this.pools = pools;
        this.shard = shard;
        this.connection = connection;
        this.held = held;
    }

    /** Throws an outage under the shard's name, and returns any other failure for the caller to throw. */
    public SQLException explain(SQLException failure) {
        if (isLost(failure)) {
            throw SqlFailures.unavailable(shard, failure);
        }
        return failure;
    }

    /** For tidying up: a server undoes the work of a lost connection itself, and the first failure must not be hidden. */
    public void rethrowUnlessLost(SQLException failure) throws SQLException {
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

    /** Aborts the connection on a new thread, because some drivers first try to reach the server. */
    void abort() {
        if (!lost) {
            lose();
            Threads.named("sql-abort").newThread(this::abortNow).start();
        }
    }

    public void abortNow() {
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
