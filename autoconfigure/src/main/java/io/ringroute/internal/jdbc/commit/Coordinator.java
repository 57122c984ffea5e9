package io.ringroute.internal.jdbc.commit;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.jdbc.commit.Decisions.Outcome;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.topology.PerShard;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.TopologyKeeper;
import java.security.SecureRandom;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/**
 * Commits a transaction that wrote to several databases.
 *
 * <p>One of them, the <em>decider</em>, is never prepared. The coordinator inserts a row into the decider's
 * {@link Decisions}, inside the transaction; prepares the others; commits the decider, which is the commit point; and
 * commits the others. {@link Resolver} finishes whatever stays prepared.
 *
 * <h2>Invariants</h2>
 *
 * <ol>
 *   <li><b>The row is inserted before any branch is prepared.</b> So whoever sees a prepared branch finds the row
 *       committed, or locked, or gone with a transaction that can never commit. The decider's server alone settles the
 *       outcome, and no clock or lease is involved.
 *   <li><b>A row is deleted only after every branch has been seen to be finished.</b>
 *   <li><b>A silent coordinator is ended by the decider's server</b>, which rolls the row back. That bounds the doubt.
 *   <li><b>On PostgreSQL the keyed shard decides</b>, so the fence of a move ends or finds every write to a moving row,
 *       also under a mover of 0.1.0. On any server a cut-over also waits for the prepared branches of its two shards.
 * </ol>
 */
public final class Coordinator {

    private static final Log LOG = LogFactory.getLog(Coordinator.class);

    /** What has just been done. The steps of a branch come once for each. */
    public enum Step {
        BEGUN,
        DECISION_WRITTEN,
        BRANCH_PREPARED,
        DECIDED,
        BRANCH_COMMITTED
    }

    final Duration lockTimeout;
    private final Duration commitTimeout;
    private final PerShard<Database> databases;
    private final SecureRandom random = new SecureRandom();
    private final LongAdder commits = new LongAdder();
    private volatile Consumer<Step> watcher = step -> {};

    public Coordinator(SqlShardStore store, TopologyKeeper keeper, Duration lockTimeout, Duration commitTimeout) {
        this.lockTimeout = lockTimeout;
        this.commitTimeout = commitTimeout;
        databases = store.registry()
                .attach(shard -> new Database(
                        shard, store, () -> keeper.current().record().id()));
    }

    public Participants begin(boolean readOnly) {
        return new Participants(this, readOnly);
    }

    /** Has the committing thread call the watcher after each step, so that a test can stop it there. */
    public void watch(Consumer<Step> watcher) {
        this.watcher = watcher;
    }

    /** How many transactions this instance has committed in two phases. */
    public long commits() {
        return commits.sum();
    }

    Database database(String shard) {
        return databases.get(shard);
    }

    Collection<Database> databases() {
        return databases.asMap().values();
    }

    String newId() {
        byte[] id = new byte[12];
        random.nextBytes(id);
        return HexFormat.of().formatHex(id);
    }

    /** After a failure the caller rolls back each branch that has not ended. */
    void commit(String id, Branch decider, List<Branch> others) throws SQLException {
        others.forEach(branch -> branch.database.requirePrepares());
        decider.database.requireDecides();
        watcher.accept(Step.BEGUN);
        Participants.on(decider, branch -> writeDecision(id, branch, others));
        watcher.accept(Step.DECISION_WRITTEN);
        for (Branch other : others) {
            Participants.on(other, branch -> prepare(branch, branch.database.name(decider.borrowed.shard, id)));
            watcher.accept(Step.BRANCH_PREPARED);
        }
        decide(id, decider, others);
        commits.increment();
        try {
            watcher.accept(Step.DECIDED);
            for (Branch branch : others) {
                commitOrAbandon(branch);
                watcher.accept(Step.BRANCH_COMMITTED);
            }
        } catch (RuntimeException | Error failure) {
            // Past the commit point nothing may be rolled back.
            LOG.warn("A transaction has committed, and will be finished in the background: "
                    + Secrets.describe(failure));
            others.stream().filter(branch -> !branch.hasEnded()).forEach(branch -> branch.abandon(failure));
        }
    }

    private void writeDecision(String id, Branch decider, List<Branch> others) throws SQLException {
        // A deferred constraint may wait for a lock at the commit.
        if (decider.database.protocol() == Protocol.POSTGRESQL) {
            decider.limitLockWaits(lockTimeout);
        }
        decider.apply(decider.database.requireProtocol().silenceTimeout(commitTimeout));
        try {
            Decisions.insert(
                    decider.borrowed.connection,
                    id,
                    others.stream().map(branch -> branch.borrowed.shard).toList());
        } catch (SQLException failure) {
            if (String.valueOf(failure.getSQLState()).startsWith("42")) {
                throw decider.database.cannotDecide(failure);
            }
            throw failure;
        }
    }

    private void prepare(Branch branch, BranchName name) throws SQLException {
        try {
            if (branch.database.protocol() == Protocol.POSTGRESQL) {
                branch.limitLockWaits(lockTimeout);
            }
            branch.prepare(name, commitTimeout);
        } catch (SQLException failure) {
            if (String.valueOf(failure.getMessage()).contains("max_prepared_transactions")) {
                throw Database.refusal(branch.database.needsPreparedTransactions());
            } else if ("0A000".equals(failure.getSQLState())) {
                throw Database.refusal("Shard '" + branch.borrowed.shard + "' said: " + Secrets.describe(failure)
                        + " Do that in a transaction of its own.");
            }
            throw failure;
        }
    }

    /** Returns if the decider has committed. A commit that fails may have done so all the same. */
    private void decide(String id, Branch decider, List<Branch> others) throws SQLException {
        try {
            decider.commit();
        } catch (SQLException | RuntimeException | Error failure) {
            Outcome outcome = outcomeOf(id, decider);
            if (outcome == Outcome.UNDECIDED) {
                others.forEach(branch -> branch.abandon(failure));
                throw new ShardUnavailableException(
                        decider.borrowed.shard,
                        "it gave no answer to the commit of a transaction on several databases. All of them will commit,"
                                + " or none, once it answers again. The cause: " + Secrets.describe(failure),
                        SqlFailures.withoutSecrets(failure));
            } else if (outcome == Outcome.ROLLED_BACK) {
                if (failure instanceof SQLException refused) {
                    throw decider.borrowed.explain(refused);
                }
                throw failure;
            }
        }
    }

    private static Outcome outcomeOf(String id, Branch decider) {
        try {
            decider.rollback();
            return decider.database.control(
                    connection -> Decisions.outcome(connection, decider.database.requireProtocol(), id));
        } catch (SQLException | RuntimeException unknown) {
            LOG.debug("The outcome of a commit is not known: " + Secrets.describe(unknown));
            return Outcome.UNDECIDED;
        }
    }

    /** For a branch whose failure can no longer change the outcome. */
    static void commitOrAbandon(Branch branch) {
        try {
            branch.commit();
        } catch (SQLException failure) {
            LOG.warn("A transaction has committed, but shard '" + branch.borrowed.shard
                    + "' did not confirm its part, which will be finished in the background: "
                    + Secrets.describe(failure));
            branch.abandon(failure);
        }
    }
}
