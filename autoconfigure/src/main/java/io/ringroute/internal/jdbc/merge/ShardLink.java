package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.jdbc.Cursors;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.Threads;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** One run's way to a shard, and the statements that are open on it. */
final class ShardLink {

    private static final Log LOG = LogFactory.getLog(ShardLink.class);

    final String shard;
    private final ScatteredStatement application;
    private final Engine engine;

    /** Null if the statements are the transaction's. */
    private final @Nullable Connection own;

    private final List<Statement> statements = new CopyOnWriteArrayList<>();
    private boolean streams;
    private @Nullable Statement running;
    private boolean closed;

    ShardLink(String shard, ScatteredStatement application, Engine engine, boolean inTransaction) throws SQLException {
        this.shard = shard;
        this.application = application;
        this.engine = engine;
        own = inTransaction ? null : application.open(shard);
        if (own != null) {
            own.setAutoCommit(true);
        }
    }

    /** A statement whose rows the driver reads all at once. */
    PreparedStatement prepare(BoundSql sql, int resultSetType) throws SQLException {
        PreparedStatement statement = own == null
                ? application.prepareInTransaction(shard, sql.text(), resultSetType)
                : own.prepareStatement(sql.text(), resultSetType, ResultSet.CONCUR_READ_ONLY);
        statements.add(statement);
        sql.bind(statement);
        return statement;
    }

    /** A statement whose rows the driver reads a few at a time. */
    PreparedStatement prepareStream(BoundSql sql) throws SQLException {
        if (own != null && !streams) {
            streams = true;
            Cursors.begin(own, engine);
        }
        PreparedStatement statement = prepare(sql, ResultSet.TYPE_FORWARD_ONLY);
        statement.setFetchSize(Cursors.fetchSize(engine, application.statement().getFetchSize(), own != null));
        return statement;
    }

    /** May run on any thread, and go on after the caller has given up. */
    ResultSet execute(PreparedStatement statement) throws SQLException {
        synchronized (this) {
            if (closed) {
                throw ShardReads.cancelled();
            }
            running = statement;
        }
        try {
            return statement.executeQuery();
        } finally {
            boolean abandoned;
            synchronized (this) {
                running = null;
                abandoned = closed;
            }
            if (abandoned) {
                release();
            }
        }
    }

    void close(Statement statement) throws SQLException {
        statements.remove(statement);
        statement.close();
    }

    void cancel() {
        for (Statement statement : statements) {
            quietly(statement::cancel);
        }
    }

    /** Does not wait for a statement that is still running, whose thread releases the connection. */
    void close() {
        synchronized (this) {
            if (closed) {
                return;
            }
            closed = true;
            Statement late = running;
            if (late != null) {
                // A driver cancels over a new connection, which a shard that does not answer would hold up.
                Threads.named("sql-cancel")
                        .newThread(() -> quietly(late::cancel))
                        .start();
                return;
            }
        }
        release();
    }

    private void release() {
        statements.forEach(this::quietly);
        statements.clear();
        Connection connection = own;
        if (connection != null) {
            if (streams) {
                quietly(() -> Cursors.end(connection, engine));
            }
            quietly(connection);
        }
    }

    /** The rows have been read or the failure has been thrown, and the other shards must still be released. */
    private void quietly(AutoCloseable step) {
        try {
            step.close();
        } catch (Exception failure) {
            LOG.debug("Ending a read of shard '" + shard + "' failed: " + Secrets.describe(failure));
        }
    }
}
