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

/** A connection's many ways to make a statement, each of which is routed and then guarded. */
abstract class StatementSource extends LazyConnection {

    /** Takes the SQL as a parameter, so that the usual lambda captures nothing and is not allocated. */
    private interface Preparation {
        PreparedStatement on(Connection physical, String sql) throws SQLException;
    }

    /** A share of the route lock for a statement's route, which the caller must close. Null if statements need none. */
    abstract @Nullable RouteLock shareLock();

    /** The physical connection for a statement, whose text is null if it is not known yet. */
    abstract BorrowedConnection route(@Nullable String sql, @Nullable RouteLock routeLock) throws SQLException;

    abstract Statement guard(Statement statement, BorrowedConnection borrowed, @Nullable RouteLock routeLock);

    abstract PreparedStatement guardPrepared(
            PreparedStatement statement, BorrowedConnection borrowed, @Nullable RouteLock routeLock);

    private Statement plain(SqlWork<Connection, Statement> make) throws SQLException {
        try (RouteLock routeLock = shareLock()) {
            BorrowedConnection borrowed = route(null, routeLock);
            return guard(make(borrowed, make), borrowed, routeLock);
        }
    }

    private PreparedStatement prepared(String sql, Preparation preparation) throws SQLException {
        try (RouteLock routeLock = shareLock()) {
            BorrowedConnection borrowed = route(sql, routeLock);
            try {
                return guardPrepared(preparation.on(borrowed.connection, sql), borrowed, routeLock);
            } catch (SQLException failure) {
                throw borrowed.explain(failure);
            }
        }
    }

    private CallableStatement callable(String sql, SqlWork<Connection, CallableStatement> make) throws SQLException {
        try (RouteLock routeLock = shareLock()) {
            BorrowedConnection borrowed = route(sql, routeLock);
            CallableStatement target = make(borrowed, make);
            return asCallable(target, guardPrepared(target, borrowed, routeLock));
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
