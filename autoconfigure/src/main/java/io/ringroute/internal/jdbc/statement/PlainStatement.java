package io.ringroute.internal.jdbc.statement;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.routing.RoutingContext;
import io.ringroute.internal.jdbc.routing.ShardConnection;
import io.ringroute.internal.jdbc.routing.StatementOptions;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.parse.UnreadableException;
import io.ringroute.internal.scope.Scope;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** A statement of the application's. It has no shard: each execution is planned from its text, parameters and scope. */
class PlainStatement extends DeferredStatement {

    final PlainStatements shared;
    final Results results = new Results(this);

    /** The object that the application holds. */
    Statement view = this;

    /** Volatile, because another thread may cancel. */
    volatile @Nullable Scatter scatter;

    private @Nullable Scope madeIn;
    private @Nullable List<Request> batch;
    private @Nullable PreparedStatement describer;

    PlainStatement(PlainStatements shared, ShardConnection connection, StatementOptions options) {
        super(connection, options);
        this.shared = shared;
        madeIn = connection.scope();
    }

    Request request(String sql, @Nullable Object keys) throws SQLException {
        return new Request(withoutParameters(sql), null, keys == null ? options : options.returning(keys));
    }

    /** A question mark in a text that is not prepared is PostgreSQL's operator. Doubled, it stays one if the text is prepared. */
    private String withoutParameters(String sql) {
        if (sql.indexOf('?') < 0 || shared.catalog.syntax().engine() != Engine.POSTGRESQL) {
            return sql;
        }
        try {
            Tokens tokens = Tokens.of(sql, shared.catalog.syntax());
            return tokens.withMarksDoubled(new Span(0, sql.length()));
        } catch (UnreadableException sentAsItIs) {
            return sql;
        }
    }

    /** Null unless the statement is prepared. */
    @Nullable
    Request ownRequest() {
        return null;
    }

    /**
     * A statement that has left the scope that it was made in keeps that scope, unless it has run in a scope. It is then
     * one that a cache, such as MyBatis's, hands to one caller after another.
     */
    private Execution execution() {
        Scope scope = connection.scope();
        madeIn = scope != null ? null : madeIn;
        return new Execution(this, scope != null ? scope : madeIn);
    }

    private <R> R run(SqlWork<Execution, R> work) throws SQLException {
        requireOpen();
        endResults();
        physicals.release();
        try (Execution execution = execution()) {
            return work.apply(execution);
        }
    }

    private void endResults() throws SQLException {
        Scatter open = scatter;
        scatter = null;
        try (open) {
            results.clear();
        }
    }

    final ResultSet query(Request request) throws SQLException {
        return (ResultSet) run(execution -> execution.run(request, Way.QUERY));
    }

    final int update(Request request) throws SQLException {
        return narrow(((Number) run(execution -> execution.run(request, Way.UPDATE))).longValue());
    }

    final long largeUpdate(Request request) throws SQLException {
        return ((Number) run(execution -> execution.run(request, Way.LARGE_UPDATE))).longValue();
    }

    final boolean execute(Request request) throws SQLException {
        return (Boolean) run(execution -> execution.run(request, Way.ANY));
    }

    static int narrow(long count) {
        return count > Integer.MAX_VALUE ? SUCCESS_NO_INFO : (int) count;
    }

    @Override
    public ResultSet executeQuery(String sql) throws SQLException {
        return query(request(sql, null));
    }

    @Override
    public int executeUpdate(String sql) throws SQLException {
        return update(request(sql, null));
    }

    @Override
    public int executeUpdate(String sql, int keys) throws SQLException {
        return update(request(sql, keys));
    }

    @Override
    public int executeUpdate(String sql, int[] keys) throws SQLException {
        return update(request(sql, keys));
    }

    @Override
    public int executeUpdate(String sql, String[] keys) throws SQLException {
        return update(request(sql, keys));
    }

    @Override
    public long executeLargeUpdate(String sql) throws SQLException {
        return largeUpdate(request(sql, null));
    }

    @Override
    public long executeLargeUpdate(String sql, int keys) throws SQLException {
        return largeUpdate(request(sql, keys));
    }

    @Override
    public long executeLargeUpdate(String sql, int[] keys) throws SQLException {
        return largeUpdate(request(sql, keys));
    }

    @Override
    public long executeLargeUpdate(String sql, String[] keys) throws SQLException {
        return largeUpdate(request(sql, keys));
    }

    @Override
    public boolean execute(String sql) throws SQLException {
        return execute(request(sql, null));
    }

    @Override
    public boolean execute(String sql, int keys) throws SQLException {
        return execute(request(sql, keys));
    }

    @Override
    public boolean execute(String sql, int[] keys) throws SQLException {
        return execute(request(sql, keys));
    }

    @Override
    public boolean execute(String sql, String[] keys) throws SQLException {
        return execute(request(sql, keys));
    }

    @Override
    public void addBatch(String sql) throws SQLException {
        addToBatch(request(sql, null));
    }

    final void addToBatch(Request request) throws SQLException {
        requireOpen();
        Scope scope = connection.scope();
        batch = batch == null ? new ArrayList<>() : batch;
        batch.add(scope == null ? request : request.in(scope));
    }

    @Override
    public void clearBatch() {
        batch = null;
    }

    @Override
    public int[] executeBatch() throws SQLException {
        return LongStream.of(runBatch(false)).mapToInt(PlainStatement::narrow).toArray();
    }

    @Override
    public long[] executeLargeBatch() throws SQLException {
        return runBatch(true);
    }

    private long[] runBatch(boolean large) throws SQLException {
        List<Request> items = Objects.requireNonNullElse(batch, List.of());
        batch = null;
        return run(execution -> items.isEmpty() ? new long[0] : execution.runBatch(items, large));
    }

    @Override
    public @Nullable ResultSet getResultSet() throws SQLException {
        requireOpen();
        return results.rows();
    }

    @Override
    public int getUpdateCount() throws SQLException {
        requireOpen();
        return results.count();
    }

    @Override
    public long getLargeUpdateCount() throws SQLException {
        requireOpen();
        return results.largeCount();
    }

    @Override
    public boolean getMoreResults() throws SQLException {
        return results.more(null);
    }

    @Override
    public boolean getMoreResults(int current) throws SQLException {
        return results.more(current);
    }

    @Override
    public ResultSet getGeneratedKeys() throws SQLException {
        requireOpen();
        return results.keys();
    }

    @Override
    public void cancel() throws SQLException {
        Scatter running = scatter;
        if (running != null) {
            running.cancel();
        }
        physicals.onEach(Statement::cancel);
    }

    /** A driver's statement that is only asked about its columns and parameters, which are the same on every shard. */
    final PreparedStatement describer(Request request) throws SQLException {
        requireOpen();
        if (describer == null) {
            describer = options.prepare(
                    connection.toDescribe(shared.tablesOf(request.sql()) == RoutingContext.Tables.HOME), request.sql());
        }
        return describer;
    }

    @Override
    public <T> T unwrap(Class<T> type) throws SQLException {
        if (type.isInstance(view)) {
            return type.cast(view);
        }
        requireOpen();
        try (Execution execution = execution()) {
            return execution.expose().unwrap(type);
        }
    }

    @Override
    public boolean isWrapperFor(Class<?> type) throws SQLException {
        Request own = ownRequest();
        Statement known = physicals.latest();
        if (type.isInstance(view)) {
            return true;
        } else if (known != null || own != null) {
            return (known != null ? known : describer(Objects.requireNonNull(own))).isWrapperFor(type);
        }
        return askDriver(driver -> driver.isWrapperFor(type));
    }

    @Override
    public void close() throws SQLException {
        if (closed) {
            return;
        }
        closed = true;
        PreparedStatement described = describer;
        try (ShardConnection shards = connection) {
            try (described) {
                endResults();
            } finally {
                physicals.close();
            }
        }
    }
}
