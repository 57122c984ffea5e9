package io.ringroute.internal.jdbc.routing;

import io.ringroute.RoutingException;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.jdbc.routing.ThreadState.Mode;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import io.ringroute.internal.jdbc.shard.ShardPools;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.scope.Scope;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * A connection that routes each statement. In auto-commit mode it may serve several shards, and keeps a physical
 * connection for each until it is closed. A transaction stays on the shard of its first statement.
 */
final class RoutedConnection extends StatementSource {

    /** One that was set before the transaction had a shard, so that it marks the very start. */
    private record EarlySavepoint(String getSavepointName, int getSavepointId) implements Savepoint {}

    /** Spring Session saves as the response is sent, and a request may launch a job: both inside a tenant's scope. */
    private static final Pattern LIBRARY_TABLE = Pattern.compile(
            "\\b(?:from|into|update)\\s+(?:\\w+\\.)?(?:spring_session(?:_attributes)?|batch_job_instance|batch_(?:job|step)_execution(?:_context|_params)?)\\b",
            Pattern.CASE_INSENSITIVE);

    final SqlRouter router;
    private final @Nullable String fixedShard;
    private @Nullable LocalTransaction transaction;

    private @Nullable RouteLock driverLock;

    /** How many transactions have ended. It is an early savepoint's id, by which an outdated one is known. */
    private int ended;

    /** The latest statement that has a share of a hold, which links to the earlier ones. */
    @Nullable
    GuardedStatement<?> holders;

    /** The route of the statement being made, or null if an adapter reports it. */
    @Nullable
    Route route;

    RoutedConnection(SqlRouter router, @Nullable String fixedShard) {
        this.router = router;
        this.fixedShard = fixedShard;
    }

    @Nullable
    String transactionShard() {
        return transaction == null ? null : transaction.shard;
    }

    @Override
    @Nullable
    RouteLock shareLock() {
        if (fixedShard != null) {
            return null;
        }
        ThreadState thread = router.thread();
        RouteLock routeLock = transactionHold();
        return routeLock != null && thread.depth == 0 && routeLock.share()
                ? routeLock
                : router.routeLocks.share(thread);
    }

    @Override
    BorrowedConnection route(@Nullable String sql, @Nullable RouteLock routeLock) throws SQLException {
        ThreadState thread = router.thread();
        if (routeLock == null) {
            return loan(Objects.requireNonNull(fixedShard), thread);
        }
        String shard = decide(thread, sql, routeLock);
        Subject subject = Subject.statement(sql);
        router.bind(thread, shard, subject);
        bind(shard, routeLock, subject);
        BorrowedConnection borrowed = loan(shard, thread);
        routeLock.check();
        return borrowed;
    }

    @SuppressWarnings("ReferenceEquality") // Any scope opened since is another object.
    private String decide(ThreadState thread, @Nullable String sql, RouteLock routeLock) {
        Scope scope = router.routing.scopes().current();
        boolean homeOnly = sql != null && sql.equals(thread.homeSql);
        boolean partitioned = sql != null && sql.equals(thread.partitionedSql);
        thread.homeSql = null;
        thread.partitionedSql = null;
        route = null;
        if (thread.mode == Mode.PINNED && scope != thread.scope && scope != null && scope.key() != null) {
            router.routeLocks.lockKey(routeLock, scope.key());
        }
        String pinned = router.pinnedShard(thread, scope);
        if (pinned != null) {
            return pinned;
        }
        String bound = boundShard(thread);
        if (bound != null && thread.mode == Mode.FOLLOWING && Objects.equals(scope, thread.scope)) {
            return bound;
        }
        if (router.sendsUnkeyedHome() && !partitioned) {
            // It may be a library's, so it goes home even from a transaction on another shard, which then refuses it.
            bound = null;
            homeOnly |= sql != null && LIBRARY_TABLE.matcher(sql).find();
        }
        route = homeOnly ? router.routing.router().routeUnkeyed(scope) : router.lockPlain(routeLock, scope, bound);
        return route.shard();
    }

    private @Nullable String boundShard(ThreadState thread) {
        if (thread.binding != null) {
            return thread.binding.shard;
        }
        // Listeners that run after the commit still use the transaction's connection, to load lazily for instance.
        boolean justEnded = transaction == null
                && borrowings != null
                && borrowings.next == null
                && TransactionSynchronizationManager.isActualTransactionActive()
                && !TransactionSynchronizationManager.isSynchronizationActive();
        return justEnded && borrowings != null ? borrowings.shard : transactionShard();
    }

    void bind(String shard, RouteLock routeLock, Subject subject) throws SQLException {
        if (transaction != null) {
            transaction.require(shard, subject);
        } else if (!getAutoCommit() && !isSharedByCalls()) {
            transaction = new LocalTransaction(shard, subject);
        }
        if (transaction != null
                && transaction.keep(routeLock)
                && getTransactionIsolation() > TRANSACTION_READ_COMMITTED) {
            routeLock.asSnapshot(router.routing.router().topology());
        }
    }

    /** Outside a transaction Spring keeps one connection for many calls, even if the pool turns auto-commit off. */
    private boolean isSharedByCalls() throws SQLException {
        return TransactionSynchronizationManager.isSynchronizationActive()
                && !SqlTransactions.isActive()
                && !defaults().autoCommit();
    }

    private @Nullable RouteLock transactionHold() {
        return transaction == null ? null : transaction.firstLock();
    }

    private BorrowedConnection loan(String shard, ThreadState thread) throws SQLException {
        requireOpen();
        for (BorrowedConnection borrowed = borrowings; borrowed != null; borrowed = borrowed.next) {
            if (borrowed.shard.equals(shard)) {
                return borrowed;
            }
        }
        // A schema tool may be about to drop the roster, or work on a shard that has none yet.
        boolean traffic = thread.mode != Mode.MAINTENANCE;
        if (traffic) {
            requireUp(shard);
        }
        BorrowedConnection borrowed =
                traffic ? router.fence.lend(shard, thread.held) : router.pools.lend(shard, thread.held);
        try {
            applySettings(borrowed.connection);
        } catch (SQLException failure) {
            router.pools.takeBack(borrowed);
            throw borrowed.explain(failure);
        }
        borrowed.next = borrowings;
        borrowings = borrowed;
        return borrowed;
    }

    private void requireOpen() throws SQLException {
        if (closed) {
            throw new SQLException("The connection is closed.", "08003");
        }
    }

    private void requireUp(String shard) {
        if (!router.isUp(shard)) {
            if (route != null) {
                router.routing
                        .dispatcher()
                        .admit(
                                GuardedStatement.EXECUTE,
                                route,
                                router.routing.scopes().current());
            }
            router.routing.keeper().availability().require(Store.JDBC, shard);
        }
    }

    @Override
    Connection any() throws SQLException {
        ThreadState thread = router.thread();
        Scope scope = router.routing.scopes().current();
        String shard = fixedShard != null ? fixedShard : router.pinnedShard(thread, scope);
        shard = shard != null ? shard : boundShard(thread);
        if (shard == null && scope != null && scope.shard() != null) {
            shard = scope.shard();
        } else if (shard == null && scope != null && scope.key() != null) {
            shard = router.routing.router().routeOfKey(scope.key().text()).shard();
        } else if (shard == null) {
            shard = borrowings != null ? borrowings.shard : router.anyShard();
        }
        route = null;
        return loan(shard, thread).connection;
    }

    @Override
    ShardPools.Defaults defaults() throws SQLException {
        return router.defaults();
    }

    @Override
    public <T> T unwrap(Class<T> type) throws SQLException {
        if (type.isInstance(this)) {
            return type.cast(this);
        }
        // The driver's own interface can run statements (COPY, say) unseen, so its route is held until we are closed.
        try (RouteLock routeLock = shareLock()) {
            BorrowedConnection borrowed = route(null, routeLock);
            SessionState.fence(router, borrowed);
            T driver = borrowed.connection.unwrap(type);
            if (routeLock != null && transactionHold() == null && !routeLock.equals(driverLock) && routeLock.share()) {
                releaseDriverLock();
                driverLock = routeLock;
            }
            return driver;
        }
    }

    private void releaseDriverLock() {
        if (driverLock != null) {
            driverLock.close();
            driverLock = null;
        }
    }

    @Override
    public String nativeSQL(String sql) throws SQLException {
        if (RoutingProbe.SQL.equals(sql)) {
            router.probe().answer(this);
            return sql;
        }
        return super.nativeSQL(sql);
    }

    @Override
    public boolean isWrapperFor(Class<?> type) throws SQLException {
        return type.isInstance(this) || any().isWrapperFor(type);
    }

    @Override
    public void setAutoCommit(boolean value) throws SQLException {
        if (value && transaction != null) {
            commit();
        } else if (value) {
            for (BorrowedConnection borrowed = borrowings; borrowed != null; borrowed = borrowed.next) {
                SessionState.transactionEnded(borrowed);
            }
        }
        super.setAutoCommit(value);
    }

    @Override
    public void commit() throws SQLException {
        // Closing has undone the work, which must not seem to be committed.
        requireOpen();
        try {
            if (transaction != null) {
                transaction.check();
            }
        } catch (RoutingException refused) {
            rollback();
            throw refused;
        }
        LocalTransaction ending = end();
        try (ending) {
            for (BorrowedConnection borrowed = borrowings; borrowed != null; borrowed = borrowed.next) {
                try {
                    borrowed.connection.commit();
                } catch (SQLException failure) {
                    throw borrowed.explain(failure);
                }
            }
        }
    }

    @Override
    public void rollback() throws SQLException {
        LocalTransaction ending = end();
        try (ending) {
            onEach(Connection::rollback);
        }
    }

    /** The caller must close the result, but only once the database has ended the transaction too. */
    private @Nullable LocalTransaction end() {
        LocalTransaction ending = transaction;
        ended++;
        transaction = null;
        for (BorrowedConnection borrowed = borrowings; borrowed != null; borrowed = borrowed.next) {
            SessionState.transactionEnded(borrowed);
        }
        return ending;
    }

    private boolean hasShard() {
        return fixedShard != null || transaction != null;
    }

    private Connection physical() throws SQLException {
        return loan(Objects.requireNonNull(fixedShard != null ? fixedShard : transactionShard()), router.thread())
                .connection;
    }

    @Override
    public Savepoint setSavepoint() throws SQLException {
        return hasShard() ? physical().setSavepoint() : new EarlySavepoint("", ended);
    }

    @Override
    public Savepoint setSavepoint(String name) throws SQLException {
        return hasShard() ? physical().setSavepoint(name) : new EarlySavepoint(name, ended);
    }

    @Override
    public void rollback(Savepoint savepoint) throws SQLException {
        if (savepoint instanceof EarlySavepoint early && early.getSavepointId() != ended) {
            throw new SQLException("The savepoint belongs to a transaction that has ended.", "3B001");
        }
        for (BorrowedConnection borrowed = borrowings; borrowed != null; borrowed = borrowed.next) {
            SessionState.forget(borrowed);
        }
        if (savepoint instanceof EarlySavepoint || !hasShard()) {
            onEach(Connection::rollback);
        } else {
            physical().rollback(savepoint);
        }
    }

    @Override
    public void releaseSavepoint(Savepoint savepoint) throws SQLException {
        if (!(savepoint instanceof EarlySavepoint) && hasShard()) {
            physical().releaseSavepoint(savepoint);
        }
    }

    @Override
    public void close() throws SQLException {
        closed = true;
        try {
            takeBackAll();
        } finally {
            while (holders != null) {
                holders.releaseLock();
            }
            if (transaction != null) {
                transaction.close();
            }
            releaseDriverLock();
        }
    }

    private void takeBackAll() throws SQLException {
        BorrowedConnection borrowed = borrowings;
        if (borrowed != null) {
            borrowings = borrowed.next;
            try {
                if (router.tenantSetting != null) {
                    router.tenantSetting.clear(borrowed);
                }
                router.pools.takeBack(borrowed);
            } finally {
                takeBackAll();
            }
        }
    }

    @Override
    Statement guard(Statement statement, BorrowedConnection borrowed, @Nullable RouteLock routeLock) {
        return new GuardedStatement<>(statement, this, borrowed, routeLock);
    }

    @Override
    PreparedStatement guardPrepared(
            PreparedStatement statement, BorrowedConnection borrowed, @Nullable RouteLock routeLock) {
        return new GuardedPreparedStatement(statement, this, borrowed, routeLock);
    }
}
