package io.ringroute.internal.jdbc.routing;

import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.CallableStatement;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** The connection that the application gets. Each way to make a statement routes the statement, and wraps it in a guard. */
final class GuardedConnection extends RoutedConnection {

    /** Takes the SQL as a parameter, so that the usual lambda captures nothing and is not allocated. */
    private interface Preparation {
        PreparedStatement on(Connection physical, String sql) throws SQLException;
    }

    GuardedConnection(SqlRouter router, @Nullable String fixedShard) {
        super(router, fixedShard);
    }

    private Statement plain(SqlWork<Connection, Statement> make) throws SQLException {
        try (RouteLock routeLock = shareLock()) {
            BorrowedConnection borrowed = route(null, routeLock);
            return new GuardedStatement<>(make(borrowed, make), this, borrowed, routeLock);
        }
    }

    private PreparedStatement prepared(String sql, Preparation preparation) throws SQLException {
        try (RouteLock routeLock = shareLock()) {
            BorrowedConnection borrowed = route(sql, routeLock);
            try {
                return new GuardedPreparedStatement(
                        preparation.on(borrowed.connection, sql), sql, this, borrowed, routeLock);
            } catch (SQLException failure) {
                throw borrowed.explain(failure);
            }
        }
    }

    private CallableStatement callable(String sql, SqlWork<Connection, CallableStatement> make) throws SQLException {
        try (RouteLock routeLock = shareLock()) {
            BorrowedConnection borrowed = route(sql, routeLock);
            CallableStatement target = make(borrowed, make);
            return asCallable(target, new GuardedPreparedStatement(target, sql, this, borrowed, routeLock));
        }
    }

    private CallableStatement asCallable(CallableStatement target, PreparedStatement guarded) {
        InvocationHandler handler = (proxy, method, arguments) -> {
            try {
                return method.getName().equals("equals")
                        ? proxy == arguments[0]
                        : method.invoke(
                                method.getDeclaringClass() == CallableStatement.class ? target : guarded, arguments);
            } catch (InvocationTargetException failure) {
                throw failure.getTargetException();
            }
        };
        return (CallableStatement)
                Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {CallableStatement.class}, handler);
    }

    private static <S> S make(BorrowedConnection borrowed, SqlWork<Connection, S> make) throws SQLException {
        try {
            return make.apply(borrowed.connection);
        } catch (SQLException failure) {
            throw borrowed.explain(failure);
        }
    }

    @Override
    public Statement createStatement() throws SQLException {
        return plain(physical -> physical.createStatement());
    }

    @Override
    public Statement createStatement(int type, int concurrency) throws SQLException {
        return plain(physical -> physical.createStatement(type, concurrency));
    }

    @Override
    public Statement createStatement(int type, int concurrency, int holdability) throws SQLException {
        return plain(physical -> physical.createStatement(type, concurrency, holdability));
    }

    @Override
    public PreparedStatement prepareStatement(String sql) throws SQLException {
        return prepared(sql, Connection::prepareStatement);
    }

    @Override
    public PreparedStatement prepareStatement(String sql, int type, int concurrency) throws SQLException {
        return prepared(sql, (physical, text) -> physical.prepareStatement(text, type, concurrency));
    }

    @Override
    public PreparedStatement prepareStatement(String sql, int type, int concurrency, int holdability)
            throws SQLException {
        return prepared(sql, (physical, text) -> physical.prepareStatement(text, type, concurrency, holdability));
    }

    @Override
    public PreparedStatement prepareStatement(String sql, int generatedKeys) throws SQLException {
        return prepared(sql, (physical, text) -> physical.prepareStatement(text, generatedKeys));
    }

    @Override
    public PreparedStatement prepareStatement(String sql, int[] columns) throws SQLException {
        return prepared(sql, (physical, text) -> physical.prepareStatement(text, columns));
    }

    @Override
    public PreparedStatement prepareStatement(String sql, String[] columns) throws SQLException {
        return prepared(sql, (physical, text) -> physical.prepareStatement(text, columns));
    }

    @Override
    public CallableStatement prepareCall(String sql) throws SQLException {
        return callable(sql, physical -> physical.prepareCall(sql));
    }

    @Override
    public CallableStatement prepareCall(String sql, int type, int concurrency) throws SQLException {
        return callable(sql, physical -> physical.prepareCall(sql, type, concurrency));
    }

    @Override
    public CallableStatement prepareCall(String sql, int type, int concurrency, int holdability) throws SQLException {
        return callable(sql, physical -> physical.prepareCall(sql, type, concurrency, holdability));
    }
}
