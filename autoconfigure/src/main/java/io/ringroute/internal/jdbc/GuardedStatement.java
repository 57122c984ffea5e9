package io.ringroute.internal.jdbc;

import io.ringroute.RoutingException;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.Dispatcher;
import io.ringroute.internal.routing.Route;
import io.ringroute.internal.routing.Scope;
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
    private final Lease lease;
    private final @Nullable Route route;
    private final @Nullable Scope madeIn;

    GuardedStatement(S target, RoutedConnection connection, Lease lease) {
        super(target);
        this.connection = connection;
        this.lease = lease;
        route = connection.route;
        madeIn = connection.router.routing.scopes().current();
    }

    final <R> R run(Call call, SqlWork<S, R> execution) throws SQLException {
        SqlRouter router = connection.router;
        Scope scope = router.routing.scopes().current();
        Dispatcher dispatcher = router.routing.dispatcher();
        Route now = route == null || Objects.equals(scope, madeIn) ? route : reroute(scope);
        if (now != null) {
            if (!connection.isFixed()) {
                // A statement may outlive a commit, and then begins the next transaction.
                connection.bind(lease.shard);
            }
            dispatcher.admit(call, now, scope);
        }
        long start = now == null ? 0 : System.nanoTime();
        boolean failed = true;
        try {
            if (router.tenantSetting != null) {
                router.tenantSetting.apply(lease, router.policyScope(scope));
            }
            R result = execution.apply(target);
            failed = false;
            return result;
        } catch (SQLException failure) {
            throw lease.explain(failure);
        } finally {
            if (now != null) {
                dispatcher.executed(call, now, lease.shard, start, failed);
            }
        }
    }

    private Route reroute(@Nullable Scope scope) {
        Route now = connection.router.routePlain(scope, lease.shard);
        if (!now.shard().equals(lease.shard)) {
            connection.router.bind(now.shard());
            throw new RoutingException("This statement was made for shard '" + lease.shard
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
        return run(QUERY, statement -> statement.executeQuery(sql));
    }

    @Override
    public int executeUpdate(String sql) throws SQLException {
        return run(UPDATE, statement -> statement.executeUpdate(sql));
    }

    @Override
    public int executeUpdate(String sql, int generatedKeys) throws SQLException {
        return run(UPDATE, statement -> statement.executeUpdate(sql, generatedKeys));
    }

    @Override
    public int executeUpdate(String sql, int[] columns) throws SQLException {
        return run(UPDATE, statement -> statement.executeUpdate(sql, columns));
    }

    @Override
    public int executeUpdate(String sql, String[] columns) throws SQLException {
        return run(UPDATE, statement -> statement.executeUpdate(sql, columns));
    }

    @Override
    public long executeLargeUpdate(String sql) throws SQLException {
        return run(UPDATE, statement -> statement.executeLargeUpdate(sql));
    }

    @Override
    public long executeLargeUpdate(String sql, int generatedKeys) throws SQLException {
        return run(UPDATE, statement -> statement.executeLargeUpdate(sql, generatedKeys));
    }

    @Override
    public long executeLargeUpdate(String sql, int[] columns) throws SQLException {
        return run(UPDATE, statement -> statement.executeLargeUpdate(sql, columns));
    }

    @Override
    public long executeLargeUpdate(String sql, String[] columns) throws SQLException {
        return run(UPDATE, statement -> statement.executeLargeUpdate(sql, columns));
    }

    @Override
    public boolean execute(String sql) throws SQLException {
        return run(EXECUTE, statement -> statement.execute(sql));
    }

    @Override
    public boolean execute(String sql, int generatedKeys) throws SQLException {
        return run(EXECUTE, statement -> statement.execute(sql, generatedKeys));
    }

    @Override
    public boolean execute(String sql, int[] columns) throws SQLException {
        return run(EXECUTE, statement -> statement.execute(sql, columns));
    }

    @Override
    public boolean execute(String sql, String[] columns) throws SQLException {
        return run(EXECUTE, statement -> statement.execute(sql, columns));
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
