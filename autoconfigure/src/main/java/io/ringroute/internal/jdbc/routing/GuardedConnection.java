package io.ringroute.internal.jdbc.routing;

import static io.ringroute.internal.jdbc.routing.StatementOptions.DEFAULT;
import static io.ringroute.internal.jdbc.routing.StatementOptions.cursor;

import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.jdbc.routing.RoutingContext.Mode;
import io.ringroute.internal.jdbc.routing.RoutingContext.Tables;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.CallableStatement;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The connection that the application gets. A statement of an object mapper or a schema tool gets its shard at once, from
 * the call around it, and is wrapped in a guard. Any other is left to {@link PlainSql}.
 */
final class GuardedConnection extends RoutedConnection {

    /** The shard of the latest write, or of the latest statement with no table. */
    @Nullable
    String lastWrite;

    /** By table or sequence, the shard whose server has made its latest id. The empty name has the latest of any. */
    Map<String, String> shardsOfIds = Map.of();

    /** The shards of the latest select of a table. */
    List<String> lastRead = List.of();

    private @Nullable List<Statement> dependants;

    GuardedConnection(SqlRouter router, @Nullable String fixedShard) {
        super(router, fixedShard);
    }

    /** Null if the statement gets its shard at once. */
    private @Nullable ShardConnection byText(@Nullable String sql, boolean callable) throws SQLException {
        requireOpen();
        ThreadState thread = router.thread();
        if (fixedShard != null || thread.context.mode() == Mode.TOOL || !router.plainSql.isNeeded()) {
            return null;
        }
        Author author = thread.author;
        Tables announced = thread.announced(sql);
        if (author != null && author.kind != Author.Kind.MAPPER) {
            thread.next = null;
            return new ShardConnection(this, author, false);
        } else if (announced == Tables.PARTLY_HAND_WRITTEN) {
            thread.next = null;
            return new ShardConnection(this, Author.text(true, null), false);
        } else if (author != null && author.openStatements == 0) {
            return ofMapper(sql, thread);
        } else if (announced != Tables.UNKNOWN && (!callable || thread.context.isFollowing())) {
            // Outside a flush, a procedure that Hibernate calls is the application's.
            return ofMapper(sql, thread);
        }
        thread.takeTables(sql);
        return new ShardConnection(this, null, false);
    }

    private @Nullable ShardConnection ofMapper(@Nullable String sql, ThreadState thread) {
        if (sql == null || !router.plainSql.changesReferences(sql)) {
            return null;
        }
        thread.next = null;
        return new ShardConnection(this, Author.text(true, null), false);
    }

    private Statement plain(StatementOptions options) throws SQLException {
        return router.decoration().decorate(this, routed(options));
    }

    private Statement routed(StatementOptions options) throws SQLException {
        ShardConnection shards = byText(null, false);
        if (shards != null) {
            return router.plainSql.statement(shards, options);
        }
        try (RouteLock routeLock = shareLock()) {
            BorrowedConnection borrowed = route(null, routeLock);
            try {
                return new GuardedStatement<>(
                        watched(options.create(borrowed.connection), null), this, borrowed, routeLock);
            } catch (SQLException failure) {
                throw borrowed.explain(failure);
            }
        }
    }

    private PreparedStatement prepared(String sql, StatementOptions options) throws SQLException {
        return router.decoration().prepare(this, sql, text -> routed(text, options));
    }

    private PreparedStatement routed(String sql, StatementOptions options) throws SQLException {
        ShardConnection shards = byText(sql, options.callable());
        if (shards != null) {
            return router.plainSql.prepared(shards, sql, options);
        }
        try (RouteLock routeLock = shareLock()) {
            BorrowedConnection borrowed = route(sql, routeLock);
            if (sql.regionMatches(true, 0, "insert", 0, 6) && (options.returnsKeys() || sql.contains(" returning "))) {
                numberedOn("", borrowed.shard);
            }
            return guarded(borrowed, sql, options, routeLock);
        }
    }

    void numberedOn(String name, String shard) {
        shardsOfIds = shardsOfIds.isEmpty() ? new HashMap<>(4) : shardsOfIds;
        shardsOfIds.put(name, shard);
        shardsOfIds.put("", shard);
    }

    private CallableStatement callable(String sql, StatementOptions options) throws SQLException {
        return router.decoration()
                .prepareCall(this, sql, text -> (CallableStatement) routed(text, options.asCallable()));
    }

    /** A statement on a shard that the caller has routed, admitted and locked. */
    PreparedStatement unrouted(BorrowedConnection borrowed, String sql, StatementOptions options) throws SQLException {
        route = null;
        return guarded(borrowed, sql, options, null);
    }

    private PreparedStatement guarded(
            BorrowedConnection borrowed, String sql, StatementOptions options, @Nullable RouteLock routeLock)
            throws SQLException {
        try {
            PreparedStatement target = watched(options.prepare(borrowed.connection, sql), sql);
            PreparedStatement guarded = new GuardedPreparedStatement(target, sql, this, borrowed, routeLock);
            return options.callable() ? asCallable((CallableStatement) target, guarded) : guarded;
        } catch (SQLException failure) {
            throw borrowed.explain(failure);
        }
    }

    <S extends Statement> S watched(S physical, @Nullable String sql) {
        return router.decoration().watcher(this).wrap(physical, sql);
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

    /** A new connection with this one's settings, in auto-commit mode. */
    GuardedConnection sibling(@Nullable String shard) throws SQLException {
        GuardedConnection sibling = new GuardedConnection(router, shard);
        applySettings(sibling);
        sibling.setAutoCommit(true);
        return sibling;
    }

    void closeWith(Statement statement, boolean wanted) {
        dependants = dependants == null ? new ArrayList<>(1) : dependants;
        dependants.remove(statement);
        if (wanted) {
            dependants.add(statement);
        }
    }

    @Override
    public void close() throws SQLException {
        try {
            if (dependants != null) {
                for (Statement statement : List.copyOf(dependants)) {
                    statement.close();
                }
            }
        } finally {
            super.close();
        }
    }

    @Override
    public Statement createStatement() throws SQLException {
        return plain(DEFAULT);
    }

    @Override
    public Statement createStatement(int type, int concurrency) throws SQLException {
        return plain(cursor(type, concurrency, 0));
    }

    @Override
    public Statement createStatement(int type, int concurrency, int holdability) throws SQLException {
        return plain(cursor(type, concurrency, holdability));
    }

    @Override
    public PreparedStatement prepareStatement(String sql) throws SQLException {
        return prepared(sql, DEFAULT);
    }

    @Override
    public PreparedStatement prepareStatement(String sql, int type, int concurrency) throws SQLException {
        return prepared(sql, cursor(type, concurrency, 0));
    }

    @Override
    public PreparedStatement prepareStatement(String sql, int type, int concurrency, int holdability)
            throws SQLException {
        return prepared(sql, cursor(type, concurrency, holdability));
    }

    @Override
    public PreparedStatement prepareStatement(String sql, int generatedKeys) throws SQLException {
        return prepared(sql, DEFAULT.returning(generatedKeys));
    }

    @Override
    public PreparedStatement prepareStatement(String sql, int[] columns) throws SQLException {
        return prepared(sql, DEFAULT.returning(columns));
    }

    @Override
    public PreparedStatement prepareStatement(String sql, String[] columns) throws SQLException {
        return prepared(sql, DEFAULT.returning(columns));
    }

    @Override
    public CallableStatement prepareCall(String sql) throws SQLException {
        return callable(sql, DEFAULT);
    }

    @Override
    public CallableStatement prepareCall(String sql, int type, int concurrency) throws SQLException {
        return callable(sql, cursor(type, concurrency, 0));
    }

    @Override
    public CallableStatement prepareCall(String sql, int type, int concurrency, int holdability) throws SQLException {
        return callable(sql, cursor(type, concurrency, holdability));
    }
}
