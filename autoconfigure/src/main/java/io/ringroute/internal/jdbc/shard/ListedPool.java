package io.ringroute.internal.jdbc.shard;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.pool.HikariPool;
import io.ringroute.internal.jdbc.SqlWork;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * The Hikari pool of a listed shard.
 *
 * <p>Threads that hold one connection and wait for another (REQUIRES_NEW, say) could starve each other for ever. So a
 * thread that holds n connections and finds the pool full waits on reserve n instead. Whoever holds a connection of
 * reserve n only ever waits on a later one, so there is no cycle, on one shard or across several.
 */
final class ListedPool extends HikariDataSource implements ShardPool {

    private static final int RESERVES = 8;
    private static final int SIDE_POOL_SIZE = 2;
    private static final int MOVER_POOL_SIZE = 4;
    private static final long SIDE_IDLE_MILLIS = 10_000;
    private static final long NESTED_WAIT_MILLIS = 250;

    private final String shard;
    private final long timeoutMillis;
    private final HikariPool pool;
    private final HikariDataSource control;
    private final Map<Integer, HikariDataSource> reserves = new ConcurrentHashMap<>();
    private @Nullable HikariDataSource movers;

    /** Opens connections in the background, so that a dead shard does not hold up the start. */
    ListedPool(String shard, HikariConfig config, Duration timeout) {
        super(config);
        this.shard = shard;
        timeoutMillis = timeout.toMillis();
        pool = (HikariPool) getHikariPoolMXBean();
        HikariConfig settings = sideSettings("control");
        settings.setConnectionTimeout(Math.max(timeoutMillis, 250));
        settings.setAutoCommit(true);
        settings.setReadOnly(false);
        control = new HikariDataSource(settings);
    }

    @Override
    public String shard() {
        return shard;
    }

    @Override
    public DataSource dataSource() {
        return this;
    }

    @Override
    public Connection getConnection() throws SQLException {
        return await(pool, getMaximumPoolSize());
    }

    @Override
    public Connection borrow(int held) throws SQLException {
        if (held == 0) {
            return getConnection();
        }
        if (pool.getActiveConnections() + pool.getThreadsAwaitingConnection() < getMaximumPoolSize()) {
            Connection free = poll(pool);
            return free != null ? free : borrowReserve(held);
        }
        return borrowReserve(held);
    }

    /** Those who have the reserve may be waiting for a row that this thread has locked, so the main pool is tried too. */
    private Connection borrowReserve(int held) throws SQLException {
        HikariPool reserve = (HikariPool) reserves.computeIfAbsent(
                        Math.min(held, RESERVES), depth -> new HikariDataSource(sideSettings("reserve-" + depth)))
                .getHikariPoolMXBean();
        long start = System.currentTimeMillis();
        while (reserve.getActiveConnections() >= SIDE_POOL_SIZE && !isClosed()) {
            Connection free = poll(reserve);
            free = free != null ? free : poll(pool);
            if (free != null) {
                return free;
            } else if (System.currentTimeMillis() - start > getConnectionTimeout()) {
                return reserve.getConnection(NESTED_WAIT_MILLIS);
            }
        }
        return await(reserve, SIDE_POOL_SIZE);
    }

    private static @Nullable Connection poll(HikariPool from) throws SQLException {
        try {
            return from.getConnection(NESTED_WAIT_MILLIS);
        } catch (SQLTransientConnectionException busy) {
            return null;
        }
    }

    @Override
    public Connection borrowForMover() throws SQLException {
        return await((HikariPool) movers().getHikariPoolMXBean(), MOVER_POOL_SIZE);
    }

    private synchronized HikariDataSource movers() throws SQLException {
        if (isClosed()) {
            throw new SQLException("The application is shutting down.");
        }
        if (movers == null) {
            HikariConfig settings = sideSettings("mover");
            settings.setMaximumPoolSize(MOVER_POOL_SIZE);
            settings.setLeakDetectionThreshold(0);
            settings.setReadOnly(false);
            movers = new HikariDataSource(settings);
        }
        return movers;
    }

    /** A busy pool is waited on for Hikari's connection-timeout. One that cannot connect, only for the shard timeout. */
    private Connection await(HikariPool from, int size) throws SQLException {
        if (isClosed()) {
            throw new SQLException("The application is shutting down.");
        }
        for (long left = getConnectionTimeout(); ; left -= timeoutMillis) {
            try {
                return from.getConnection(Math.min(left, timeoutMillis));
            } catch (SQLTransientConnectionException late) {
                boolean busy = late.getCause() == null && from.getTotalConnections() >= size;
                if (!busy || left <= timeoutMillis) {
                    throw late;
                }
            }
        }
    }

    @Override
    public <T extends @Nullable Object> T control(SqlWork<Connection, T> work) throws SQLException {
        try (Connection connection = control.getConnection()) {
            ShardPools.limitWait(connection, timeoutMillis);
            return work.apply(connection);
        }
    }

    @Override
    public boolean mayBeBusy() {
        return false;
    }

    @Override
    public boolean setsIsolation() {
        return getTransactionIsolation() != null;
    }

    @Override
    public boolean abortsOnOutage() {
        return true;
    }

    private HikariConfig sideSettings(String purpose) {
        HikariConfig settings = new HikariConfig();
        copyStateTo(settings);
        settings.setPoolName(getPoolName() + "-" + purpose);
        settings.setMaximumPoolSize(SIDE_POOL_SIZE);
        settings.setMinimumIdle(0);
        settings.setIdleTimeout(SIDE_IDLE_MILLIS);
        settings.setRegisterMbeans(false);
        return settings;
    }

    @Override
    public synchronized void close() {
        super.close();
        if (movers != null) {
            movers.close();
        }
        control.close();
        reserves.values().forEach(HikariDataSource::close);
    }
}
