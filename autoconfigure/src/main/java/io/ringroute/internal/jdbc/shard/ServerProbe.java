package io.ringroute.internal.jdbc.shard;

import com.zaxxer.hikari.HikariConfigMXBean;
import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.pool.HikariPool;
import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.topology.Threads;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import javax.sql.DataSource;
import org.springframework.boot.jdbc.DataSourceUnwrapper;

/** Tells a frozen server from a busy pool, which look alike from outside, by connecting past the application's pool. */
final class ServerProbe implements AutoCloseable {

    private final DataSource dataSource;
    private final Duration timeout;
    private final ExecutorService connector = Executors.newCachedThreadPool(Threads.named("sql-probe"));

    ServerProbe(DataSource dataSource, Duration timeout) {
        this.dataSource = dataSource;
        this.timeout = timeout;
    }

    /** False if the server answers, even with a refusal, or if the pool is not Hikari and so offers no way past it. */
    boolean findsSilence() {
        HikariDataSource hikari =
                DataSourceUnwrapper.unwrap(dataSource, HikariConfigMXBean.class, HikariDataSource.class);
        if (hikari == null || !(hikari.getHikariPoolMXBean() instanceof HikariPool pool)) {
            return false;
        }
        return CompletableFuture.supplyAsync(() -> failsToReach(pool.getUnwrappedDataSource(), hikari), connector)
                .exceptionally(unknown -> false)
                .completeOnTimeout(true, timeout.toMillis(), TimeUnit.MILLISECONDS)
                .join();
    }

    private static boolean failsToReach(DataSource driver, HikariDataSource login) {
        try (Connection unused = login.getUsername() == null
                ? driver.getConnection()
                : driver.getConnection(login.getUsername(), login.getPassword())) {
            return false;
        } catch (SQLException failure) {
            return SqlFailures.isConnectionLost(failure) && !SqlFailures.isRejection(failure);
        }
    }

    @Override
    public void close() {
        Threads.stop(List.of(connector));
    }
}
