package io.ringroute.internal.jdbc.routing;

import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import io.ringroute.internal.scope.Scope;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What a {@link WriteWatcher} can do in the transaction of the write that it watches. */
public final class WatchedConnection {

    private final RoutedConnection routed;
    private final BorrowedConnection borrowed;
    private final @Nullable Scope scope;
    private final RouteLock lock;

    WatchedConnection(RoutedConnection routed, BorrowedConnection borrowed, @Nullable Scope scope, RouteLock lock) {
        this.routed = routed;
        this.borrowed = borrowed;
        this.scope = scope;
        this.lock = lock;
    }

    /** The shard of the write. */
    public String shard() {
        return borrowed.shard;
    }

    /** For savepoints, which apply on each of the transaction's databases. */
    public Connection logical() {
        return routed;
    }

    /** Runs a statement on the shard of the write. */
    public <R> R here(String sql, SqlWork<PreparedStatement, R> work) throws SQLException {
        return run(borrowed, sql, work);
    }

    public <R> R atHome(String sql, SqlWork<PreparedStatement, R> work) throws SQLException {
        BorrowedConnection home = routed.borrow(routed.router.router.topology().home(), routed.router.thread());
        lock.check();
        return run(home, sql, work);
    }

    private <R> R run(BorrowedConnection on, String sql, SqlWork<PreparedStatement, R> work) throws SQLException {
        try (PreparedStatement statement = on.connection.prepareStatement(sql)) {
            return routed.executeUnwatched(on, sql, scope, statement, work, false);
        } catch (SQLException failure) {
            throw on.explain(failure);
        }
    }

    /** Keeps the transaction from committing, because the write could not be undone. */
    public void doom(SQLException reason) {
        Objects.requireNonNull(routed.transaction).participants.doom(reason);
    }
}
