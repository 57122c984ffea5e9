package io.ringroute.internal.jdbc.routing;

import io.ringroute.DataMovedException;
import io.ringroute.RoutingException;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Admission;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.scope.Scope;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Checks at each execution that the statement is still on the right shard, reports it, and names the shard in an outage. */
class GuardedStatement<S extends Statement> extends ForwardingStatement<S> {

    static final Call QUERY = new Call(Store.JDBC, null, "query", false, null);
    static final Call UPDATE = new Call(Store.JDBC, null, "update", true, null);
    static final Call EXECUTE = new Call(Store.JDBC, null, "execute", true, null);

    private final RoutedConnection connection;
    private final BorrowedConnection borrowed;
    private final @Nullable Route route;
    private final Access access;
    private final @Nullable Scope madeIn;

    /** The text that the statement was prepared with, if any. */
    @Nullable
    String text;

    /**
     * A share of the route lock. A repository's or Hibernate's statement keeps the share until it is closed, because its
     * rows may be streamed. Plain SQL keeps the share until it has run once, and locks its route again for each later run.
     */
    private @Nullable RouteLock routeLock;

    private @Nullable GuardedStatement<?> earlierHolder;

    /** The object mapper that has this statement open. */
    private @Nullable Author author;

    GuardedStatement(S target, RoutedConnection connection, BorrowedConnection borrowed, @Nullable RouteLock routedIn) {
        super(target);
        this.connection = connection;
        this.borrowed = borrowed;
        route = connection.route;
        access = connection.access;
        madeIn = connection.router.scopes.current();
        author = routedIn == null ? null : connection.router.thread().author;
        if (author != null) {
            author.openStatements++;
        }
        if (routedIn != null && routedIn.share()) {
            routeLock = routedIn;
            earlierHolder = connection.holders;
            connection.holders = this;
            if (route != null) {
                routedIn.markIdle();
            }
        }
    }

    /** Takes over the statement's share of the route lock, which the caller must close. */
    private @Nullable RouteLock takeLock() {
        RouteLock taken = routeLock;
        if (taken == null) {
            return null;
        }
        routeLock = null;
        if (equals(connection.holders)) {
            connection.holders = earlierHolder;
        }
        for (GuardedStatement<?> later = connection.holders; later != null; later = later.earlierHolder) {
            if (equals(later.earlierHolder)) {
                later.earlierHolder = earlierHolder;
            }
        }
        if (route != null) {
            taken.markActive();
        }
        return taken;
    }

    final void releaseLock() {
        RouteLock taken = takeLock();
        if (taken != null) {
            taken.close();
        }
    }

    @Override
    public void close() throws SQLException {
        if (author != null) {
            author.openStatements--;
            author = null;
        }
        try {
            target.close();
        } finally {
            releaseLock();
        }
    }

    final <R> R run(Call call, SqlWork<S, R> execution) throws SQLException {
        return run(call, text, execution);
    }

    private <R> R run(Call call, @Nullable String sql, SqlWork<S, R> execution) throws SQLException {
        Scope scope = connection.router.scopes.current();
        if (route == null) {
            if (routeLock != null) {
                routeLock.check();
            }
            return run(call, sql, null, scope, execution);
        }
        RouteLock first = takeLock();
        try (RouteLock lock = first != null ? first : Objects.requireNonNull(connection.shareLock())) {
            Route now = route;
            if (!Objects.equals(scope, madeIn) || (first == null && route.targeting() != Route.Targeting.HOME)) {
                now = reroute(lock, scope);
            }
            // A statement may outlive a commit, and then begins the next transaction.
            connection.bind(borrowed.shard, access, lock, Subject.UNKNOWN);
            lock.check();
            return run(call, sql, now, scope, execution);
        }
    }

    private <R> R run(
            Call call, @Nullable String sql, @Nullable Route now, @Nullable Scope scope, SqlWork<S, R> execution)
            throws SQLException {
        SqlRouter router = connection.router;
        Admission admission = router.admission;

        if (now != null) {
            admission.admit(call, now, scope);
        }
        long start = now == null ? 0 : System.nanoTime();
        boolean failed = true;
        try {
            R result = connection.execute(borrowed, sql, scope, target, execution);
            failed = false;
            return result;
        } catch (SQLException failure) {
            throw borrowed.explain(failure);
        } finally {
            if (now != null) {
                admission.executed(call, now, borrowed.shard, start, failed);
            }
        }
    }

    private Route reroute(RouteLock lock, @Nullable Scope scope) {
        SqlRouter router = connection.router;
        Route now = router.statements.lock(lock, router.plainTarget(scope, true), scope, borrowed.shard);
        if (!now.shard().equals(borrowed.shard)) {
            if (Objects.equals(scope, madeIn)) {
                throw new DataMovedException(
                        "A rebalance has moved this statement's key since the statement was made.");
            }
            router.transactions().bind(now.shard(), null);
            throw new RoutingException("This statement was made for shard '" + borrowed.shard
                    + "', but its scope now needs '" + now.shard() + "'. Make a statement in each scope.");
        }
        return now;
    }

    @Override
    public Connection getConnection() {
        return connection;
    }

    @Override
    public ResultSet executeQuery(String sql) throws SQLException {
        return run(QUERY, sql, statement -> statement.executeQuery(sql));
    }

    @Override
    public int executeUpdate(String sql) throws SQLException {
        return run(UPDATE, sql, statement -> statement.executeUpdate(sql));
    }

    @Override
    public int executeUpdate(String sql, int generatedKeys) throws SQLException {
        return run(UPDATE, sql, statement -> statement.executeUpdate(sql, generatedKeys));
    }

    @Override
    public int executeUpdate(String sql, int[] columns) throws SQLException {
        return run(UPDATE, sql, statement -> statement.executeUpdate(sql, columns));
    }

    @Override
    public int executeUpdate(String sql, String[] columns) throws SQLException {
        return run(UPDATE, sql, statement -> statement.executeUpdate(sql, columns));
    }

    @Override
    public long executeLargeUpdate(String sql) throws SQLException {
        return run(UPDATE, sql, statement -> statement.executeLargeUpdate(sql));
    }

    @Override
    public long executeLargeUpdate(String sql, int generatedKeys) throws SQLException {
        return run(UPDATE, sql, statement -> statement.executeLargeUpdate(sql, generatedKeys));
    }

    @Override
    public long executeLargeUpdate(String sql, int[] columns) throws SQLException {
        return run(UPDATE, sql, statement -> statement.executeLargeUpdate(sql, columns));
    }

    @Override
    public long executeLargeUpdate(String sql, String[] columns) throws SQLException {
        return run(UPDATE, sql, statement -> statement.executeLargeUpdate(sql, columns));
    }

    @Override
    public boolean execute(String sql) throws SQLException {
        return run(EXECUTE, sql, statement -> statement.execute(sql));
    }

    @Override
    public boolean execute(String sql, int generatedKeys) throws SQLException {
        return run(EXECUTE, sql, statement -> statement.execute(sql, generatedKeys));
    }

    @Override
    public boolean execute(String sql, int[] columns) throws SQLException {
        return run(EXECUTE, sql, statement -> statement.execute(sql, columns));
    }

    @Override
    public boolean execute(String sql, String[] columns) throws SQLException {
        return run(EXECUTE, sql, statement -> statement.execute(sql, columns));
    }

    @Override
    public int[] executeBatch() throws SQLException {
        return run(UPDATE, Statement::executeBatch);
    }

    @Override
    public long[] executeLargeBatch() throws SQLException {
        return run(UPDATE, Statement::executeLargeBatch);
    }
}
