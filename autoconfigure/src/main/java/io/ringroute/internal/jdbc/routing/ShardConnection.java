package io.ringroute.internal.jdbc.routing;

import io.ringroute.RoutingException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.routing.RoutingContext.Tables;
import io.ringroute.internal.jdbc.routing.RoutingContext.Target;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.scope.Scope;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** What one statement that is routed by its text needs of its connection, its transaction and the calls around it. */
public final class ShardConnection implements AutoCloseable {

    /** Where SQL goes that does not say where its rows are. */
    public record Usual(Route route, Access access) {}

    private final GuardedConnection routed;
    private final SqlRouter router;
    private final @Nullable Author author;

    /** Whether the statements commit by themselves, whatever transaction the thread has. */
    private final boolean detached;

    private @Nullable ShardConnection side;
    private @Nullable String outerRowShard;
    private boolean isReadingRows;
    private boolean isForMapper;

    ShardConnection(GuardedConnection routed, @Nullable Author author, boolean detached) {
        this.routed = routed;
        this.author = author;
        this.detached = detached;
        router = routed.router;
    }

    public Connection logical() {
        return routed;
    }

    public @Nullable Scope scope() {
        return router.scopes.current();
    }

    /** Whether Hibernate wrote the statement, and has given its own tables the tenant filter. */
    public boolean isFilteredByMapper() {
        return author != null && author.kind == Author.Kind.RENDERED;
    }

    /** Every route that the thread makes from now on stays locked until {@link #unlockRoutes}. */
    public RouteLock lockRoutes() {
        ThreadLocks.State state = router.thread().lock;
        isForMapper = author != null || state.isInCall();
        return router.routeLocks.enter(state);
    }

    /** Whether an object mapper may read the latest execution's rows, and load more from the shard of each. */
    public boolean isForMapper() {
        return isForMapper;
    }

    public void unlockRoutes(RouteLock lock) {
        router.routeLocks.leave(router.thread().lock, lock);
    }

    /** Refuses if there is none. */
    public Usual usual(@Nullable Scope scope, RouteLock lock) {
        ThreadState thread = router.thread();
        RoutingContext context = thread.context;
        routed.lockNewScope(context, scope, lock);
        String bound = routed.boundShard(thread);
        Target target = context.targetOf(Tables.UNKNOWN, scope, bound != null, router.rules);
        if (target == Target.PINNED_SHARD || target == Target.FOLLOWED_TRANSACTION) {
            boolean pinned = target == Target.PINNED_SHARD;
            List<String> shard = List.of(Objects.requireNonNull(pinned ? context.shard() : bound));
            return new Usual(
                    new Route(router.router.topology(), shard, Route.Targeting.SHARD, null),
                    pinned ? context.access() : Access.KEYED);
        }
        return new Usual(
                router.statements.lock(lock, target, scope, bound), target == Target.HOME ? Access.HOME : Access.KEYED);
    }

    /** Whether {@link #usual} has an answer outside any scope. */
    public boolean hasUsualShard() {
        ThreadState thread = router.thread();
        return thread.context.targetOf(Tables.UNKNOWN, null, routed.boundShard(thread) != null, router.rules)
                != Target.NO_KEY;
    }

    /** Whether the application has chosen a shard, and so knows that SQL with no key sees no other. */
    public boolean namesShard(@Nullable Scope scope) {
        return (scope != null && (scope.key() != null || scope.shard() != null)) || isOnGivenShard(scope);
    }

    /** Whether the SQL is in a repository method that a key argument has routed, or that runs once for each shard. */
    public boolean isOnGivenShard(@Nullable Scope scope) {
        ThreadState thread = router.thread();
        return thread.context.isOnGivenShard()
                && (thread.author == null || thread.author.openStatements == 0)
                && thread.context.pinnedShard(scope, router.rules) != null;
    }

    /** The shard whose copy of a table that nothing declares is meant, or null if nothing points to one. */
    public @Nullable String shardForUndeclared(@Nullable Scope scope) {
        ThreadState thread = router.thread();
        String bound = keyedShard();
        return switch (thread.context.targetOf(Tables.UNKNOWN, scope, bound != null, router.rules)) {
            case PINNED_SHARD -> thread.context.shard();
            case FOLLOWED_TRANSACTION, TRANSACTION -> bound;
            case SCOPE ->
                Objects.requireNonNull(scope).shard() != null
                        ? scope.shard()
                        : router.router
                                .routeOfKey(Objects.requireNonNull(scope.key()).text())
                                .shard();
            case HOME, HOME_TABLES, NO_KEY -> null;
        };
    }

    /** The shard that the transaction's keyed rows are on, if it has used any. */
    public @Nullable String keyedShard() {
        ThreadState thread = router.thread();
        if (thread.binding != null) {
            return thread.binding.keyedShard();
        }
        return routed.transaction != null ? routed.transactionShard() : routed.boundShard(thread);
    }

    /** The shard of the call around the statement, or else of the transaction. */
    public @Nullable String transactionShard() {
        ThreadState thread = router.thread();
        String pinned = router.pinnedShard(thread);
        return pinned != null ? pinned : routed.boundShard(thread);
    }

    /** Where the connection's latest write, or its latest statement with no table, went. */
    public @Nullable String shardOfLastWrite() {
        return routed.lastWrite;
    }

    public void wroteOn(String shard) {
        routed.lastWrite = shard;
    }

    /** See {@link GuardedConnection#shardsOfIds}. */
    public Map<String, String> shardsOfIds() {
        return routed.shardsOfIds;
    }

    public void numberedOn(String tableOrSequence, String shard) {
        routed.numberedOn(tableOrSequence, shard);
    }

    public List<String> shardsOfLastRead() {
        return routed.lastRead;
    }

    public void readOn(List<String> shards) {
        routed.lastRead = shards;
    }

    public SessionSettings session() {
        routed.session = routed.session != null ? routed.session : new SessionSettings();
        return routed.session;
    }

    /** Has a statement that has just run repeated on each other shard that the connection uses. */
    public void repeatElsewhere(SessionSettings.Setting setting, boolean repeatable, BorrowedConnection origin)
            throws SQLException {
        session().add(setting, repeatable, origin, routed.transaction != null);
    }

    /** If so, a connection from {@link #open} would not answer as this one does. */
    public boolean hasSettings() {
        return routed.session != null && !routed.session.all.isEmpty();
    }

    /** For a statement that is not to choose the transaction's shard. */
    public Access aside() throws SQLException {
        return needsSnapshot() ? Access.REFERENCE : Access.BESIDE;
    }

    /** For a setting with no usual shard. A read-only transaction with no shard would be read beside, without the setting. */
    public Access accessForSetting() throws SQLException {
        return router.transactions().roams() ? Access.KEYED : aside();
    }

    public boolean inTransaction() throws SQLException {
        return !detached && (routed.isInTransaction() || SqlTransactions.isBindable());
    }

    /** Whether the transaction is one that a repository method has begun for this statement alone. */
    public boolean isInOwnTransaction() {
        return router.context().ownTransaction() && keyedShard() == null && !hasSettings();
    }

    public boolean needsSnapshot() throws SQLException {
        return routed.needsSnapshot();
    }

    /** Narrows the route of a select from one table, if the select gives a unique value. */
    public Route byUniqueValue(
            @Nullable Dataset table, Route route, String sql, IntFunction<@Nullable Object> parameters)
            throws SQLException {
        Finders finders = router.decoration().finders();
        return table == null || (inTransaction() && needsSnapshot())
                ? route
                : finders.narrow(table, route, keyedShard(), () -> finders.valuesIn(sql, parameters));
    }

    public boolean hasWritten(String shard) {
        return routed.hasWritten(shard);
    }

    /** See {@link RoutedConnection#beginForOneWrite}. */
    public void beginForOneWrite() throws SQLException {
        routed.beginForOneWrite();
    }

    /** For a shard that {@link #reach} has given. */
    public void limitLockWaits(BorrowedConnection borrowed) throws SQLException {
        if (routed.transaction == null) {
            throw new RoutingException("A reference table is written on every shard, which needs a transaction if the"
                    + " pools turn auto-commit off. Use @Transactional.");
        }
        routed.transaction.participants.limitLockWaits(borrowed);
    }

    /** Rolls a statement that has failed back on each database. If that fails too, the transaction cannot commit. */
    public void undo(Savepoint start, Throwable failure) {
        try {
            routed.rollback(start);
        } catch (SQLException | RuntimeException also) {
            failure.addSuppressed(also);
            Objects.requireNonNull(routed.transaction)
                    .participants
                    .doom(new SQLException("A write to a reference table failed half-way.", "40000", failure));
        }
    }

    public void afterTransaction(Runnable action) {
        if (routed.transaction != null) {
            routed.transaction.afterwards = action;
        }
    }

    /** The same shards, on connections whose statements commit by themselves. They are kept until {@link #close}. */
    public ShardConnection outsideTransaction() throws SQLException {
        side = side != null ? side : new ShardConnection(routed.sibling(null), author, true);
        return side;
    }

    /** The physical connection, once any transaction has been allowed to use the shard in this way. */
    public BorrowedConnection reach(String shard, Access access, Subject subject, RouteLock lock) throws SQLException {
        routed.route = null;
        if (!detached) {
            return routed.reach(shard, access, subject, lock);
        }
        BorrowedConnection borrowed = routed.borrow(shard, router.thread());
        lock.check();
        return borrowed;
    }

    /** Each driver's statement that will be executed must pass through here. The text is null unless it is prepared. */
    public Statement watched(Statement physical, @Nullable String sql) {
        return routed.watched(physical, sql);
    }

    /** Runs a statement on the borrowed connection. The text is null if it is not known. */
    public <R> R execute(
            BorrowedConnection borrowed,
            @Nullable String sql,
            @Nullable Scope scope,
            Statement statement,
            SqlWork<Statement, R> work)
            throws SQLException {
        return routed.execute(borrowed, sql, scope, statement, work);
    }

    /** A query on the transaction's connection to a shard that {@link #reach} has given. It is not routed again. */
    public PreparedStatement prepareOn(BorrowedConnection borrowed, String sql, int resultSetType) throws SQLException {
        return routed.unrouted(borrowed, sql, StatementOptions.cursor(resultSetType, ResultSet.CONCUR_READ_ONLY, 0));
    }

    /** A new connection to one shard with this one's settings, in auto-commit mode. */
    public Connection open(String shard) throws SQLException {
        return routed.sibling(shard);
    }

    /** Whether a query gives a row. It sees the transaction's writes, also those to a copy of a reference table. */
    public boolean findsRow(
            String shard, RouteLock lock, String sql, SqlWork<PreparedStatement, PreparedStatement> binding)
            throws SQLException {
        boolean own = shard.equals(keyedShard());
        try (Connection other = own || hasSettings() || hasWritten(shard) ? null : open(shard);
                PreparedStatement query = other != null
                        ? other.prepareStatement(sql)
                        : prepareOn(
                                reach(shard, own ? Access.KEYED : aside(), Subject.UNKNOWN, lock),
                                sql,
                                ResultSet.TYPE_FORWARD_ONLY)) {
            query.setMaxRows(1);
            try (ResultSet row = binding.apply(query).executeQuery()) {
                return row.next();
            }
        }
    }

    /** A physical connection that is only asked about a statement's columns and parameters. */
    public Connection toDescribe(boolean needsHome) throws SQLException {
        return needsHome ? routed.physical(router.router.routeUnkeyed(scope()).shard()) : routed.any();
    }

    /** Tells an object mapper where to load the rest of the current row's entity from. */
    public void rowIsFrom(@Nullable String shard) {
        ThreadState thread = router.thread();
        outerRowShard = isReadingRows ? outerRowShard : thread.rowShard;
        isReadingRows = true;
        thread.rowShard = shard;
        if (author != null && author.rows != null && shard != null) {
            thread.latestShard = shard;
            author.rows.accept(shard);
        }
    }

    public void rowsEnded() {
        if (isReadingRows) {
            isReadingRows = false;
            router.thread().rowShard = outerRowShard;
            if (author != null && author.rows != null) {
                author.rows.accept(null);
            }
        }
    }

    /** Has the statement closed with the connection, because it holds connections of its own. */
    public void closeWithConnection(Statement statement, boolean wanted) {
        routed.closeWith(statement, wanted);
    }

    @Override
    public void close() throws SQLException {
        if (side != null) {
            side.routed.close();
        }
    }
}
