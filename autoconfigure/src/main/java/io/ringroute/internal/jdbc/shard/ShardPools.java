package io.ringroute.internal.jdbc.shard;

import com.zaxxer.hikari.HikariConfig;
import io.ringroute.internal.cutover.InFlight;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.topology.PerShard;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.ShardRegistry;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import javax.sql.DataSource;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Every shard's pool. Each connection that the application uses is lent and taken back here. */
public final class ShardPools implements AutoCloseable {

    /**
     * What a connection is like before anyone changes it, so that asking needs no shard.
     *
     * @param needsSnapshot whether someone chose a level above READ_COMMITTED. MariaDB's and MySQL's own default does not count.
     */
    public record Defaults(boolean autoCommit, boolean readOnly, int isolation, boolean needsSnapshot) {}

    private static final Log LOG = LogFactory.getLog(ShardPools.class);

    private final ShardRegistry registry;
    private final PerShard<ShardPool> pools;
    private final InFlight<BorrowedConnection> lent = new InFlight<>();

    /** The server processes of lost connections, which may still be at work. */
    final Set<PostgresMembershipTable.Backend> abandoned = ConcurrentHashMap.newKeySet();

    final @Nullable MariaDbSockets mariaDbSockets = MariaDbSockets.ifPresent();

    private ShardPools(ShardRegistry registry, Function<String, ShardPool> open) {
        this.registry = registry;
        pools = registry.attach(open, ShardPool::close);
    }

    public static ShardPools listed(ShardRegistry registry, Function<String, HikariConfig> settings, Duration timeout) {
        return new ShardPools(registry, shard -> {
            HikariConfig config = settings.apply(shard);
            try {
                return new ListedPool(shard, config, timeout);
            } catch (RuntimeException failure) {
                throw new SetupException(
                        "The pool of shard '" + shard + "' cannot be made: " + Secrets.describe(failure),
                        "Correct ringroute.shards." + shard + ".jdbc or spring.datasource.hikari.",
                        SqlFailures.withoutSecrets(failure));
            }
        });
    }

    public static ShardPools adopting(ShardRegistry registry, DataSource dataSource, Duration timeout) {
        return new ShardPools(registry, shard -> new AdoptedPool(dataSource, timeout));
    }

    public ShardRegistry registry() {
        return registry;
    }

    public Set<String> shards() {
        return registry.names();
    }

    public DataSource dataSource(String shard) {
        return pool(shard).dataSource();
    }

    ShardPool pool(String shard) {
        return pools.get(shard);
    }

    public BorrowedConnection lend(String shard, AtomicInteger held) {
        return lend(shard, held, false);
    }

    BorrowedConnection lend(String shard, AtomicInteger held, boolean mover) {
        try {
            ShardPool pool = pool(shard);
            BorrowedConnection borrowed =
                    new BorrowedConnection(this, shard, mover ? pool.borrowForMover() : pool.borrow(held.get()), held);
            held.incrementAndGet();
            borrowed.place = lent.add(borrowed);
            return borrowed;
        } catch (SQLException failure) {
            throw SqlFailures.unavailable(shard, failure);
        }
    }

    public void takeBack(BorrowedConnection borrowed) throws SQLException {
        lent.remove(borrowed, borrowed.place);
        borrowed.held.decrementAndGet();
        try {
            borrowed.connection.close();
        } catch (SQLException failure) {
            borrowed.rethrowUnlessLost(failure);
        }
    }

    void takeBackQuietly(BorrowedConnection borrowed) {
        try {
            takeBack(borrowed);
        } catch (SQLException failure) {
            LOG.debug(
                    "A connection of shard '" + borrowed.shard + "' could not be closed: " + Secrets.describe(failure));
        }
    }

    /** Frees the threads that wait for an answer from a shard that gives none. */
    void abortLent(String shard) {
        if (pool(shard).abortsOnOutage()) {
            lent.list().stream()
                    .filter(borrowed -> borrowed.shard.equals(shard))
                    .forEach(BorrowedConnection::abort);
        }
    }

    public Defaults sample(String shard, AtomicInteger held) throws SQLException {
        BorrowedConnection borrowed = lend(shard, held);
        try {
            Connection sample = borrowed.connection;
            int isolation = sample.getTransactionIsolation();
            boolean usual = isolation <= Connection.TRANSACTION_READ_COMMITTED
                    || (isolation == Connection.TRANSACTION_REPEATABLE_READ
                            && Set.of(Engine.MARIADB, Engine.MYSQL).contains(Engine.of(sample))
                            && !pool(shard).setsIsolation());
            return new Defaults(sample.getAutoCommit(), sample.isReadOnly(), isolation, !usual);
        } finally {
            takeBack(borrowed);
        }
    }

    /** Limits each wait for the server, and returns the limit that the connection had. */
    static int limitWait(Connection connection, long millis) throws SQLException {
        try {
            int before = connection.getNetworkTimeout();
            connection.setNetworkTimeout(Runnable::run, (int) Math.min(millis, Integer.MAX_VALUE));
            return before;
        } catch (SQLFeatureNotSupportedException embedded) {
            LOG.trace("The driver has no network timeout.", embedded);
            return 0;
        }
    }

    @Override
    public void close() {
        pools.close();
    }
}
