package io.ringroute.internal.mybatis;

import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.LongSupplier;
import org.apache.ibatis.cache.CacheKey;
import org.apache.ibatis.cursor.Cursor;
import org.apache.ibatis.executor.BatchExecutor;
import org.apache.ibatis.executor.BatchResult;
import org.apache.ibatis.executor.Executor;
import org.apache.ibatis.mapping.BoundSql;
import org.apache.ibatis.mapping.MappedStatement;
import org.apache.ibatis.reflection.MetaObject;
import org.apache.ibatis.session.ResultHandler;
import org.apache.ibatis.session.RowBounds;
import org.apache.ibatis.transaction.Transaction;
import org.jspecify.annotations.Nullable;

/**
 * Makes the scope part of every cache key, for the session's cache and the second-level one. Work that MyBatis puts off
 * runs in the scope that asked for it: a lazy load, a cursor's rows, and a batch.
 */
@SuppressWarnings("rawtypes") // MyBatis declares ResultHandler raw.
final class ScopedExecutor implements Executor {

    private final Executor delegate;
    private final boolean batches;
    private final Scopes scopes;
    private final LongSupplier topologyVersion;

    /** Whether the batch executor may hold updates that are not sent yet. They all belong to {@link #batchScope}. */
    private boolean batchOpen;

    private @Nullable Scope batchScope;

    /** The results of batches that a change of scope sent early, kept for the application's own flush. */
    private final List<BatchResult> sent = new ArrayList<>();

    private ScopedExecutor(Executor delegate, boolean batches, Scopes scopes, LongSupplier topologyVersion) {
        this.delegate = delegate;
        this.batches = batches;
        this.scopes = scopes;
        this.topologyVersion = topologyVersion;
    }

    /** @param base the innermost executor, whose nested selects bypass plugins and go to its wrapper */
    static Executor around(Executor executor, Executor base, Scopes scopes, LongSupplier topologyVersion) {
        Executor scoped = new ScopedExecutor(executor, base instanceof BatchExecutor, scopes, topologyVersion);
        base.setExecutorWrapper(scoped);
        return scoped;
    }

    @Override
    public CacheKey createCacheKey(MappedStatement statement, Object parameter, RowBounds rows, BoundSql sql) {
        return scoped(delegate.createCacheKey(statement, parameter, rows, sql));
    }

    /** A plugin may make a key of its own, and a lazy load that was deserialized has none. */
    private ScopedCacheKey scoped(@Nullable CacheKey key) {
        return key instanceof ScopedCacheKey ours ? ours : new ScopedCacheKey(scopes.current(), topologyVersion, key);
    }

    @Override
    public <E> List<E> query(MappedStatement statement, Object parameter, RowBounds rows, ResultHandler handler)
            throws SQLException {
        BoundSql sql = statement.getBoundSql(parameter);
        return query(statement, parameter, rows, handler, createCacheKey(statement, parameter, rows, sql), sql);
    }

    @Override
    public <E> List<E> query(
            MappedStatement statement,
            Object parameter,
            RowBounds rows,
            ResultHandler handler,
            CacheKey given,
            BoundSql sql)
            throws SQLException {
        ScopedCacheKey key = scoped(given);
        sendBatchBeforeQuery();
        return within(key.scope, () -> delegate.query(statement, parameter, rows, handler, key, sql));
    }

    @Override
    public <E> Cursor<E> queryCursor(MappedStatement statement, Object parameter, RowBounds rows) throws SQLException {
        sendBatchBeforeQuery();
        return new ScopedCursor<>(delegate.queryCursor(statement, parameter, rows), scopes, scopes.current());
    }

    @Override
    public int update(MappedStatement statement, Object parameter) throws SQLException {
        if (batches) {
            if (!Objects.equals(batchScope, scopes.current())) {
                sendBatch();
            }
            batchScope = scopes.current();
            batchOpen = true;
        }
        return delegate.update(statement, parameter);
    }

    @Override
    public List<BatchResult> flushStatements() throws SQLException {
        if (!batches) {
            return delegate.flushStatements();
        }
        try {
            sendBatch();
            return new ArrayList<>(sent);
        } finally {
            sent.clear();
        }
    }

    private void sendBatch() throws SQLException {
        if (batchOpen) {
            batchOpen = false;
            sent.addAll(within(batchScope, delegate::flushStatements));
        }
    }

    /** MyBatis too sends the batch before a query, and drops its results. */
    private void sendBatchBeforeQuery() throws SQLException {
        if (batches) {
            flushStatements();
        }
    }

    @Override
    public void commit(boolean required) throws SQLException {
        flushStatements();
        delegate.commit(required);
    }

    @Override
    public void rollback(boolean required) throws SQLException {
        batchOpen = false;
        sent.clear();
        delegate.rollback(required);
    }

    private interface Work<T> {
        T run() throws SQLException;
    }

    private <T> T within(@Nullable Scope scope, Work<T> work) throws SQLException {
        if (Objects.equals(scope, scopes.current())) {
            return work.run();
        }
        Scope previous = scopes.swap(scope);
        try {
            return work.run();
        } finally {
            scopes.swap(previous);
        }
    }

    @Override
    public boolean isCached(MappedStatement statement, CacheKey key) {
        return delegate.isCached(statement, scoped(key));
    }

    @Override
    public void deferLoad(MappedStatement statement, MetaObject result, String property, CacheKey key, Class<?> type) {
        delegate.deferLoad(statement, result, property, scoped(key), type);
    }

    @Override
    public void clearLocalCache() {
        delegate.clearLocalCache();
    }

    @Override
    public Transaction getTransaction() {
        return delegate.getTransaction();
    }

    @Override
    public void close(boolean forceRollback) {
        delegate.close(forceRollback);
    }

    @Override
    public boolean isClosed() {
        return delegate.isClosed();
    }

    @Override
    public void setExecutorWrapper(Executor wrapper) {
        delegate.setExecutorWrapper(wrapper);
    }
}
