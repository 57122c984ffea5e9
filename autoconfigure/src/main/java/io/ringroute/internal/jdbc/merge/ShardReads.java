package io.ringroute.internal.jdbc.merge;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.text.Parameters;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.relational.merge.Paging;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.Dispatcher;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The statements of one run of a merged select.
 *
 * <p>The calling thread borrows every connection, so that the pools' reserves keep it from a deadlock. The shards then run
 * their statements at once. In a transaction they run them in turn, on the transaction's connections.
 */
final class ShardReads implements AutoCloseable {

    final Engine engine;
    final ScatteredStatement application;
    final Parameters parameters;
    private final Dispatcher dispatcher;
    private final Call call;
    private final Route route;
    private final boolean inTransaction;
    private final int timeoutSeconds;
    private final long start = System.nanoTime();

    private final Map<String, ShardLink> byShard = new HashMap<>();
    private final List<ShardLink> links = new CopyOnWriteArrayList<>();
    private final IdentityHashMap<Fragment, BoundRows> gathered = new IdentityHashMap<>();
    private long memory;
    private @Nullable Boolean nullsAreLow;

    /** Where values are ranked, if the first shard's connection is busy with a stream. */
    private @Nullable ShardLink spare;

    private volatile boolean cancelled;

    ShardReads(
            Engine engine,
            ScatteredStatement application,
            Parameters parameters,
            Dispatcher dispatcher,
            Call call,
            Route route)
            throws SQLException {
        this.engine = engine;
        this.application = application;
        this.parameters = parameters;
        this.dispatcher = dispatcher;
        this.call = call;
        this.route = route;
        inTransaction = application.inTransaction();
        timeoutSeconds = application.statement().getQueryTimeout();
        memory = dispatcher.mergeMemory();
    }

    List<String> shards() {
        return route.shards();
    }

    boolean isMySqlFamily() {
        return engine == Engine.MARIADB || engine == Engine.MYSQL;
    }

    /** How many rows fit in the memory that is left. */
    int room() {
        return (int) Math.min(Integer.MAX_VALUE - 1, memory / Paging.ROW_BYTES);
    }

    /** On H2 this is a setting of the database. */
    boolean nullsAreLow() throws SQLException {
        if (nullsAreLow == null) {
            nullsAreLow = engine != Engine.H2
                    ? isMySqlFamily()
                    : ask(
                            sql("select v from (select 1 as v union all select null) u order by v"),
                            first -> first.next() && first.getObject(1) == null);
        }
        return nullsAreLow;
    }

    /** The most rows that the application wants. */
    long maxRows() throws SQLException {
        int rows = application.statement().getMaxRows();
        return rows > 0 ? rows : RowRange.ALL;
    }

    BoundSql sql(Object... pieces) throws SQLException {
        return new BoundSql(this).add(pieces);
    }

    /** All shards' rows of a part, which is run once however often the plan names it. */
    BoundRows gather(Fragment part) throws SQLException {
        BoundRows rows = gathered.get(part);
        if (rows == null) {
            BoundSql sql = sql(part);
            List<ResultSet> answers = load(sql, room() + 1, ResultSet.TYPE_FORWARD_ONLY);
            rows = BoundRows.like(this, sql, answers.get(0).getMetaData());
            for (int i = 0; i < answers.size(); i++) {
                while (answers.get(i).next()) {
                    spend(rows.add(answers.get(i)));
                }
                answers.get(i).close();
            }
            gathered.put(part, rows);
        }
        return rows;
    }

    private void spend(long bytes) {
        memory -= Math.max(Paging.ROW_BYTES, bytes);
        if (memory < 0) {
            throw new RoutingException("This query would hold more than " + dispatcher.mergeMemory() / Paging.ROW_BYTES
                    + " rows of the shards in memory (fewer, if they are over 1 KB): one for each shard's group, distinct"
                    + " value or row of a subquery, and each row of a table that nothing ties to the others. Narrow the"
                    + " query, filter or group such a table in a derived table, group by the partition key too, or raise"
                    + " ringroute.limits.merge-memory.");
        }
    }

    /** Each shard's answer, read whole. */
    List<ResultSet> load(BoundSql sql, int maxRows, int resultSetType) throws SQLException {
        return executeOn(shards(), link -> {
            PreparedStatement statement = link.prepare(sql, resultSetType);
            statement.setMaxRows(maxRows);
            return bounded(statement);
        });
    }

    /** The given shards' answers, as cursors. */
    List<ResultSet> stream(List<String> shards, BoundSql sql) throws SQLException {
        if (isMySqlFamily() && spare == null) {
            spare = open(route.shard(), false);
        }
        for (String shard : shards) {
            // Another statement on a stream's connection would make these drivers read all its rows into memory, or
            // fail.
            if (isMySqlFamily() && inTransaction && !application.hasWritten(shard)) {
                byShard.put(shard, open(shard, false));
            }
        }
        return executeOn(shards, link -> streaming(link, sql));
    }

    /** A second cursor on a shard, on a connection of its own. */
    ResultSet streamAgain(String shard, BoundSql sql) throws SQLException {
        ShardLink link = open(shard, false);
        return link.execute(streaming(link, sql));
    }

    /** The first shard's answer to a statement that any shard could answer. */
    ResultSet ask(BoundSql sql) throws SQLException {
        ShardLink link = linkTo(route.shard());
        return link.execute(bounded(link.prepare(sql, ResultSet.TYPE_FORWARD_ONLY)));
    }

    /** As {@link #ask}, for a short answer, which may be wanted while the application reads the rows. */
    <T> T ask(BoundSql sql, SqlWork<ResultSet, T> reader) throws SQLException {
        check();
        ShardLink link = spare != null ? spare : linkTo(route.shard());
        PreparedStatement statement = link.prepare(sql, ResultSet.TYPE_FORWARD_ONLY);
        try {
            statement.setQueryTimeout(scatterSeconds());
            return reader.apply(link.execute(statement));
        } finally {
            link.close(statement);
        }
    }

    private List<ResultSet> executeOn(List<String> shards, SqlWork<ShardLink, PreparedStatement> preparation)
            throws SQLException {
        Map<String, Supplier<ResultSet>> parts = new LinkedHashMap<>();
        for (String shard : shards) {
            ShardLink link = linkTo(shard);
            PreparedStatement statement = preparation.apply(link);
            parts.put(
                    shard,
                    () -> dispatcher.run(
                            call, route, shard, () -> UncheckedSqlException.wrapping(() -> link.execute(statement))));
        }
        check();
        return UncheckedSqlException.unwrapping(() -> inTransaction
                ? parts.values().stream().map(Supplier::get).toList()
                : dispatcher
                        .fanOut()
                        .allAtOnce(
                                shards,
                                shard ->
                                        Objects.requireNonNull(parts.get(shard)).get()));
    }

    /** Gives a statement what is left of the application's timeout, and at most the scatter's. */
    private PreparedStatement bounded(PreparedStatement statement) throws SQLException {
        check();
        statement.setQueryTimeout(timeoutSeconds > 0 ? Math.min(secondsLeft(), scatterSeconds()) : scatterSeconds());
        return statement;
    }

    /** MariaDB's timeout runs until the last row is read, so a stream has only the one that the application asked for. */
    private PreparedStatement streaming(ShardLink link, BoundSql sql) throws SQLException {
        PreparedStatement statement = link.prepareStream(sql);
        statement.setQueryTimeout(timeoutSeconds > 0 ? secondsLeft() : 0);
        return statement;
    }

    private int secondsLeft() {
        return (int) Math.max(1, timeoutSeconds - TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - start));
    }

    private int scatterSeconds() {
        return (int) Math.min(Short.MAX_VALUE, dispatcher.fanOut().timeout().toSeconds() + 1);
    }

    private ShardLink linkTo(String shard) throws SQLException {
        ShardLink link = byShard.get(shard);
        if (link == null) {
            link = open(shard, inTransaction);
            byShard.put(shard, link);
        }
        return link;
    }

    private ShardLink open(String shard, boolean transactions) throws SQLException {
        ShardLink link = new ShardLink(shard, application, engine, transactions);
        links.add(link);
        return link;
    }

    void check() throws SQLException {
        if (cancelled) {
            throw cancelled();
        }
    }

    static SQLException cancelled() {
        return new SQLException("The statement was cancelled.", "57014");
    }

    void cancel() {
        cancelled = true;
        links.forEach(ShardLink::cancel);
    }

    @Override
    public void close() {
        links.forEach(ShardLink::close);
        gathered.clear();
    }
}
