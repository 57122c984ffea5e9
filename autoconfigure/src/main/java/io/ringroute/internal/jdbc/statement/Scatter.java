package io.ringroute.internal.jdbc.statement;

import io.ringroute.RoutingException;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.jdbc.merge.MergedQuery;
import io.ringroute.internal.jdbc.merge.ScatteredStatement;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import io.ringroute.internal.jdbc.statement.Plan.Part;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Hands a select on several shards to the merge. */
final class Scatter implements ScatteredStatement, AutoCloseable {

    private final PlainStatement statement;
    private final Request request;
    private final Text text;
    private final boolean inTransaction;
    private final Map<String, BorrowedConnection> ofTransaction = new HashMap<>();
    private final MergedQuery query;

    /** Kept until the rows are closed, if more may be loaded from their shards. The rows themselves need no lock. */
    private @Nullable RouteLock lock;

    Scatter(Execution execution, Plan plan, boolean lastResort) throws SQLException {
        statement = execution.statement;
        Request given = plan.request();
        if (given.options().isUpdatable()) {
            throw new RoutingException("An updatable result set cannot be merged from several shards. Give the"
                    + " select its partition key, or run it in Partitions.onEachShard(...).");
        }
        // The merge may ask for a value after the application has set the next execution's.
        request = given.arguments() == null
                ? given
                : new Request(given.sql(), given.arguments().copy(), given.options());
        Part first = plan.parts().get(0);
        text = first.text();
        // Only the connection's own sessions have what SQL has set.
        inTransaction = statement.connection.inTransaction() || statement.connection.hasSettings();
        PlainStatements shared = statement.shared;
        query = new MergedQuery(
                shared.readings.of(text.sql()),
                shared.catalog,
                this,
                parameter -> text.value(parameter, request),
                shared.dispatcher,
                plan.call(),
                first.route(),
                lastResort);
        if (inTransaction) {
            for (Part part : plan.parts()) {
                ofTransaction.put(part.shard(), execution.reach(plan, part));
            }
        }
    }

    Rows execute(RouteLock routes) throws SQLException {
        statement.connection.closeWithConnection(statement, true);
        ResultSet rows = query.execute();
        lock = statement.connection.isForMapper() && routes.share() ? routes : null;
        return new Rows(statement, rows, query::shard);
    }

    void cancel() {
        query.cancel();
    }

    @Override
    public void close() {
        statement.connection.closeWithConnection(statement, false);
        query.close();
        if (lock != null) {
            lock.close();
            lock = null;
        }
    }

    @Override
    public Statement statement() {
        return statement.view;
    }

    @Override
    public void bind(PreparedStatement target, int position, int parameter) throws SQLException {
        text.bind(target, position, parameter, request);
    }

    @Override
    public boolean inTransaction() {
        return inTransaction;
    }

    @Override
    public boolean isForMapper() {
        return statement.connection.isForMapper();
    }

    @Override
    public boolean hasWritten(String shard) {
        return statement.connection.hasWritten(shard) || statement.connection.hasSettings();
    }

    @Override
    public PreparedStatement prepareInTransaction(String shard, String sql, int resultSetType) throws SQLException {
        return statement.connection.prepareOn(Objects.requireNonNull(ofTransaction.get(shard)), sql, resultSetType);
    }

    @Override
    public Connection open(String shard) throws SQLException {
        return statement.connection.open(shard);
    }
}
