package io.ringroute.internal.jdbc;

import io.ringroute.CrossShardException;
import io.ringroute.internal.jdbc.ThreadState.Mode;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Route;
import io.ringroute.internal.routing.Scope;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * A connection that routes each statement. In auto-commit mode it may serve several shards, and keeps a physical
 * connection for each until it is closed. A transaction stays on the shard of its first statement.
 */
final class RoutedConnection extends StatementSource {

    /** One that was set before the transaction had a shard, so that it marks the very start. */
    private record EarlySavepoint(String getSavepointName, int getSavepointId) implements Savepoint {}

    final SqlRouter router;
    private final @Nullable String fixedShard;
    private @Nullable String transactionShard;
    private @Nullable CrossShardException refusal;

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

    boolean isFixed() {
        return fixedShard != null;
    }

    @Override
    Lease route(@Nullable String sql) throws SQLException {
        ThreadState thread = router.thread();
        if (fixedShard != null) {
            return lease(fixedShard, thread);
        }
        String shard = decide(thread, sql);
        router.bind(thread, shard);
        bind(shard);
        return lease(shard, thread);
    }

    private String decide(ThreadState thread, @Nullable String sql) {
        Scope scope = router.routing.scopes().current();
        boolean homeOnly = sql != null && sql.equals(thread.homeSql);
        thread.homeSql = null;
        route = null;
        String pinned = router.pinnedShard(thread, scope);
        if (pinned != null) {
            return pinned;
        }
        String bound = boundShard(thread);
        if (bound != null && thread.mode == Mode.FOLLOWING && Objects.equals(scope, thread.scope)) {
            return bound;
        }
        route = homeOnly ? router.routing.router().routeUnkeyed(scope) : router.routePlain(scope, bound);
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

    void bind(String shard) throws SQLException {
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
        if (thread.mode != Mode.MAINTENANCE) {
            requireUp(shard);
        }
        Lease lease = router.pools.lend(shard, thread);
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
        // The driver's own interface can run statements (COPY, say), so it is routed as one.
        return type.isInstance(this) ? type.cast(this) : route(null).connection.unwrap(type);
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
        CrossShardException refused = refusal;
        if (refused != null) {
            rollback();
            throw refused;
        }
        ended();
        for (Lease lease = leases; lease != null; lease = lease.next) {
            try {
                lease.connection.commit();
            } catch (SQLException failure) {
                throw lease.explain(failure);
            }
        }
    }

    @Override
    public void rollback() throws SQLException {
        ended();
        onEach(Connection::rollback);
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
        Lease lease = leases;
        if (lease != null) {
            leases = lease.next;
            try {
                if (router.tenantSetting != null) {
                    router.tenantSetting.clear(lease);
                }
                router.pools.takeBack(lease);
            } finally {
                close();
            }
        }
    }

    @Override
    Statement guard(Statement statement, Lease lease) {
        return new GuardedStatement<>(statement, this, lease);
    }

    @Override
    PreparedStatement guardPrepared(PreparedStatement statement, Lease lease) {
        return new GuardedPreparedStatement(statement, this, lease);
    }
}
