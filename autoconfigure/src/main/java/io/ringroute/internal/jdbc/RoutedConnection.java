package io.ringroute.internal.jdbc;

import io.ringroute.CrossShardException;
import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.ThreadState.Mode;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Hold;
import io.ringroute.internal.routing.Route;
import io.ringroute.internal.routing.Scope;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;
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
    private @Nullable String transactionShard;
    private @Nullable CrossShardException refusal;

    /** Shares of the holds that the running transaction relies on. It has more than one only if it changes threads, say. */
    private @Nullable Hold transactionHold;

    private List<Hold> furtherHolds = List.of();

    private @Nullable Hold driverHold;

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
        return transactionShard;
    }

    @Override
    @Nullable
    Hold shareHold() {
        if (fixedShard != null) {
            return null;
        }
        ThreadState thread = router.thread();
        Hold hold = transactionHold;
        return hold != null && thread.depth == 0 && hold.share() ? hold : router.holds.share(thread);
    }

    @Override
    Lease route(@Nullable String sql, @Nullable Hold hold) throws SQLException {
        ThreadState thread = router.thread();
        if (hold == null) {
            return lease(Objects.requireNonNull(fixedShard), thread);
        }
        String shard = decide(thread, sql, hold);
        router.bind(thread, shard);
        bind(shard, hold);
        Lease lease = lease(shard, thread);
        hold.check();
        return lease;
    }

    @SuppressWarnings("ReferenceEquality") // Any scope opened since is another object.
    private String decide(ThreadState thread, @Nullable String sql, Hold hold) {
        Scope scope = router.routing.scopes().current();
        boolean homeOnly = sql != null && sql.equals(thread.homeSql);
        boolean partitioned = sql != null && sql.equals(thread.partitionedSql);
        thread.homeSql = null;
        thread.partitionedSql = null;
        route = null;
        if (thread.mode == Mode.PINNED && scope != thread.scope && scope != null && scope.key() != null) {
            router.holds.claimKey(hold, scope.key());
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
        route = homeOnly ? router.routing.router().routeUnkeyed(scope) : router.claimPlain(hold, scope, bound);
        return route.shard();
    }

    private @Nullable String boundShard(ThreadState thread) {
        if (thread.binding != null) {
            return thread.binding.shard;
        }
        // Listeners that run after the commit still use the transaction's connection, to load lazily for instance.
        boolean justEnded = transactionShard == null
                && leases != null
                && leases.next == null
                && TransactionSynchronizationManager.isActualTransactionActive()
                && !TransactionSynchronizationManager.isSynchronizationActive();
        return justEnded && leases != null ? leases.shard : transactionShard;
    }

    void bind(String shard, Hold hold) throws SQLException {
        if (transactionShard == null) {
            // Outside a transaction Spring keeps one connection for many calls, even if the pool turns auto-commit off.
            boolean sharedByCalls = TransactionSynchronizationManager.isSynchronizationActive()
                    && !TransactionSynchronizationManager.isActualTransactionActive()
                    && !defaults().autoCommit();
            transactionShard = getAutoCommit() || sharedByCalls ? null : shard;
        } else if (!transactionShard.equals(shard)) {
            refusal = new CrossShardException(transactionShard, List.of(shard));
            throw refusal;
        }
        if (transactionShard != null && !hold.equals(transactionHold) && !furtherHolds.contains(hold) && hold.share()) {
            keep(hold);
        }
    }

    private void keep(Hold hold) throws SQLException {
        if (transactionHold == null) {
            transactionHold = hold;
        } else {
            furtherHolds = Stream.concat(furtherHolds.stream(), Stream.of(hold)).toList();
        }
        if (getTransactionIsolation() > TRANSACTION_READ_COMMITTED) {
            hold.asSnapshot(router.routing.router().topology());
        }
    }

    private void checkHolds() {
        if (transactionHold != null) {
            transactionHold.check();
            furtherHolds.forEach(Hold::check);
        }
    }

    private void releaseHolds() {
        if (transactionHold != null) {
            transactionHold.close();
            transactionHold = null;
            furtherHolds.forEach(Hold::close);
            furtherHolds = List.of();
        }
    }

    private Lease lease(String shard, ThreadState thread) throws SQLException {
        if (closed) {
            throw new SQLException("The connection is closed.", "08003");
        }
        for (Lease lease = leases; lease != null; lease = lease.next) {
            if (lease.shard.equals(shard)) {
                return lease;
            }
        }
        // A schema tool may be about to drop the roster, or work on a shard that has none yet.
        boolean traffic = thread.mode != Mode.MAINTENANCE;
        if (traffic) {
            requireUp(shard);
        }
        Lease lease = traffic ? router.fence.lend(shard, thread) : router.pools.lend(shard, thread);
        try {
            applySettings(lease.connection);
        } catch (SQLException failure) {
            router.pools.takeBack(lease);
            throw lease.explain(failure);
        }
        lease.next = leases;
        leases = lease;
        return lease;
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
            shard = router.routing
                    .router()
                    .topology()
                    .placement()
                    .ownersOf(scope.key().text())
                    .get(0);
        } else if (shard == null) {
            shard = leases != null ? leases.shard : router.anyShard();
        }
        route = null;
        return lease(shard, thread).connection;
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
        try (Hold hold = shareHold()) {
            T driver = route(null, hold).connection.unwrap(type);
            if (hold != null && transactionHold == null && !hold.equals(driverHold) && hold.share()) {
                releaseDriverHold();
                driverHold = hold;
            }
            return driver;
        }
    }

    private void releaseDriverHold() {
        if (driverHold != null) {
            driverHold.close();
            driverHold = null;
        }
    }

    @Override
    public boolean isWrapperFor(Class<?> type) throws SQLException {
        return type.isInstance(this) || any().isWrapperFor(type);
    }

    @Override
    public void setAutoCommit(boolean value) throws SQLException {
        if (value && transactionShard != null) {
            commit();
        }
        super.setAutoCommit(value);
    }

    @Override
    public void commit() throws SQLException {
        try {
            if (refusal != null) {
                throw refusal;
            }
            checkHolds();
        } catch (RoutingException refused) {
            rollback();
            throw refused;
        }
        ended();
        try {
            for (Lease lease = leases; lease != null; lease = lease.next) {
                try {
                    lease.connection.commit();
                } catch (SQLException failure) {
                    throw lease.explain(failure);
                }
            }
        } finally {
            releaseHolds();
        }
    }

    @Override
    public void rollback() throws SQLException {
        ended();
        try {
            onEach(Connection::rollback);
        } finally {
            releaseHolds();
        }
    }

    private void ended() {
        transactionShard = null;
        refusal = null;
        forgetTenant();
    }

    private void forgetTenant() {
        for (Lease lease = leases; lease != null; lease = lease.next) {
            lease.tenant = null;
        }
    }

    private boolean hasShard() {
        return fixedShard != null || transactionShard != null;
    }

    private Connection transaction() throws SQLException {
        return lease(Objects.requireNonNull(fixedShard != null ? fixedShard : transactionShard), router.thread())
                .connection;
    }

    @Override
    public Savepoint setSavepoint() throws SQLException {
        return hasShard() ? transaction().setSavepoint() : new EarlySavepoint("", 0);
    }

    @Override
    public Savepoint setSavepoint(String name) throws SQLException {
        return hasShard() ? transaction().setSavepoint(name) : new EarlySavepoint(name, 0);
    }

    @Override
    public void rollback(Savepoint savepoint) throws SQLException {
        forgetTenant();
        if (savepoint instanceof EarlySavepoint || !hasShard()) {
            onEach(Connection::rollback);
        } else {
            transaction().rollback(savepoint);
        }
    }

    @Override
    public void releaseSavepoint(Savepoint savepoint) throws SQLException {
        if (!(savepoint instanceof EarlySavepoint) && hasShard()) {
            transaction().releaseSavepoint(savepoint);
        }
    }

    @Override
    public void close() throws SQLException {
        closed = true;
        try {
            takeBackAll();
        } finally {
            while (holders != null) {
                holders.releaseHold();
            }
            releaseHolds();
            releaseDriverHold();
        }
    }

    private void takeBackAll() throws SQLException {
        Lease lease = leases;
        if (lease != null) {
            leases = lease.next;
            try {
                if (router.tenantSetting != null) {
                    router.tenantSetting.clear(lease);
                }
                router.pools.takeBack(lease);
            } finally {
                takeBackAll();
            }
        }
    }

    @Override
    Statement guard(Statement statement, Lease lease, @Nullable Hold hold) {
        return new GuardedStatement<>(statement, this, lease, hold);
    }

    @Override
    PreparedStatement guardPrepared(PreparedStatement statement, Lease lease, @Nullable Hold hold) {
        return new GuardedPreparedStatement(statement, this, lease, hold);
    }
}
