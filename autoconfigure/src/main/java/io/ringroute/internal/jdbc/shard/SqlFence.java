package io.ringroute.internal.jdbc.shard;

import io.ringroute.DataMovedException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.rebalance.store.Membership;
import io.ringroute.internal.rebalance.store.MembershipTable;
import io.ringroute.internal.topology.TopologyKeeper;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Lends connections that are tied to this instance's member id, so that a mover can cut them off. See
 * {@link PostgresMembershipTable}.
 */
public final class SqlFence implements AutoCloseable {

    /** After an eviction a pool may hand out each of its ended connections once. */
    private static final int MAX_ATTEMPTS = 100;

    private static final String DRIVER_CONNECTION = "org.postgresql.jdbc.PgConnection";

    private final ShardPools pools;
    private final MembershipTable membershipTable;
    private final Membership membership;
    private final Class<?> physicalType;

    /** By physical connection. */
    private final Map<Connection, PostgresMembershipTable.Backend> backends = new ConcurrentHashMap<>();

    /** The physical connections that lead to a pooler. */
    private final Set<Connection> pooled = ConcurrentHashMap.newKeySet();

    public SqlFence(
            SqlShardStore store,
            ShardPools pools,
            MembershipTable membershipTable,
            TopologyKeeper keeper,
            CutOverGate gate) {
        this.pools = pools;
        this.membershipTable = membershipTable;
        membership = new Membership(store, membershipTable, keeper, gate);
        physicalType = ClassUtils.isPresent(DRIVER_CONNECTION, null)
                ? ClassUtils.resolveClassName(DRIVER_CONNECTION, null)
                : Connection.class;
    }

    public Membership membership() {
        return membership;
    }

    public BorrowedConnection lend(String shard, AtomicInteger held) {
        return lend(shard, held, false);
    }

    /** Lends a connection from the mover's own pool. Check the mover's lease afterwards. */
    public MoverConnection lendToMover(String shard) {
        return new MoverConnection(lend(shard, new AtomicInteger(), true), pools, this);
    }

    private BorrowedConnection lend(String shard, AtomicInteger held, boolean mover) {
        for (int attempt = 1; ; attempt++) {
            // Joining needs a connection, so it comes before this thread takes what may be the pool's last one.
            long memberId = membership.member(shard);
            BorrowedConnection borrowed = pools.lend(shard, held, mover);
            try {
                if (memberId == Membership.UNFENCED || fence(memberId, borrowed)) {
                    return borrowed;
                }
                pools.takeBackQuietly(borrowed);
                membership.lost(shard, memberId);
            } catch (SQLException failure) {
                pools.takeBackQuietly(borrowed);
                if (attempt >= MAX_ATTEMPTS || !SqlFailures.isEndedByServer(failure)) {
                    throw SqlFailures.unavailable(shard, failure);
                }
            }
            if (attempt >= MAX_ATTEMPTS) {
                throw new ShardUnavailableException(
                        shard,
                        "its connections do not see this instance's row in " + PostgresMembershipTable.NAME + ".",
                        null);
            }
        }
    }

    /** Ties the connection to the member id. Returns false if that member has been evicted. */
    private boolean fence(long memberId, BorrowedConnection borrowed) throws SQLException {
        Connection physical = borrowed.connection.isWrapperFor(physicalType)
                ? (Connection) borrowed.connection.unwrap(physicalType)
                : borrowed.connection.unwrap(Connection.class);
        PostgresMembershipTable.Backend backend = backends.get(physical);
        if ((backend == null || backend.member() != memberId) && !pooled.contains(physical)) {
            boolean autoCommit = borrowed.connection.getAutoCommit();
            borrowed.connection.setAutoCommit(true);
            int pid = pidAtLogin(physical);
            boolean direct = PostgresMembershipTable.lockOwnSession(borrowed.connection, memberId, pid);
            boolean member = PostgresMembershipTable.isMember(borrowed.connection, memberId);
            borrowed.connection.setAutoCommit(autoCommit);
            if (!member) {
                return false;
            }
            backends.keySet().removeIf(SqlFence::isClosed);
            pooled.removeIf(SqlFence::isClosed);
            if (direct) {
                backend = new PostgresMembershipTable.Backend(borrowed.shard, memberId, pid);
                backends.put(physical, backend);
                // The server has given an ended process's number to this one.
                pools.abandoned.remove(backend);
            } else {
                pooled.add(physical);
            }
        }
        borrowed.backend = backend;
        borrowed.ownsSession = backend != null;
        borrowed.pooledMember = backend != null ? Membership.UNFENCED : memberId;
        return true;
    }

    /**
     * The server process id that the driver got at login. 0 if a wrapper hides the driver, which counts as a pooler.
     */
    private static int pidAtLogin(Connection physical) {
        Method getter = ReflectionUtils.findMethod(physical.getClass(), "getBackendPID");
        return getter != null && ReflectionUtils.invokeMethod(getter, physical) instanceof Integer pid ? pid : 0;
    }

    /** Behind a pooler, lets a mover cut the open transaction off. A direct connection is fenced already. */
    public void fenceTransaction(BorrowedConnection borrowed) throws SQLException {
        long member = borrowed.pooledMember;
        if (member != Membership.UNFENCED) {
            borrowed.backend = PostgresMembershipTable.lockTransaction(
                    borrowed.connection,
                    borrowed.shard,
                    member,
                    () -> membershipTable.contains(borrowed.shard, member));
            if (borrowed.backend == null) {
                membership.lost(borrowed.shard, member);
                throw new DataMovedException("This instance was cut off from shard '" + borrowed.shard + "'.");
            }
            // Whatever this process was doing for a lost connection has ended.
            pools.abandoned.remove(borrowed.backend);
            borrowed.fenced = true;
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
