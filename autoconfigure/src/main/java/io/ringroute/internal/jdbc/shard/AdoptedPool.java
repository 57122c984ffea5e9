package io.ringroute.internal.jdbc.shard;

import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.topology.Threads;
import io.ringroute.internal.topology.WantedTopology;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;

/** The application's own data source, as the one shard. Its size, its waits and its closing stay its owner's business. */
final class AdoptedPool implements ShardPool {

    private final DataSource dataSource;
    private final long timeoutMillis;
    private final ExecutorService borrower = Executors.newSingleThreadExecutor(Threads.named("sql-check"));
    private final @Nullable ServerProbe probe;
    private volatile boolean waitedInVain;
    private volatile boolean silent;

    AdoptedPool(DataSource dataSource, Duration timeout) {
        this.dataSource = dataSource;
        timeoutMillis = timeout.toMillis();
        probe = ClassUtils.isPresent(
                        "com.zaxxer.hikari.HikariDataSource", getClass().getClassLoader())
                ? new ServerProbe(dataSource, timeout)
                : null;
    }

    @Override
    public String shard() {
        return WantedTopology.DEFAULT_SHARD;
    }

    @Override
    public DataSource dataSource() {
        return dataSource;
    }

    @Override
    public Connection borrow(int held) throws SQLException {
        return dataSource.getConnection();
    }

    /** With one shard nothing is moved, so this is only for counting keys. */
    @Override
    public Connection borrowForMover() throws SQLException {
        return dataSource.getConnection();
    }

    @Override
    public <T extends @Nullable Object> T control(SqlWork<Connection, T> work) throws SQLException {
        try {
            T result = onBorrowed(work);
            silent = false;
            return result;
        } catch (SQLException failure) {
            silent = probe != null && SqlFailures.isConnectionLost(failure) && probe.findsSilence();
            throw failure;
        }
    }

    private <T extends @Nullable Object> T onBorrowed(SqlWork<Connection, T> work) throws SQLException {
        try (Connection connection = borrowInTime()) {
            boolean autoCommit = connection.getAutoCommit();
            int usualWait = ShardPools.limitWait(connection, timeoutMillis);
            connection.setAutoCommit(true);
            try {
                return work.apply(connection);
            } finally {
                if (!connection.isClosed()) {
                    connection.setAutoCommit(autoCommit);
                    ShardPools.limitWait(connection, usualWait);
                }
            }
        }
    }

    /** A data source has no way to limit one wait, so another thread does the waiting. */
    private Connection borrowInTime() throws SQLException {
        CompletableFuture<Connection> answer = new CompletableFuture<>();
        borrower.execute(() -> {
            try {
                if (!answer.isDone()) {
                    Connection connection = dataSource.getConnection();
                    if (!answer.complete(connection)) {
                        connection.close();
                    }
                }
            } catch (SQLException | RuntimeException failure) {
                answer.completeExceptionally(failure);
            }
        });
        try {
            waitedInVain = false;
            return answer.orTimeout(timeoutMillis, TimeUnit.MILLISECONDS).join();
        } catch (CompletionException failure) {
            Throwable cause = Objects.requireNonNull(failure.getCause());
            // Pools report a wait that ran out with no SQL state, and a refused connection with the driver's.
            waitedInVain = !(cause instanceof SQLException refusal) || refusal.getSQLState() == null;
            throw cause instanceof TimeoutException
                    ? new SQLTimeoutException("it gave no connection within " + timeoutMillis + " ms.", "08001")
                    : new SQLException(cause.getMessage(), "08001", cause);
        }
    }

    @Override
    public boolean mayBeBusy() {
        return waitedInVain && !silent;
    }

    @Override
    public boolean abortsOnOutage() {
        return silent;
    }

    @Override
    public void close() {
        Threads.stop(List.of(borrower));
        if (probe != null) {
            probe.close();
        }
    }
}
