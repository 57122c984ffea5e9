package io.ringroute.internal.jdbc.shard;

import io.ringroute.internal.jdbc.SqlWork;
import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** One shard's physical connections. */
interface ShardPool extends AutoCloseable {

    String shard();

    /** The pool as health checks and metrics see it. */
    DataSource dataSource();

    /**
     * Lends a connection for the application's work.
     *
     * @param held how many connections of any shard the thread has already
     */
    Connection borrow(int held) throws SQLException;

    /** Lends a connection for the long work of a rebalance, from a pool of its own where there can be one. */
    Connection borrowForMover() throws SQLException;

    /** Runs a short statement of our own in auto-commit mode, within the shard timeout, however busy the application is. */
    <T extends @Nullable Object> T control(SqlWork<Connection, T> work) throws SQLException;

    /** Whether the last {@link #control} may have timed out only because the application has every connection. */
    boolean mayBeBusy();

    /** Whether the pool's settings name an isolation level. */
    default boolean setsIsolation() {
        return false;
    }

    /** Whether to cut the connections that are lent when the shard stops answering. */
    boolean abortsOnOutage();

    @Override
    void close();
}
