package io.ringroute.internal.jdbc;

import io.ringroute.DataMovedException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.rebalance.Membership;
import io.ringroute.internal.rebalance.Roster;
import io.ringroute.internal.routing.Routing;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Lends connections that are under this instance's seat, so that a mover can cut them off. See {@link PostgresRoster}. */
public final class SqlFence implements AutoCloseable {

    /** After an eviction a pool may hand out each of its ended connections once. */
    private static final int MAX_ATTEMPTS = 100;

    private static final String DRIVER_CONNECTION = "org.postgresql.jdbc.PgConnection";

    private final ShardPools pools;
    private final Roster roster;
    private final Membership membership;
    private final Class<?> physicalType;

    /** By physical connection. */
    private final Map<Connection, PostgresRoster.Backend> backends = new ConcurrentHashMap<>();

    /** The physical connections that lead to a pooler. */
    private final Set<Connection> pooled = ConcurrentHashMap.newKeySet();

    public SqlFence(SqlShardStore store, ShardPools pools, Roster roster, Routing routing) {
        this.pools = pools;
        this.roster = roster;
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
        return new MoverConnection(lend(shard, new ThreadState(), true), pools, this);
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
        Connection physical = loan.connection.isWrapperFor(physicalType)
                ? (Connection) loan.connection.unwrap(physicalType)
                : loan.connection.unwrap(Connection.class);
        PostgresRoster.Backend backend = backends.get(physical);
        if ((backend == null || backend.seat() != seat) && !pooled.contains(physical)) {
            boolean autoCommit = loan.connection.getAutoCommit();
            loan.connection.setAutoCommit(true);
            int pid = pidAtLogin(physical);
            boolean direct = PostgresRoster.lockOwnSession(loan.connection, seat, pid);
            boolean member = PostgresRoster.isMember(loan.connection, seat);
            loan.connection.setAutoCommit(autoCommit);
            if (!member) {
                return false;
            }
            backends.keySet().removeIf(SqlFence::isClosed);
            pooled.removeIf(SqlFence::isClosed);
            if (direct) {
                backend = new PostgresRoster.Backend(loan.shard, seat, pid);
                backends.put(physical, backend);
                // The server has given an ended process's number to this one.
                pools.abandoned.remove(backend);
            } else {
                pooled.add(physical);
            }
        }
        loan.backend = backend;
        loan.ownsSession = backend != null;
        loan.pooledMember = backend != null ? Membership.UNFENCED : seat;
        return true;
    }

    /** 0 if a wrapper hides the driver, which then counts as a pooler. */
    private static int pidAtLogin(Connection physical) {
        Method getter = ReflectionUtils.findMethod(physical.getClass(), "getBackendPID");
        return getter != null && ReflectionUtils.invokeMethod(getter, physical) instanceof Integer pid ? pid : 0;
    }

    /** Behind a pooler, lets a mover cut the open transaction off. A direct connection is fenced already. */
    void fenceTransaction(Loan loan) throws SQLException {
        long member = loan.pooledMember;
        if (member != Membership.UNFENCED) {
            loan.backend = PostgresRoster.lockTransaction(
                    loan.connection, loan.shard, member, () -> roster.holds(loan.shard, member));
            if (loan.backend == null) {
                membership.lost(loan.shard, member);
                throw new DataMovedException("This instance was cut off from shard '" + loan.shard + "'.");
            }
            // Whatever this process was doing for a lost connection has ended.
            pools.abandoned.remove(loan.backend);
            loan.fenced = true;
        }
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
