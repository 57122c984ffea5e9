package io.ringroute.internal.jdbc.routing;

import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.commit.Coordinator;
import io.ringroute.internal.jdbc.routing.RoutingContext.Mode;
import io.ringroute.internal.jdbc.routing.RoutingContext.Tables;
import io.ringroute.internal.jdbc.routing.RoutingContext.Target;
import io.ringroute.internal.jdbc.shard.ShardPools;
import io.ringroute.internal.jdbc.shard.SqlFence;
import io.ringroute.internal.jdbc.shard.TenantSetting;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Admission;
import io.ringroute.internal.routing.Dispatcher;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.jspecify.annotations.NullUnmarked;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.UncategorizedSQLException;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The entry point of SQL routing: runs work in a {@link RoutingContext}, which decides the shard of each statement. */
public final class SqlRouter {

    @SuppressWarnings("ThreadLocalUsage") // For each instance, so that two applications in a JVM stay apart.
    private final ThreadLocal<ThreadState> threads = ThreadLocal.withInitial(ThreadState::new);

    final Router router;
    final Scopes scopes;
    final Admission admission;
    final ShardPools pools;
    final SqlFence fence;
    final Coordinator coordinator;
    final PlainSql plainSql;
    final @Nullable TenantSetting tenantSetting;
    final RoutingContext.Rules rules;
    final ThreadLocks routeLocks;
    final StatementRouter statements;
    final SessionState sessions = new SessionState(this);
    private final TransactionShards transactions = new TransactionShards(this);
    private final RoutingProbe probe = new RoutingProbe(this);
    private final RoutingDataSource dataSource;
    private final Decoration decoration = new Decoration(this);

    /** @param tenantSetting the PostgreSQL setting that holds the scope's key, if any */
    public SqlRouter(
            Router router,
            Admission admission,
            Dispatcher dispatcher,
            Scopes scopes,
            ShardPools pools,
            SqlFence fence,
            Coordinator coordinator,
            PlainSql plainSql,
            boolean unkeyedGoesHome,
            @Nullable String tenantSetting) {
        this.router = router;

        this.scopes = scopes;
        this.admission = admission;
        this.pools = pools;
        this.fence = fence;
        this.coordinator = coordinator;
        this.plainSql = plainSql;
        this.tenantSetting = tenantSetting == null ? null : new TenantSetting(tenantSetting, pools);
        rules = new RoutingContext.Rules(
                unkeyedGoesHome,
                (key, shard) -> router.routeOfKey(key.text()).shards().contains(shard));
        statements = new StatementRouter(router, admission.gate());
        routeLocks = new ThreadLocks(() -> threads.get().lock, admission.gate(), router);
        admission.lockSqlRoutesIn(routeLocks);
        dispatcher.fanOut().inherit(routeLocks);
        dataSource = new RoutingDataSource(this);
        SqlTransactions.requireSupport();
    }

    public RoutingContext context() {
        return thread().context;
    }

    /** Runs work in a context that is derived from the current one. */
    public <T extends @Nullable Object> T within(Nesting nesting, Supplier<T> work) {
        ThreadState thread = thread();
        return thread.within(nest(thread, nesting), work);
    }

    private RoutingContext nest(ThreadState thread, Nesting nesting) {
        RoutingContext outer = thread.context;
        boolean pinned = outer.pinnedByCall();
        boolean own = outer.ownTransaction();
        String bound = thread.binding == null ? null : thread.binding.keyedShard();
        return switch (nesting) {
            // A Specification may call another repository. That call need not bind the outer method's read-only
            // transaction.
            case REPOSITORY_CALL ->
                outer.withoutEntity(false, own && TransactionSynchronizationManager.isCurrentTransactionReadOnly());
            case ROUTE_EACH_QUERY -> outer.withoutEntity(pinned, own || !SqlTransactions.isActive());
            case CUSTOM_METHOD -> outer.inCustomMethod();
            case LISTENERS -> outer.withoutEntity(pinned, false);
            case APPLICATION_CALL -> {
                bindToPin(thread, bound);
                yield outer.withoutEntity(pinned, false).unpinned();
            }
            case ENTITY_CALLBACK ->
                outer.inCallback(
                        scopes.current(), bound, rules.unkeyedGoesHome() && SqlTransactions.isBindable(), rules);
            case FOLLOW_TRANSACTION -> outer.following(scopes.current(), bound != null, rules);
            case FLUSH -> {
                bindToPin(thread, bound);
                yield outer.following(scopes.current(), true, rules);
            }
        };
    }

    private void bindToPin(ThreadState thread, @Nullable String bound) {
        String pin = bound == null && thread.context.mode() == Mode.PINNED ? pinnedShard(thread) : null;
        if (pin != null) {
            transactions.bind(thread, pin, thread.context.access(), Subject.UNKNOWN);
        }
    }

    /**
     * Replaces the context that the running repository call pushed, because its method has returned and only domain
     * events and commit listeners remain. Spring runs those between two advices, where no push can enclose them; the
     * call's own pop removes the replacement.
     */
    public void repositoryMethodReturned() {
        ThreadState thread = thread();
        boolean unpins = thread.context.pinnedByCall() && thread.context.mode() == Mode.PINNED;
        thread.context = nest(thread, unpins ? Nesting.APPLICATION_CALL : Nesting.LISTENERS);
        thread.author = null;
    }

    /**
     * Turns the rest of a pinned save into a flush, because it has begun to write other entities' waiting rows. No push
     * can enclose those; the save's own pop removes the replacement.
     */
    public void beginsToFlush() {
        ThreadState thread = thread();
        if (thread.context.mode() == Mode.PINNED) {
            thread.context = nest(thread, Nesting.FLUSH);
        }
    }

    /** Sends the work's statements to the shard, and binds a running transaction to it. The caller admits the call. */
    public <T extends @Nullable Object> T pinnedTo(String shard, Supplier<T> work) {
        return pinnedTo(shard, Access.KEYED, work);
    }

    public <T extends @Nullable Object> T pinnedTo(String shard, Access access, Supplier<T> work) {
        ThreadState thread = thread();
        return pin(thread, thread.context, shard, access, null, work);
    }

    /** As {@link #pinnedTo(String, Supplier)}, for a repository call. A refusal names the entity by the label. */
    public <T extends @Nullable Object> T pinnedTo(
            String shard,
            Access access,
            RoutingContext.Entity entity,
            String label,
            boolean queryless,
            Supplier<T> work) {
        ThreadState thread = thread();
        return pin(thread, thread.context.routedFor(entity, queryless), shard, access, label, work);
    }

    private <T extends @Nullable Object> T pin(
            ThreadState thread,
            RoutingContext context,
            String shard,
            Access access,
            @Nullable String label,
            Supplier<T> work) {
        Scope scope = scopes.current();
        RouteLock routeLock = routeLocks.enter(thread.lock, shard, scope);
        try {
            transactions.bind(thread, shard, access, Subject.entity(label));
            return thread.within(context.pinnedTo(shard, scope).using(access), work);
        } finally {
            routeLocks.leave(thread.lock, routeLock);
        }
    }

    /** Runs a schema tool on a shard, which need not take traffic yet. */
    public <T extends @Nullable Object> T asSchemaTool(String shard, Supplier<T> work) {
        return thread().within(context().withMode(Mode.TOOL, shard, scopes.current()), work);
    }

    /** Keeps each route that the work makes locked until the work ends, so that no cut-over moves the route's data. */
    public <T extends @Nullable Object> T withRouteLock(Supplier<T> work) {
        ThreadLocks.State thread = thread().lock;
        RouteLock routeLock = routeLocks.enter(thread);
        try {
            return work.get();
        } finally {
            routeLocks.leave(thread, routeLock);
        }
    }

    /** Records what is known about the tables of the statement that this thread prepares next. */
    @SuppressWarnings("ReferenceEquality") // What a listener runs meanwhile has a context of its own.
    public void announce(String sql, Tables tables) {
        ThreadState thread = thread();
        thread.next = new ThreadState.NextStatement(sql, thread.homeRowOf == thread.context ? Tables.HOME : tables);
    }

    /** Says whether the next statements of the running flush are for a row of the home shard. */
    public void flushesHomeRow(boolean home) {
        ThreadState thread = thread();
        thread.homeRowOf = home && thread.context.isFollowing() ? thread.context : null;
    }

    public Tables tablesOf(String sql) {
        return plainSql.tablesOf(sql);
    }

    /** Whether the application's statements are routed, admitted and counted by their text. */
    public boolean readsText() {
        return plainSql.isNeeded();
    }

    /** Work that may throw a checked exception. */
    public interface Work<T extends @Nullable Object, E extends Throwable> {
        @NullUnmarked // The result is as nullable as T, which the checker cannot infer for a lambda.
        T run() throws E;
    }

    /** Says who writes the work's statements, except for those in a context that the work pushes. */
    public <T extends @Nullable Object, E extends Throwable> T writtenBy(Author author, Work<T, E> work) throws E {
        ThreadState thread = thread();
        Author outer = thread.author;
        String outerRow = thread.rowShard;
        thread.author = author;
        thread.rowShard = author.rowShard;
        try {
            return work.run();
        } finally {
            thread.author = outer;
            thread.rowShard = outerRow;
        }
    }

    /** The shard of the row of hand-written SQL that the caller is reading, if any. */
    public @Nullable String rowShard() {
        return thread().rowShard;
    }

    /** Has the select that Hibernate renders for the work routed and merged by its text, with no second tenant filter. */
    public <T extends @Nullable Object> T readingRendered(Supplier<T> work) {
        ThreadState thread = thread();
        return thread.within(thread.context, () -> {
            thread.readsRendered = true;
            return work.get();
        });
    }

    public boolean isReadingRendered() {
        return thread().readsRendered;
    }

    public boolean isPinned() {
        return pinnedShard(thread()) != null;
    }

    @Nullable
    String pinnedShard(ThreadState thread) {
        return thread.context.pinnedShard(scopes.current(), rules);
    }

    /** The pinned shard, or else where plain SQL on a partitioned table would go now. */
    public String presentShard() {
        String pinned = pinnedShard(thread());
        if (pinned != null) {
            return pinned;
        }
        Scope scope = scopes.current();
        String bound = transactions.defaultShard();
        return statements.route(plainTarget(scope, bound != null), scope, bound).shard();
    }

    /** The target that the scope and the transaction alone give. */
    Target plainTarget(@Nullable Scope scope, boolean bound) {
        return RoutingContext.ROOT.targetOf(Tables.MAPPED, scope, bound, rules);
    }

    /** The shard of the thread's latest statement or routed call, if it has made any. */
    public @Nullable String latestShard() {
        return thread().latestShard;
    }

    /** Whether SQL with no key is taken for a library's, and sent to the home shard. */
    public boolean sendsUnkeyedHome() {
        return rules.unkeyedGoesHome();
    }

    /** Whether the thread has a connection. If so it must not wait for other threads that need one. */
    public boolean holdsConnection() {
        return thread().connections.get() > 0;
    }

    /**
     * Runs work on a connection to the shard in auto-commit mode, outside the caller's transaction. On listed shards this
     * cannot deadlock, even while the thread holds other connections: see {@code ListedPool}. That does not extend to
     * another thread that the holder waits for, nor to an adopted data source, which has no reserves.
     */
    public <T extends @Nullable Object> T direct(String shard, SqlWork<Connection, T> work) {
        try (RoutedConnection connection = new GuardedConnection(this, shard)) {
            connection.setAutoCommit(true);
            T result = work.apply(connection);
            routeLocks.check();
            return result;
        } catch (SQLException failure) {
            throw new UncategorizedSQLException("Using shard '" + shard + "'", null, failure);
        }
    }

    /** A shard for a question that any shard can answer, such as the kind of database: home, unless that is down. */
    public String anyShard() {
        String home = router.topology().home();
        return isUp(home)
                ? home
                : pools.shards().stream().filter(this::isUp).findFirst().orElse(home);
    }

    public boolean isUp(String shard) {
        return admission.availability().isUp(Store.JDBC, shard);
    }

    public TransactionShards transactions() {
        return transactions;
    }

    public RoutingDataSource dataSource() {
        return dataSource;
    }

    /** Whether this is the routed data source, perhaps wrapped, and not another that the application has. */
    public boolean manages(@Nullable DataSource candidate) {
        return probe.leadsToShards(candidate);
    }

    public Decoration decoration() {
        return decoration;
    }

    public RoutingProbe probe() {
        return probe;
    }

    ThreadState thread() {
        return threads.get();
    }
}
