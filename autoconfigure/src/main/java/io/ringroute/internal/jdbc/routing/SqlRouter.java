package io.ringroute.internal.jdbc.routing;

import io.ringroute.CrossShardException;
import io.ringroute.RoutingException;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.jdbc.routing.ThreadState.Mode;
import io.ringroute.internal.jdbc.shard.ShardPools;
import io.ringroute.internal.jdbc.shard.SqlFence;
import io.ringroute.internal.jdbc.shard.TenantSetting;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Routing;
import io.ringroute.internal.scope.Scope;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.UncategorizedSQLException;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Decides the shard of each statement: the one that an adapter names, or else the scope's, or else the transaction's. */
public final class SqlRouter {

    private static final Log LOG = LogFactory.getLog(SqlRouter.class);
    private static final String NO_KEY = "This SQL gives no partition key, so its shard is not known. Run it in"
            + " Partitions.run(key, ...), onShard(...) or onEachShard(...), or in a method with a @PartitionKey parameter."
            + " For a library's own tables, set ringroute.jdbc.unkeyed=home.";

    @SuppressWarnings("ThreadLocalUsage") // For each instance, so that two applications in a JVM stay apart.
    private final ThreadLocal<ThreadState> threads = ThreadLocal.withInitial(ThreadState::new);

    final Routing routing;
    final ShardPools pools;
    final ThreadLocks routeLocks;
    final SqlFence fence;
    final @Nullable TenantSetting tenantSetting;
    private final boolean unkeyedGoesHome;
    private final AtomicBoolean warned = new AtomicBoolean();
    private final RoutingDataSource dataSource;
    private final RoutingProbe probe = new RoutingProbe(this);
    private volatile ShardPools.@Nullable Defaults defaults;
    private volatile BiFunction<String, Connection, Connection> toolWatch = (shard, connection) -> connection;

    /** @param tenantSetting the PostgreSQL setting that holds the scope's key, if any */
    public SqlRouter(
            Routing routing,
            ShardPools pools,
            SqlFence fence,
            boolean unkeyedGoesHome,
            @Nullable String tenantSetting) {
        this.routing = routing;
        this.pools = pools;
        this.unkeyedGoesHome = unkeyedGoesHome;
        this.tenantSetting = tenantSetting == null ? null : new TenantSetting(tenantSetting, pools);
        this.fence = fence;
        routeLocks = new ThreadLocks(threads::get, routing);
        routing.router().lockSqlRoutesIn(routeLocks);
        routing.dispatcher().fanOut().inherit(routeLocks);
        dataSource = new RoutingDataSource(this);
        SqlTransactions.requireSupport();
    }

    public RoutingDataSource dataSource() {
        return dataSource;
    }

    /** Whether this is the routed data source, perhaps wrapped, and not another that the application has. */
    public boolean manages(@Nullable DataSource candidate) {
        return probe.leadsToShards(candidate);
    }

    public RoutingProbe probe() {
        return probe;
    }

    /**
     * Sends the work's statements to the shard, whatever the present scope says, and binds a running transaction to it.
     * The caller reports the call to the dispatcher. A scope that the work itself opens for another shard still counts,
     * because the work may call back into the application.
     */
    public <T extends @Nullable Object> T on(String shard, Supplier<T> work) {
        return on(shard, null, work);
    }

    /** As {@link #on(String, Supplier)}, with the entity to name if the transaction is on another shard. */
    public <T extends @Nullable Object> T on(String shard, @Nullable String entity, Supplier<T> work) {
        ThreadState thread = thread();
        RouteLock routeLock = routeLocks.enter(thread, shard, routing.scopes().current());
        try {
            bind(thread, shard, Subject.entity(entity));
            return within(Mode.PINNED, shard, work);
        } finally {
            routeLocks.leave(thread, routeLock);
        }
    }

    /** Runs an adapter's call. No data that the routes made during it lead to changes shards before it ends. */
    public <T extends @Nullable Object> T holding(Supplier<T> work) {
        ThreadState thread = thread();
        RouteLock routeLock = routeLocks.enter(thread);
        try {
            return work.get();
        } finally {
            routeLocks.leave(thread, routeLock);
        }
    }

    /** Keeps the work's statements on the transaction's shard, even where the scope names another. */
    public <T extends @Nullable Object> T following(Supplier<T> work) {
        return thread().mode == Mode.MAINTENANCE || (thread().binding == null && isPinned())
                ? work.get()
                : within(Mode.FOLLOWING, null, work);
    }

    /** Ends the effect of the running {@link #on} early, and leaves its transaction on the shard. */
    public void unpin() {
        ThreadState thread = thread();
        if (thread.mode == Mode.PINNED) {
            keepTransactionOnPin(thread);
            thread.mode = Mode.PLAIN;
            thread.shard = null;
        }
    }

    /** Runs the application's own call, which must find its shard even if it comes in the middle of another. */
    public <T extends @Nullable Object> T unpinned(Supplier<T> work) {
        ThreadState thread = thread();
        if (thread.mode == Mode.PLAIN || thread.mode == Mode.MAINTENANCE) {
            return work.get();
        }
        keepTransactionOnPin(thread);
        return within(Mode.PLAIN, null, work);
    }

    private void keepTransactionOnPin(ThreadState thread) {
        String shard =
                thread.binding == null ? pinnedShard(thread, routing.scopes().current()) : null;
        if (shard != null) {
            bind(thread, shard, Subject.UNKNOWN);
        }
    }

    /** Runs an entity's callback. Its plain SQL stays on the entity's shard, unless the usual rules name another. */
    public <T extends @Nullable Object> T callingBack(Supplier<T> callback) {
        ThreadState thread = thread();
        String shard = thread.mode == Mode.FOLLOWING && thread.binding != null ? thread.binding.shard : thread.shard;
        if (shard == null || thread.mode == Mode.MAINTENANCE) {
            return callback.get();
        }
        Scope scope = routing.scopes().current();
        Key key = scope == null ? null : scope.key();
        boolean elsewhere = (unkeyedGoesHome && inTransaction())
                || (key != null
                        && !routing.router().routeOfKey(key.text()).shards().contains(shard));
        return elsewhere ? within(Mode.PLAIN, null, callback) : callback.get();
    }

    /** Runs a schema tool on a shard, which need not take traffic yet. */
    public <T extends @Nullable Object> T maintaining(String shard, Supplier<T> work) {
        return within(Mode.MAINTENANCE, shard, work);
    }

    private <T extends @Nullable Object> T within(Mode mode, @Nullable String shard, Supplier<T> work) {
        ThreadState thread = thread();
        Mode outerMode = thread.mode;
        String outerShard = thread.shard;
        Scope outerScope = thread.scope;
        thread.mode = mode == Mode.PINNED && outerMode == Mode.MAINTENANCE ? outerMode : mode;
        thread.shard = shard;
        thread.scope = routing.scopes().current();
        try {
            return work.get();
        } finally {
            thread.mode = outerMode;
            thread.shard = outerShard;
            thread.scope = outerScope;
        }
    }

    /** Whether an adapter has already chosen the shard for what the thread is doing. */
    public boolean isPinned() {
        return pinnedShard(thread(), routing.scopes().current()) != null;
    }

    /** Whether the thread works for entities that its transaction has loaded, and so on that transaction's shard. */
    public boolean isFollowing() {
        return thread().mode == Mode.FOLLOWING;
    }

    /** Binds the running transaction, if there is one. If it is on another shard, throws and makes it roll back. */
    public void bind(String shard, @Nullable String entity) {
        bind(thread(), shard, Subject.entity(entity));
    }

    /** Binds a transaction that the application began on the connection itself, unknown to Spring. */
    public void bind(Connection connection, String shard, @Nullable String entity) {
        try {
            try (RouteLock routeLock = routeLocks.share(thread())) {
                routed(connection).bind(shard, routeLock, Subject.entity(entity));
            }
        } catch (SQLException failure) {
            throw new UncategorizedSQLException("Binding a transaction", null, failure);
        }
    }

    void bind(ThreadState thread, String shard, Subject subject) {
        TransactionBinding binding = thread.binding;
        if (binding != null) {
            if (!binding.shard.equals(shard)) {
                throw binding.refuse(List.of(shard), subject);
            }
        } else if (inTransaction()) {
            binding = new TransactionBinding(shard, thread);
            TransactionSynchronizationManager.registerSynchronization(binding);
            thread.binding = binding;
        }
        thread.latestShard = shard;
        if (binding != null && binding.subject.equals(Subject.UNKNOWN)) {
            binding.subject = subject;
        }
        Scope scope = tenantSetting == null ? null : routing.scopes().current();
        if (binding != null && scope != null) {
            binding.lastScope = scope;
        }
    }

    /** The scope whose key a statement shows to row-level security. */
    @Nullable
    Scope policyScope(@Nullable Scope scope) {
        ThreadState thread = thread();
        return scope == null && thread.mode == Mode.FOLLOWING && thread.binding != null
                ? thread.binding.lastScope
                : scope;
    }

    /** The shard of the running transaction, or null if there is none or it has not touched one yet. */
    public @Nullable String boundShard() {
        ThreadState thread = thread();
        if (thread.binding != null) {
            return thread.binding.shard;
        }
        if (!inTransaction()) {
            return null;
        }
        // A transaction of another store, begun inside the SQL one, sets the binding aside but not the connection.
        String connected = thread.held.get() == 0
                ? null
                : SqlTransactions.connections()
                        .map(probe::behind)
                        .filter(Objects::nonNull)
                        .map(RoutedConnection::transactionShard)
                        .filter(Objects::nonNull)
                        .findFirst()
                        .orElse(null);
        return connected != null
                ? connected
                : pinnedShard(thread, routing.scopes().current());
    }

    /** The shard of a transaction that the application began on the connection itself, or null. */
    public @Nullable String boundShard(Connection connection) {
        return routed(connection).transactionShard();
    }

    private RoutedConnection routed(Connection connection) {
        RoutedConnection routed = probe.behind(connection);
        if (routed == null) {
            throw new RoutingException("This session was given a connection that is not from the routed DataSource."
                    + " Open it without one, or take the connection from that DataSource.");
        }
        return routed;
    }

    /** The shard of the thread's latest statement or routed call, if it has made any. */
    public @Nullable String latestShard() {
        return thread().latestShard;
    }

    /** Where a statement would go now. */
    public String presentShard() {
        Scope scope = routing.scopes().current();
        String pinned = pinnedShard(thread(), scope);
        return pinned != null ? pinned : routePlain(scope, boundShard()).shard();
    }

    /** The exception for a call that needs these shards in a bound transaction, which will now roll back. */
    public CrossShardException refuse(Collection<String> wanted, @Nullable String entity) {
        bind(Objects.requireNonNull(boundShard(), "No transaction is bound."), null);
        return Objects.requireNonNull(thread().binding).refuse(wanted, Subject.entity(entity));
    }

    /** Whether the thread has a connection. If so it must not wait for other threads that need one. */
    public boolean holdsConnection() {
        return thread().held.get() > 0;
    }

    /**
     * Lends a connection of the shard in auto-commit mode, outside the caller's transaction. On listed shards this
     * cannot deadlock, even while the thread holds other connections: see {@code ListedPool}. That does not extend to
     * another thread that the holder waits for, nor to an adopted data source, which has no reserves.
     */
    public <T extends @Nullable Object> T direct(String shard, Function<Connection, T> work) {
        try (RoutedConnection connection = new RoutedConnection(this, shard)) {
            connection.setAutoCommit(true);
            T result = work.apply(connection);
            routeLocks.check();
            return result;
        } catch (SQLException failure) {
            throw new UncategorizedSQLException("Using shard '" + shard + "'", null, failure);
        }
    }

    /** Says that the statement which this thread prepares next uses only tables of the home shard. */
    public void expectOnHome(String sql) {
        thread().homeSql = sql;
    }

    /** Says that the statement which this thread prepares next uses a partitioned table, and so is no library's. */
    public void expectPartitioned(String sql) {
        thread().partitionedSql = sql;
    }

    /** Whether SQL with no key is taken for a library's, and sent to the home shard. */
    public boolean sendsUnkeyedHome() {
        return unkeyedGoesHome;
    }

    /** A shard to ask what any could tell, such as the kind of database: home, unless that is down. */
    public String anyShard() {
        String home = routing.keeper().current().home();
        return isUp(home)
                ? home
                : pools.shards().stream().filter(this::isUp).findFirst().orElse(home);
    }

    /** Has each connection of a schema tool pass through the function, which is told the shard. */
    public void watchToolsWith(BiFunction<String, Connection, Connection> watch) {
        toolWatch = watch;
    }

    /** The connection as the schema tool that this thread is running, if any, is to get it. */
    public Connection forTool(Connection connection) {
        String shard = maintainedShard();
        return shard == null ? connection : toolWatch.apply(shard, connection);
    }

    /** The shard that a schema tool is working on in this thread. */
    public @Nullable String maintainedShard() {
        ThreadState thread = thread();
        return thread.mode == Mode.MAINTENANCE ? thread.shard : null;
    }

    /** The pool of the shard that a schema tool is working on, or else of any. */
    public DataSource maintainedPool() {
        return pools.dataSource(Objects.requireNonNullElseGet(thread().shard, this::anyShard));
    }

    ShardPools.Defaults defaults() throws SQLException {
        ShardPools.Defaults known = defaults;
        if (known == null) {
            known = pools.sample(anyShard(), thread().held);
            defaults = known;
        }
        return known;
    }

    public boolean isUp(String shard) {
        return routing.keeper().availability().isUp(Store.JDBC, shard);
    }

    ThreadState thread() {
        return threads.get();
    }

    @SuppressWarnings("ReferenceEquality") // Any scope opened since is another object.
    @Nullable
    String pinnedShard(ThreadState thread, @Nullable Scope scope) {
        String shard = thread.shard;
        if (shard == null || scope == null || scope == thread.scope) {
            return shard;
        } else if (scope.shard() != null) {
            return scope.shard().equals(shard) ? shard : null;
        }
        Key key = scope.key();
        if (key == null) {
            // Such a scope is the way to a library's tables.
            return unkeyedGoesHome && thread.mode == Mode.PINNED ? null : shard;
        }
        return routing.router().routeOfKey(key.text()).shards().contains(shard) ? shard : null;
    }

    /** As {@link #routePlain}, and claims the route, which may wait for a cut-over. */
    Route lockPlain(RouteLock routeLock, @Nullable Scope scope, @Nullable String transactionShard) {
        Route route = routePlain(scope, transactionShard);
        return routing.gate().tryLock(routeLock, Store.JDBC, route)
                ? route
                : routing.gate().lock(routeLock, Store.JDBC, () -> routePlain(scope, transactionShard));
    }

    /** Routes a statement that no adapter has placed. */
    Route routePlain(@Nullable Scope scope, @Nullable String transactionShard) {
        Route route = routing.router().routeByScope(scope);
        if (route != null) {
            return route;
        } else if (transactionShard != null) {
            return new Route(routing.router().topology(), List.of(transactionShard), Route.Targeting.SHARD, null);
        } else if (!unkeyedGoesHome) {
            if (routing.keeper().hasSeveralShards()) {
                throw new RoutingException(NO_KEY);
            } else if (!warned.get() && warned.compareAndSet(false, true)) {
                LOG.warn("With a second shard this will be refused: " + NO_KEY);
            }
        }
        return routing.router().routeUnkeyed(null);
    }

    public static boolean inTransaction() {
        return SqlTransactions.isActive() && TransactionSynchronizationManager.isSynchronizationActive();
    }
}
