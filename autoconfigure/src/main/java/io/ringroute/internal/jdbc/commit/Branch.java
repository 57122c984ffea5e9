package io.ringroute.internal.jdbc.commit;

import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import io.ringroute.internal.topology.Secrets;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** One database's part of a transaction. */
final class Branch {

    private static final Log LOG = LogFactory.getLog(Branch.class);
    private static final int MAX_UNREAD = 32;
    private static final int XA_OUTSIDE = 1400;

    private enum State {
        ACTIVE,
        PREPARED,
        ENDED
    }

    final BorrowedConnection borrowed;
    final Database database;
    private final Connection connection;

    /** Texts that have run. They are read only if a second database joins, so that most transactions never pay for it. */
    private final List<@Nullable String> unread = new ArrayList<>(4);

    private Effect effect = Effect.READS;
    private State state = State.ACTIVE;

    /** Null until the branch is begun by XA, or prepared. */
    private @Nullable BranchName name;

    /** A deadlock that has rolled this database back, after which the others must not commit. */
    @Nullable
    SQLException undoneBy;

    private boolean ownIsolation;
    private boolean limitsLockWaits;
    private List<String> undo = List.of();

    Branch(BorrowedConnection borrowed, Database database) {
        this.borrowed = borrowed;
        this.database = database;
        connection = borrowed.connection;
    }

    void note(@Nullable String sql) {
        if (effect != Effect.WRITES && !unread.contains(sql) && unread.add(sql) && unread.size() > MAX_UNREAD) {
            effect();
        }
    }

    void note(Effect more) {
        effect = effect.isAtLeast(more) ? effect : more;
    }

    Effect effect() {
        for (String sql : unread) {
            note(Effect.of(sql));
            ownIsolation |= Effect.raisesIsolation(sql);
        }
        unread.clear();
        return effect;
    }

    /** Whether a statement has set a strict isolation level on this database alone. */
    boolean hasOwnIsolation() {
        effect();
        return ownIsolation;
    }

    /** Asks the server whether the branch wrote, if that is not known. Fails if PostgreSQL has aborted the branch. */
    void clarify() throws SQLException {
        Protocol protocol = database.protocol();
        if (protocol != null
                && (effect() == Effect.CALLS || (effect == Effect.UNKNOWN && protocol == Protocol.POSTGRESQL))) {
            effect = Sql.texts(connection, protocol.findWrites()).isEmpty() ? Effect.LOCKS : Effect.WRITES;
        } else if (effect == Effect.LOCKS) {
            // The locks of a lost connection have protected nothing.
            Sql.run(connection, "select 1");
        }
    }

    void startXa(BranchName xid) throws SQLException {
        try {
            Sql.run(connection, "xa start '%s'", xid);
        } catch (SQLException failure) {
            if (failure.getErrorCode() != XA_OUTSIDE) {
                throw failure;
            }
            // A question about metadata has begun a local transaction.
            connection.rollback();
            Sql.run(connection, "xa start '%s'", xid);
        }
        name = xid;
    }

    void limitLockWaits(Duration limit) throws SQLException {
        Protocol protocol = database.protocol();
        if (!limitsLockWaits && protocol != null) {
            apply(protocol.lockTimeout(limit));
            limitsLockWaits = true;
        }
    }

    void apply(Protocol.@Nullable Setting setting) throws SQLException {
        if (setting != null && (setting.undo() == null || !undo.contains(setting.undo()))) {
            Sql.run(connection, setting.apply());
            if (setting.undo() != null) {
                undo = new ArrayList<>(undo);
                undo.add(setting.undo());
            }
        }
    }

    /** @param savepoint null to undo all of the branch's work, after which it can be used again */
    void rollbackTo(@Nullable Savepoint savepoint) throws SQLException {
        limitsLockWaits = false;
        if (savepoint != null) {
            connection.rollback(savepoint);
            return;
        }
        rollbackActive();
        unread.clear();
        effect = Effect.READS;
        if (name != null) {
            startXa(name);
        }
    }

    void prepare(BranchName as, Duration silence) throws SQLException {
        Protocol protocol = database.requireProtocol();
        if (protocol == Protocol.XA) {
            // Nobody else can finish an XA branch while the session that prepared it lives.
            apply(protocol.silenceTimeout(silence));
        }
        name = as;
        for (String step : protocol.prepare) {
            Sql.run(connection, step, as);
        }
        state = State.PREPARED;
    }

    void commit() throws SQLException {
        if (state == State.PREPARED) {
            finishPrepared(true);
        } else if (name != null) {
            Sql.run(connection, "xa end '%s'", name);
            Sql.run(connection, "xa commit '%s' one phase", name);
        } else {
            connection.commit();
        }
        ended();
    }

    /** Does nothing if the branch has ended. After a failure, the server or a recovery rolls the branch back. */
    void rollback() throws SQLException {
        try {
            if (state == State.PREPARED) {
                finishPrepared(false);
            } else if (state != State.ENDED) {
                rollbackActive();
            }
            ended();
        } catch (SQLException failure) {
            if (name == null && undo.isEmpty()) {
                state = State.ENDED;
                borrowed.rethrowUnlessLost(failure);
            } else {
                abandon(failure);
            }
        }
    }

    private void rollbackActive() throws SQLException {
        if (name == null || database.protocol() != Protocol.XA) {
            connection.rollback();
            return;
        }
        try {
            Sql.run(connection, "xa end '%s'", name);
        } catch (SQLException endedAlready) {
            LOG.trace("A deadlock or a failed PREPARE has ended the branch.", endedAlready);
        }
        Sql.run(connection, "xa rollback '%s'", name);
    }

    private void finishPrepared(boolean commit) throws SQLException {
        Protocol protocol = database.requireProtocol();
        String sql = (commit ? protocol.commit : protocol.rollback).formatted(Objects.requireNonNull(name));
        switch (protocol) {
            case POSTGRESQL -> {
                connection.setAutoCommit(true);
                Sql.run(connection, sql);
                connection.setAutoCommit(false);
            }
            case XA -> Sql.run(connection, sql);
            case H2 -> {
                if (commit) {
                    connection.commit();
                } else {
                    connection.rollback();
                }
            }
        }
    }

    private void ended() {
        state = State.ENDED;
        try {
            for (String sql : undo) {
                Sql.run(connection, sql);
            }
            undo = List.of();
        } catch (SQLException failure) {
            abandon(failure);
        }
    }

    boolean hasEnded() {
        return state == State.ENDED;
    }

    /** Cuts the connection, which rolls an active branch back and leaves a prepared one to {@link Resolver}. */
    void abandon(Throwable reason) {
        LOG.debug(
                "A transaction gave up its connection to shard '" + borrowed.shard + "': " + Secrets.describe(reason));
        state = State.ENDED;
        undo = List.of();
        borrowed.abortNow();
        try {
            // H2 ignores an abort, and the pool would then roll a prepared branch back.
            connection.unwrap(Connection.class).close();
        } catch (SQLException closed) {
            LOG.trace("The connection has been closed already.", closed);
        }
    }
}
