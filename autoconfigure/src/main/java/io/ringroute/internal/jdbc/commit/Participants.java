package io.ringroute.internal.jdbc.commit;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The databases that one transaction has used. With one, or with one that wrote, each commits in the ordinary way. With
 * several that wrote, {@link Coordinator} commits them together.
 */
public final class Participants {

    /** The text to enlist with for work that takes row locks, and changes nothing. */
    public static final String LOCKING = "select for update";

    /** MariaDB's code for a conflict that rolls the transaction back, as a deadlock does. */
    private static final int SNAPSHOT_CONFLICT = 1020;

    private final Coordinator coordinator;
    private final boolean readOnly;
    private final List<Branch> branches = new ArrayList<>(2);

    /** Null until a branch needs a name. */
    private @Nullable String id;

    private @Nullable SQLException doomedBy;

    Participants(Coordinator coordinator, boolean readOnly) {
        this.readOnly = readOnly;
        this.coordinator = coordinator;
    }

    /**
     * Call before each execution on the connection.
     *
     * @param sql null if the text is not known
     */
    public void enlist(BorrowedConnection borrowed, @Nullable String sql) throws SQLException {
        Branch branch = branchOf(borrowed);
        if (branches.size() == 1) {
            branch.note(sql);
            return;
        }
        if (Effect.endsTransaction(sql)
                || Effect.raisesIsolation(sql)
                || branches.get(0).hasOwnIsolation()) {
            throw new RoutingException(
                    "This transaction uses several databases, and a statement such as COMMIT, ROLLBACK or"
                            + " SET TRANSACTION reaches only one. Use @Transactional, or the Connection's own methods.");
        }
        if (branch.database.protocol() == Protocol.XA
                && Effect.commitsImplicitly(sql)
                && branches.stream().anyMatch(other -> !other.equals(branch) && other.effect() == Effect.WRITES)) {
            throw new RoutingException(
                    "This transaction has written to another database, and DDL, TRUNCATE, LOCK TABLES"
                            + " or BEGIN would commit only the part on shard '" + borrowed.shard
                            + "'. Run that outside the transaction.");
        }
        Effect effect = Effect.of(sql);
        branch.note(effect);
        // No server sees a deadlock that passes through another.
        if (effect != Effect.READS
                && !readOnly
                && branches.stream().anyMatch(other -> !other.equals(branch) && other.effect() != Effect.READS)) {
            branch.limitLockWaits(coordinator.lockTimeout);
        }
    }

    /** Bounds the database's waits for locks even if the transaction has used no other. */
    public void limitLockWaits(BorrowedConnection borrowed) throws SQLException {
        branchOf(borrowed).limitLockWaits(coordinator.lockTimeout);
    }

    /** Keeps the transaction from committing, because a part of a statement could not be undone. */
    public void doom(SQLException reason) {
        doomedBy = reason;
    }

    private Branch branchOf(BorrowedConnection borrowed) throws SQLException {
        for (int i = 0; i < branches.size(); i++) {
            if (branches.get(i).borrowed.equals(borrowed)) {
                return branches.get(i);
            }
        }
        Branch branch = new Branch(borrowed, coordinator.database(borrowed.shard));
        // XA must begin before the work. The first database does without, so it is the one that decides.
        if (!branches.isEmpty() && branch.database.protocol() == Protocol.XA && !readOnly) {
            branch.startXa(branch.database.name(branches.get(0).borrowed.shard, id()));
        }
        branches.add(branch);
        return branch;
    }

    private String id() {
        id = id != null ? id : coordinator.newId();
        return id;
    }

    /** Call when an execution has failed, which on PostgreSQL dooms that database's part. */
    public void failed(BorrowedConnection borrowed, SQLException failure) {
        for (Branch branch : branches) {
            if (branch.borrowed.equals(borrowed)) {
                branch.note(Effect.UNKNOWN);
                if (String.valueOf(failure.getSQLState()).startsWith("40")
                        || failure.getErrorCode() == SNAPSHOT_CONFLICT) {
                    branch.undoneBy = failure;
                }
            }
        }
    }

    /** Sets a savepoint on each database, and returns them by shard. */
    public Map<String, Savepoint> setSavepoints(@Nullable String name) throws SQLException {
        Map<String, Savepoint> savepoints = new HashMap<>();
        for (Branch branch : branches) {
            BorrowedConnection borrowed = branch.borrowed;
            savepoints.put(
                    borrowed.shard,
                    name == null ? borrowed.connection.setSavepoint() : borrowed.connection.setSavepoint(name));
        }
        return savepoints;
    }

    /** A database that joined after the savepoints were set loses all of its work. */
    public void rollbackTo(Map<String, Savepoint> savepoints) throws SQLException {
        for (Branch branch : branches) {
            branch.rollbackTo(savepoints.get(branch.borrowed.shard));
        }
    }

    public void release(Map<String, Savepoint> savepoints) throws SQLException {
        for (Branch branch : branches) {
            Savepoint savepoint = savepoints.get(branch.borrowed.shard);
            if (savepoint != null) {
                branch.borrowed.connection.releaseSavepoint(savepoint);
            }
        }
    }

    /** Whether the transaction may have changed anything on the shard. */
    public boolean hasWritten(String shard) {
        return branches.stream()
                .anyMatch(branch ->
                        branch.borrowed.shard.equals(shard) && branch.effect().isAtLeast(Effect.UNKNOWN));
    }

    public boolean includes(BorrowedConnection borrowed) {
        for (int i = 0; i < branches.size(); i++) {
            if (branches.get(i).borrowed.equals(borrowed)) {
                return true;
            }
        }
        return false;
    }

    /**
     * Commits on all databases or on none.
     *
     * @param keyedShard decides where there is a choice, so that no row that a rebalance may move is ever prepared
     */
    public void commit(@Nullable String keyedShard) throws SQLException {
        if (branches.size() == 1 && doomedBy == null) {
            on(branches.get(0), Branch::commit);
            return;
        }
        try {
            commitSeveral(keyedShard);
        } catch (SQLException | RuntimeException | Error failure) {
            try {
                rollback();
            } catch (SQLException also) {
                failure.addSuppressed(also);
            }
            throw failure;
        }
    }

    private void commitSeveral(@Nullable String keyedShard) throws SQLException {
        if (doomedBy != null) {
            throw doomedBy;
        }
        for (Branch branch : branches) {
            // PostgreSQL undoes no more than the work since the last savepoint, and refuses to go on by itself.
            if (branch.undoneBy != null && branch.database.protocol() != Protocol.POSTGRESQL) {
                throw branch.undoneBy;
            }
        }
        boolean contested = !readOnly
                && branches.stream()
                                .filter(branch -> branch.effect() != Effect.READS)
                                .count()
                        > 1;
        for (Branch branch : contested ? branches : List.<Branch>of()) {
            on(branch, Branch::clarify);
        }
        List<Branch> writers = new ArrayList<>(branches);
        writers.removeIf(branch -> !branch.effect().isAtLeast(readOnly ? Effect.WRITES : Effect.CALLS));
        Branch decider = writers.size() > 1 ? decider(writers, keyedShard) : null;
        List<Branch> others = new ArrayList<>(branches);
        others.removeIf(branch -> writers.contains(branch) || branch.equals(decider));
        // A reader goes first, since at SERIALIZABLE its commit may fail.
        for (Branch branch : others) {
            if (branch.effect() == Effect.READS || readOnly) {
                on(branch, Branch::commit);
            }
        }
        if (decider != null) {
            writers.remove(decider);
            coordinator.commit(id(), decider, writers);
        } else if (!writers.isEmpty()) {
            on(writers.get(0), Branch::commit);
        }
        for (Branch branch : others) {
            if (branch.effect() == Effect.LOCKS && !readOnly) {
                Coordinator.commitOrAbandon(branch);
            }
        }
    }

    private Branch decider(List<Branch> writers, @Nullable String keyedShard) {
        if (readOnly) {
            throw Database.refusal("It is marked read-only, and must not be.");
        } else if (branches.stream().anyMatch(branch -> branch.database.protocol() == Protocol.XA)) {
            return branches.get(0);
        }
        return writers.stream()
                .filter(branch -> branch.borrowed.shard.equals(keyedShard))
                .findFirst()
                .orElse(writers.get(0));
    }

    /** Rolls back each database that has not ended its part, even if one fails. */
    public void rollback() throws SQLException {
        SQLException first = null;
        for (Branch branch : branches) {
            try {
                branch.rollback();
            } catch (SQLException failure) {
                first = first == null ? failure : first;
            }
        }
        if (first != null) {
            throw first;
        }
    }

    interface Action {
        void run(Branch branch) throws SQLException;
    }

    /** Names the shard if the action finds it down. */
    static void on(Branch branch, Action action) throws SQLException {
        try {
            action.run(branch);
        } catch (SQLException failure) {
            throw branch.borrowed.explain(failure);
        }
    }
}
