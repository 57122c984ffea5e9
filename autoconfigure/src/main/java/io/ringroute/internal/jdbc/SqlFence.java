package io.ringroute.internal.jdbc;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.rebalance.Membership;
import io.ringroute.internal.rebalance.Roster;
import io.ringroute.internal.routing.Routing;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.util.ClassUtils;

/** Lends connections that are under this instance's seat, so that a mover can cut them off. See {@link PostgresRoster}. */
public final class SqlFence implements AutoCloseable {

    /** After an eviction a pool may hand out each of its ended connections once. */
    private static final int MAX_ATTEMPTS = 100;

    private static final String DRIVER_CONNECTION = "org.postgresql.jdbc.PgConnection";

    private final ShardPools pools;
    private final Membership membership;
    private final Class<?> physicalType;

    /** By physical connection. */
    private final Map<Connection, PostgresRoster.Backend> backends = new ConcurrentHashMap<>();

    public SqlFence(SqlShardStore store, ShardPools pools, Roster roster, Routing routing) {
        this.pools = pools;
        membership = new Membership(store, roster, routing);
        physicalType = ClassUtils.isPresent(DRIVER_CONNECTION, null)
                ? ClassUtils.resolveClassName(DRIVER_CONNECTION, null)
                : Connection.class;
    }

    public Membership membership() {
        return membership;
    }

    Loan lend(String shard, ThreadState borrower) {
        return lend(shard, borrower, false);
    }

    /** A connection for moving data, which takes none from the application. Check the mover's hold afterwards. */
    public MoverConnection lendToMover(String shard) {
        return new MoverConnection(lend(shard, new ThreadState(), true), pools);
    }

    private Loan lend(String shard, ThreadState borrower, boolean mover) {
        for (int attempt = 1; ; attempt++) {
            // Taking a seat needs a connection, so we must not be sitting on the pool's last one.
            long seat = membership.seat(shard);
            Loan loan = pools.lend(shard, borrower, mover);
            try {
                if (seat == Membership.UNFENCED || putUnder(seat, loan)) {
                    return loan;
                }
                pools.takeBackQuietly(loan);
                membership.lost(shard, seat);
            } catch (SQLException failure) {
                pools.takeBackQuietly(loan);
                if (attempt >= MAX_ATTEMPTS || !SqlFailures.isEndedByServer(failure)) {
                    throw SqlFailures.unavailable(shard, failure);
                }
            }
            if (attempt >= MAX_ATTEMPTS) {
                throw new ShardUnavailableException(
                        shard, "its connections do not see this instance's row in " + PostgresRoster.NAME + ".", null);
            }
        }
    }

    private boolean putUnder(long seat, Loan loan) throws SQLException {
        Connection pooled = loan.connection;
        Connection physical = pooled.isWrapperFor(physicalType)
                ? (Connection) pooled.unwrap(physicalType)
                : pooled.unwrap(Connection.class);
        loan.backend = backends.get(physical);
        if (loan.backend != null && loan.backend.seat() == seat) {
            return true;
        }
        boolean autoCommit = pooled.getAutoCommit();
        pooled.setAutoCommit(true);
        PostgresRoster.Backend backend = PostgresRoster.seat(pooled, loan.shard, seat);
        pooled.setAutoCommit(autoCommit);
        if (backend != null) {
            backends.keySet().removeIf(SqlFence::isClosed);
            backends.put(physical, backend);
            // The server has given an ended process's number to this one.
            pools.abandoned.remove(backend);
        }
        loan.backend = backend;
        return backend != null;
    }

    private static boolean isClosed(Connection connection) {
        try {
            return connection.isClosed();
        } catch (SQLException broken) {
            return true;
        }
    }

    @Override
    public void close() {
        membership.close();
    }
}
