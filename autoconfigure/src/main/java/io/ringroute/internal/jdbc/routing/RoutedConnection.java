package io.ringroute.internal.jdbc.routing;

import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.commit.Effect;
import io.ringroute.internal.jdbc.commit.Participants;
import io.ringroute.internal.jdbc.routing.RoutingContext.Mode;
import io.ringroute.internal.jdbc.routing.RoutingContext.Tables;
import io.ringroute.internal.jdbc.routing.RoutingContext.Target;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import io.ringroute.internal.jdbc.shard.ShardPools;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.scope.Scope;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * A connection that routes each statement. In auto-commit mode it may serve several shards, and keeps a physical
 * connection for each until it is closed. {@link ShardBinding} says which shards a transaction may use.
 */
abstract class RoutedConnection extends TransactionalConnection {

    final SqlRouter router;

    private @Nullable RouteLock driverLock;
    private @Nullable TextTransaction begunByText;

    /** Whether the open transaction is one that {@link #beginForOneWrite} has begun. */
    private boolean commitsAtOnce;

    /** The latest statement that has a share of a route lock, which links to the earlier ones. */
    @Nullable
    GuardedStatement<?> holders;

    /** The route of the statement being made, or null if the call around the statement has been admitted already. */
    @Nullable
    Route route;

    /** What the statement being made needs its shard for. */
    Access access = Access.KEYED;

    RoutedConnection(SqlRouter router, @Nullable String fixedShard) {
        super(fixedShard);
        this.router = router;
    }

    /** A share of the route lock for a statement's route, which the caller must close. Null if statements need none. */
    @Nullable
    RouteLock shareLock() {
        if (fixedShard != null) {
            return null;
        }
        ThreadState thread = router.thread();
        RouteLock routeLock = transactionLock();
        return routeLock != null && !thread.lock.isInCall() && routeLock.share()
                ? routeLock
                : router.routeLocks.share(thread.lock);
    }

    /** The physical connection for a statement, whose text is null if it is not known yet. */
    BorrowedConnection route(@Nullable String sql, @Nullable RouteLock routeLock) throws SQLException {
        ThreadState thread = router.thread();
        if (routeLock == null) {
            return borrow(Objects.requireNonNull(fixedShard), thread);
        }
        String shard = choose(thread, sql, routeLock);
        return reach(shard, access, Subject.statement(sql, router.plainSql), routeLock);
    }

    /** The physical connection of the shard, once any transaction has been allowed to use it in this way. */
    BorrowedConnection reach(String shard, Access use, Subject subject, RouteLock routeLock) throws SQLException {
        ThreadState thread = router.thread();
        router.transactions().bind(thread, shard, use, subject);
        bind(shard, use, routeLock, subject);
        BorrowedConnection borrowed = borrow(shard, thread);
        routeLock.check();
        return borrowed;
    }

    /**
     * Every execution passes here, which makes the database a participant of any transaction.
     *
     * @param sql null if the text is not known
     */
    <S extends Statement, R> R execute(
            BorrowedConnection borrowed, @Nullable String sql, @Nullable Scope scope, S statement, SqlWork<S, R> work)
            throws SQLException {
        WriteWatcher.Watch watch = router.decoration().watcher(this).watch(statement, sql);
        if (watch == null) {
            return executeUnwatched(borrowed, sql, scope, statement, work, true);
        }
        try (RouteLock lock = Objects.requireNonNull(shareLock())) {
            return inSomeTransaction(
                    borrowed.shard,
                    lock,
                    () -> watch.run(
                            new WatchedConnection(this, borrowed, scope, lock),
                            () -> executeUnwatched(borrowed, sql, scope, statement, work, true)));
        }
    }

    /** Leaves auto-commit mode for one write that needs several databases, until the caller turns it on again. */
    final void beginForOneWrite() throws SQLException {
        if (begunByText != null) {
            throw begunByText.refusal();
        }
        setAutoCommit(false);
        commitsAtOnce = true;
    }

    @Override
    public void setAutoCommit(boolean value) throws SQLException {
        commitsAtOnce = false;
        super.setAutoCommit(value);
    }

    /** Gives a write that would commit by itself a transaction of its own. */
    private <R> R inSomeTransaction(String shard, RouteLock lock, SqlRouter.Work<R, SQLException> write)
            throws SQLException {
        if (openTransaction() != null) {
            return write.run();
        }
        boolean autoCommit = getAutoCommit();
        if (autoCommit) {
            beginForOneWrite();
        }
        transaction = new LocalTransaction(router.coordinator.begin(false), false);
        bind(shard, Access.KEYED, lock, Subject.UNKNOWN);
        if (!autoCommit) {
            return write.run();
        }
        try {
            R result = write.run();
            commit();
            return result;
        } catch (BatchUpdateException failure) {
            // Some servers keep the rest of a batch.
            if (Arrays.stream(failure.getUpdateCounts()).anyMatch(count -> count != Statement.EXECUTE_FAILED)) {
                commit();
            }
            throw failure;
        } finally {
            if (transaction != null) {
                rollback();
            }
            setAutoCommit(true);
        }
    }

    /** @param routed false for Ringroute's own statements, which bind nothing */
    final <S extends Statement, R> R executeUnwatched(
            BorrowedConnection borrowed,
            @Nullable String sql,
            @Nullable Scope scope,
            S statement,
            SqlWork<S, R> given,
            boolean routed)
            throws SQLException {
        SessionSettings settings = session;
        SqlWork<S, R> work = settings == null
                ? given
                : target -> {
                    settings.catchUp(borrowed);
                    return given.apply(target);
                };
        LocalTransaction open = openTransaction();
        if (open == null) {
            if (begunByText != null) {
                begunByText.check(borrowed.shard, sql);
            }
            TextTransaction next = TextTransaction.after(begunByText, borrowed.shard, sql);
            // A COMMIT that fails has ended the transaction, and a BEGIN that fails has begun none.
            begunByText = next == null ? null : begunByText;
            R result = router.sessions.execute(borrowed, scope, statement, work);
            begunByText = router.router.hasSeveralShards() ? next : null;
            return result;
        } else if (commitsAtOnce) {
            // A cursor over the rows of RETURNING would not outlive the commit.
            statement.setFetchSize(0);
        }
        ThreadState thread = router.thread();
        boolean trial = routed
                && thread.context.access() == Access.BESIDE
                && borrowed.shard.equals(router.pinnedShard(thread))
                && Effect.of(sql) == Effect.WRITES;
        try {
            // Until it is known to have changed a row, a key-less write has only taken locks.
            open.participants.enlist(borrowed, trial ? Participants.LOCKING : sql);
            R result = router.sessions.execute(borrowed, scope, statement, work);
            if (trial && !(result instanceof Number changed && changed.longValue() == 0)) {
                open.participants.enlist(borrowed, sql);
                Subject subject = Subject.statement(sql, router.plainSql);
                router.transactions().bind(thread, borrowed.shard, Access.KEYED, subject);
                open.use(borrowed.shard, Access.KEYED, subject);
            }
            return result;
        } catch (SQLException failure) {
            open.participants.failed(borrowed, failure);
            throw failure;
        }
    }

    /** Whether the open transaction may have changed anything on the shard. */
    boolean hasWritten(String shard) {
        return transaction != null && transaction.participants.hasWritten(shard);
    }

    /** Gives the statement's shard, and sets {@link #route} and {@link #access}. */
    private String choose(ThreadState thread, @Nullable String sql, RouteLock routeLock) {
        RoutingContext context = thread.context;
        Scope scope = router.scopes.current();
        Tables tables = thread.takeTables(sql);
        route = null;
        String rowShard = thread.author == null ? null : thread.author.rowShard;
        if (rowShard != null && tables != Tables.HOME) {
            // The query of that row has locked its route, and has bound the transaction if it had to.
            access = Access.REFERENCE;
            return rowShard;
        }
        lockNewScope(context, scope, routeLock);
        String bound = boundShard(thread);
        Target target = context.targetOf(tables, scope, bound != null, router.rules);
        access = switch (target) {
            case PINNED_SHARD -> context.access();
            case HOME_TABLES, HOME -> tables == Tables.REFERENCE ? Access.REFERENCE : Access.HOME;
            default -> tables == Tables.REFERENCE ? Access.REFERENCE : Access.KEYED;
        };
        if (target == Target.PINNED_SHARD || target == Target.FOLLOWED_TRANSACTION) {
            return Objects.requireNonNull(target == Target.PINNED_SHARD ? context.shard() : bound);
        }
        route = router.statements.lock(routeLock, target, scope, bound);
        return route.shard();
    }

    /** The call that pinned the shard has not locked the key of a scope that was opened inside it. */
    final void lockNewScope(RoutingContext context, @Nullable Scope scope, RouteLock routeLock) {
        if (context.mode() == Mode.PINNED && scope != null && context.isNew(scope) && scope.key() != null) {
            router.routeLocks.lockKey(routeLock, scope.key());
        }
    }

    final boolean isInTransaction() throws SQLException {
        return transaction != null || (!getAutoCommit() && !isSharedByCalls());
    }

    /** Where the transaction's SQL goes if nothing else routes it, or null. */
    @Nullable
    String boundShard(ThreadState thread) {
        boolean following = thread.context.isFollowing();
        if (thread.binding != null) {
            return thread.binding.defaultShard(following);
        } else if (transaction != null) {
            return transaction.defaultShard(following);
        }
        // Listeners that run after the commit still use the transaction's connection, to load lazily for instance.
        boolean justEnded = TransactionSynchronizationManager.isActualTransactionActive()
                && !TransactionSynchronizationManager.isSynchronizationActive();
        return justEnded ? endedOn : null;
    }

    void bind(String shard, Access use, RouteLock routeLock, Subject subject) throws SQLException {
        LocalTransaction transaction = openTransaction();
        if (transaction == null) {
            return;
        }
        if (use == Access.BESIDE && needsSnapshot()) {
            throw TransactionShards.noSnapshot(subject.name());
        }
        transaction.use(shard, use, subject);
        if (transaction.keep(routeLock) && getTransactionIsolation() > TRANSACTION_READ_COMMITTED) {
            routeLock.asSnapshot(router.router.topology());
        }
    }

    /** Begins the transaction at its first statement. Null if the connection is in none. */
    private @Nullable LocalTransaction openTransaction() throws SQLException {
        if (transaction == null && fixedShard == null && !getAutoCommit() && !isSharedByCalls()) {
            // Not every transaction manager tells the connection that it only reads.
            boolean readOnly = isReadOnly()
                    || (router.thread().binding != null
                            && TransactionSynchronizationManager.isCurrentTransactionReadOnly());
            transaction = new LocalTransaction(router.coordinator.begin(isReadOnly()), readOnly && !needsSnapshot());
        }
        return transaction;
    }

    /** Outside a transaction Spring keeps one connection for many calls, even if the pool turns auto-commit off. */
    private boolean isSharedByCalls() throws SQLException {
        return TransactionSynchronizationManager.isSynchronizationActive()
                && !SqlTransactions.isActive()
                && !defaults().autoCommit();
    }

    private @Nullable RouteLock transactionLock() {
        return transaction == null ? null : transaction.firstLock();
    }

    @Override
    Connection physical(String shard) throws SQLException {
        return borrow(shard, router.thread()).connection;
    }

    BorrowedConnection borrow(String shard, ThreadState thread) throws SQLException {
        requireOpen();
        for (BorrowedConnection borrowed = borrowings; borrowed != null; borrowed = borrowed.next) {
            if (borrowed.shard.equals(shard)) {
                return borrowed;
            }
        }
        // A schema tool may be about to drop the membership table, or work on a shard that has none yet.
        boolean traffic = thread.context.mode() != Mode.TOOL;
        if (traffic) {
            requireUp(shard);
        }
        BorrowedConnection borrowed =
                traffic ? router.fence.lend(shard, thread.connections) : router.pools.lend(shard, thread.connections);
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

    private void requireUp(String shard) {
        if (!router.isUp(shard)) {
            if (route != null) {
                router.admission.admit(GuardedStatement.EXECUTE, route, router.scopes.current());
            }
            router.admission.availability().require(Store.JDBC, shard);
        }
    }

    @Override
    Connection any() throws SQLException {
        ThreadState thread = router.thread();
        Scope scope = router.scopes.current();
        String shard = fixedShard != null ? fixedShard : thread.context.pinnedShard(scope, router.rules);
        shard = shard != null ? shard : boundShard(thread);
        if (shard == null && scope != null && scope.shard() != null) {
            shard = scope.shard();
        } else if (shard == null && scope != null && scope.key() != null) {
            shard = router.router.routeOfKey(scope.key().text()).shard();
        } else if (shard == null) {
            shard = borrowings != null ? borrowings.shard : router.anyShard();
        }
        route = null;
        return borrow(shard, thread).connection;
    }

    @Override
    ShardPools.Defaults defaults() throws SQLException {
        return router.dataSource().defaults();
    }

    @Override
    public <T> T unwrap(Class<T> type) throws SQLException {
        if (type.isInstance(this)) {
            return type.cast(this);
        }
        // The driver's own interface can run statements (COPY, say) unseen, so its route stays locked until close().
        try (RouteLock routeLock = shareLock()) {
            BorrowedConnection borrowed = route(null, routeLock);
            if (transaction != null) {
                transaction.participants.enlist(borrowed, null);
            }
            router.sessions.fence(borrowed);
            T driver = borrowed.connection.unwrap(type);
            if (routeLock != null && transactionLock() == null && !routeLock.equals(driverLock) && routeLock.share()) {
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
    public void close() throws SQLException {
        closed = true;
        try {
            rollBackAndReturn();
        } finally {
            while (holders != null) {
                holders.releaseLock();
            }
            releaseDriverLock();
        }
    }

    /** A pool does not know how to roll XA back. */
    private void rollBackAndReturn() throws SQLException {
        try {
            if (transaction != null) {
                rollback();
            }
        } finally {
            returnAll();
        }
    }

    private void returnAll() throws SQLException {
        BorrowedConnection borrowed = borrowings;
        if (borrowed != null) {
            borrowings = borrowed.next;
            try {
                if (router.tenantSetting != null) {
                    router.tenantSetting.clear(borrowed);
                }
                router.pools.takeBack(borrowed);
            } finally {
                returnAll();
            }
        }
    }
}
