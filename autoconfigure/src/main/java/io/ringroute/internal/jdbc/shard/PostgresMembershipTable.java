package io.ringroute.internal.jdbc.shard;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.rebalance.store.MembershipTable;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.Threads;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The membership table on PostgreSQL. A member is a row, and each of the member's connections holds a shared advisory
 * lock on the row's id.
 *
 * <p>A connection takes the lock and then reads the row. An eviction marks the row and then ends every session that
 * holds the lock. So no connection escapes, and no clock is involved. Behind a pooler, where a session is shared, each
 * transaction takes the lock for itself.
 */
public final class PostgresMembershipTable implements MembershipTable {

    static final String NAME = "ringroute_instances";

    private static final String DDL = "create table " + NAME
            + " (id bigint primary key, seen bigint not null, drained bigint not null, evicted boolean not null)";
    private static final String IS_MEMBER = "select 1 from " + NAME + " where id = ? and not evicted";
    private static final String END_HOLDERS =
            "select pg_terminate_backend(pid) from pg_locks where locktype = 'advisory' and objsubid = 1"
                    + " and (classid::bigint << 32 | objid::bigint) = ? and database = (select oid from pg_database where datname = current_database())";
    private static final Duration EVICTION_TIME = Duration.ofSeconds(10);

    /** The server process of a fenced connection. */
    record Backend(String shard, long member, int pid) {}

    private final SqlShardStore store;
    private final ShardPools pools;

    public PostgresMembershipTable(SqlShardStore store, ShardPools pools) {
        this.store = store;
        this.pools = pools;
    }

    /**
     * Takes the lock for the session, unless there is a pooler between, and returns whether it did. A pooler makes up the
     * process number that it gives the driver at login.
     */
    static boolean lockOwnSession(Connection connection, long id, int pidAtLogin) throws SQLException {
        return run(connection, "select pg_advisory_lock_shared(?) where pg_backend_pid() = ?", id, pidAtLogin);
    }

    /** Whether the member has not been evicted. A separate statement, so that its snapshot is taken under the lock. */
    static boolean isMember(Connection connection, long id) throws SQLException {
        return run(connection, IS_MEMBER, id);
    }

    /**
     * Takes the lock for the open transaction. Returns null if the membership has been lost.
     *
     * @param isMember asked if the row has been changed since the statement's snapshot, which is older than the lock
     */
    static @Nullable Backend lockTransaction(Connection connection, String shard, long id, BooleanSupplier isMember)
            throws SQLException {
        try (PreparedStatement lock = connection.prepareStatement("select pg_backend_pid(), (select xmax = 0 from "
                + NAME + " where id = ? and not evicted) from pg_advisory_xact_lock_shared(?)")) {
            lock.setLong(1, id);
            lock.setLong(2, id);
            try (ResultSet answer = lock.executeQuery()) {
                answer.next();
                return answer.getBoolean(2) || (!answer.wasNull() && isMember.getAsBoolean())
                        ? new Backend(shard, id, answer.getInt(1))
                        : null;
            }
        } catch (SQLException failure) {
            if (SqlFailures.isMissingTable(failure)) {
                return null;
            }
            throw failure;
        }
    }

    @Override
    public boolean canFence(String shard) {
        return store.control(shard, connection -> Engine.of(connection) == Engine.POSTGRESQL);
    }

    @Override
    public void add(String shard, long id) {
        store.control(shard, connection -> {
            String insert = "insert into " + NAME + " values (?, 0, 0, false) on conflict do nothing";
            try {
                if (!exists(connection)) {
                    create(connection);
                }
                return run(connection, insert, id);
            } catch (SQLException failure) {
                if (SqlFailures.isConnectionLost(failure)) {
                    throw failure;
                }
                throw new SetupException(
                        "The table " + NAME + " cannot be created or written on shard '" + shard + "': "
                                + Secrets.describe(failure),
                        "Create it on every shard, and grant the application select, insert, update and delete on it: "
                                + DDL);
            }
        });
    }

    private static boolean exists(Connection connection) throws SQLException {
        return run(connection, "select 1 where to_regclass('" + NAME + "') is not null");
    }

    private static void create(Connection connection) throws SQLException {
        try {
            run(connection, DDL);
        } catch (SQLException failure) {
            // Another instance may have come first.
            if (!exists(connection)) {
                throw failure;
            }
        }
    }

    @Override
    public boolean contains(String shard, long id) {
        try {
            settle(shard);
            return store.control(shard, connection -> isMember(connection, id));
        } catch (ShardUnavailableException down) {
            // Taking this for an outage would fail every call. The database itself stops an evicted instance.
            if (pools.pool(shard).mayBeBusy()) {
                return true;
            }
            throw down;
        }
    }

    @Override
    public boolean report(String shard, long id, long seen, long drained) {
        String update = "update " + NAME
                + " set seen = ?, drained = ? where id = ? and not evicted and set_config('synchronous_commit', 'off', true) is not null";
        return store.control(shard, connection -> run(connection, update, seen, drained, id));
    }

    @Override
    public List<Member> members(String shard) {
        return store.control(shard, connection -> {
            List<Member> members = new ArrayList<>();
            try (PreparedStatement select =
                            connection.prepareStatement("select id, seen, drained, evicted from " + NAME);
                    ResultSet rows = select.executeQuery()) {
                while (rows.next()) {
                    members.add(new Member(rows.getLong(1), rows.getLong(2), rows.getLong(3), rows.getBoolean(4)));
                }
            }
            return members;
        });
    }

    @Override
    public void evict(String shard, long id) {
        store.control(shard, connection -> run(connection, "update " + NAME + " set evicted = true where id = ?", id));
        endAll(shard, END_HOLDERS, id);
        remove(shard, id);
    }

    /** Ends the server processes of lost connections, which may run a statement long after the client has given up. */
    @Override
    public void settle(String shard) {
        for (Backend backend : List.copyOf(pools.abandoned)) {
            if (backend.shard().equals(shard)) {
                endAll(shard, END_HOLDERS + " and pid = ?", backend.member(), backend.pid());
                pools.abandoned.remove(backend);
            }
        }
    }

    private void endAll(String shard, String sql, long... values) {
        long start = System.nanoTime();
        while (store.control(shard, connection -> endHolders(connection, shard, sql, values))) {
            if (System.nanoTime() - start > EVICTION_TIME.toNanos()) {
                throw new ShardUnavailableException(
                        shard,
                        "the sessions that were told to end have not ended within " + EVICTION_TIME.toSeconds() + " s.",
                        null);
            }
            Threads.sleep(5);
        }
    }

    /** Runs the query that ends sessions, and returns whether it found any. */
    private static boolean endHolders(Connection connection, String shard, String sql, long... values)
            throws SQLException {
        try {
            return run(connection, sql, values);
        } catch (SQLException failure) {
            if (!SqlFailures.isDenied(failure)) {
                throw failure;
            }
            throw new SetupException(
                    "A silent instance cannot be cut off from shard '" + shard + "': " + Secrets.describe(failure),
                    "Let all instances log in as one role, or grant this one pg_signal_backend. Or stop that instance.");
        }
    }

    @Override
    public void remove(String shard, long id) {
        store.control(shard, connection -> run(connection, "delete from " + NAME + " where id = ?", id));
    }

    /** Whether the statement found or changed a row. Without the table, which a schema tool may drop, there is none. */
    private static boolean run(Connection connection, String sql, long... values) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < values.length; i++) {
                statement.setLong(i + 1, values[i]);
            }
            return statement.execute() ? statement.getResultSet().next() : statement.getUpdateCount() > 0;
        } catch (SQLException failure) {
            if (SqlFailures.isMissingTable(failure)) {
                return false;
            }
            // At a stricter isolation level, a report and an eviction may collide.
            if ("40001".equals(failure.getSQLState())) {
                return run(connection, sql, values);
            }
            throw failure;
        }
    }
}
