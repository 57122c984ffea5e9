package io.ringroute.internal.jdbc.commit;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.jdbc.commit.Decisions.Outcome;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.topology.Availability;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.Threads;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Collectors;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/**
 * Finishes the branches that a {@link Coordinator} of any instance has left prepared, and deletes the decisions that
 * nobody needs any more. Every instance runs one, and they need not agree on who does what.
 */
public final class Resolver implements AutoCloseable {

    private static final Log LOG = LogFactory.getLog(Resolver.class);
    private static final int ROUNDS_PER_CLEANING = 5;
    private static final Duration SETTLING = Duration.ofMillis(55);

    /** XA's code for a branch that had nothing to commit, and is now gone. */
    private static final int XA_ROLLED_BACK = 1402;

    /**
     * A branch that has stayed prepared.
     *
     * @param name as the server lists it
     */
    public record InDoubt(String shard, String name, String reason) {}

    private final Coordinator coordinator;
    private final Availability availability;
    private final ScheduledExecutorService thread =
            Executors.newSingleThreadScheduledExecutor(Threads.named("commits"));
    private final Map<String, List<InDoubt>> inDoubt = new ConcurrentHashMap<>();
    private final LongAdder resolved = new LongAdder();

    // Used by the one thread alone.
    private final Map<String, List<BranchName>> seen = new HashMap<>();
    private long rounds;
    private long cleanedAfter;

    public Resolver(Coordinator coordinator, Availability availability) {
        this.coordinator = coordinator;
        this.availability = availability;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A round throws nothing.
    public void start() {
        thread.scheduleWithFixedDelay(this::round, 0, 1, TimeUnit.SECONDS);
    }

    /** Says what would keep a transaction from writing to several databases. */
    public void warnOfObstacles() {
        for (Database database : reachable()) {
            attempt(database, () -> {
                String obstacle = database.obstacle();
                if (!obstacle.isEmpty()) {
                    LOG.warn("The application has tables without a partition key, and a transaction that writes them"
                            + " together with a tenant's rows needs two-phase commit. " + obstacle);
                }
            });
        }
    }

    /** As of the last round that reached each shard. */
    public List<InDoubt> inDoubt() {
        return inDoubt.values().stream().flatMap(List::stream).toList();
    }

    /** How many branches this instance has finished for a coordinator. */
    public long resolved() {
        return resolved.sum();
    }

    /** Waits a moment for the branches that are prepared on the shard now, and returns whether all have been finished. */
    public boolean settles(String shard) {
        return settles(shard, SETTLING);
    }

    /** As {@link #settles(String)}, but waits as long as a transaction may for a lock. */
    public boolean settlesWithinLockTimeout(String shard) {
        return settles(shard, coordinator.lockTimeout);
    }

    /** Stops the start if the shard's server cannot prepare a transaction. */
    public void requirePrepares(String shard, String reason) {
        String obstacle = coordinator.database(shard).obstacle();
        if (!obstacle.isEmpty()) {
            throw new SetupException(reason + " That needs two-phase commit.", obstacle);
        }
    }

    private boolean settles(String shard, Duration wait) {
        Database database = coordinator.database(shard);
        List<BranchName> left = new ArrayList<>(database.prepared());
        for (long pause = 1, waited = 0; waited < wait.toMillis() && !left.isEmpty(); waited += pause++) {
            Threads.sleep(pause);
            left.retainAll(database.prepared());
        }
        return left.isEmpty();
    }

    private List<Database> reachable() {
        return coordinator.databases().size() < 2
                ? List.of()
                : coordinator.databases().stream()
                        .filter(database -> availability.isUp(Store.JDBC, database.shard))
                        .toList();
    }

    private void round() {
        List<Database> databases = reachable();
        inDoubt.keySet()
                .removeIf(shard -> coordinator.databases().stream().noneMatch(each -> each.shard.equals(shard)));
        long finished = coordinator.commits() + resolved();
        Map<Database, Map<String, List<String>>> decisions = new HashMap<>();
        if (rounds++ % ROUNDS_PER_CLEANING == 0 || finished != cleanedAfter) {
            cleanedAfter = finished;
            databases.forEach(database -> attempt(database, () -> decisions.put(database, decisionsOf(database))));
        }
        // Listed after the decisions were read, so a branch of theirs that is not listed has been finished.
        Map<String, Set<String>> prepared = new HashMap<>();
        for (Database database : databases) {
            attempt(database, () -> {
                List<BranchName> branches = database.prepared();
                if (database.isBlind) {
                    // Another login may have left a branch there, which needs its decision.
                    return;
                }
                prepared.put(
                        BranchName.tag(database.shard),
                        branches.stream().map(BranchName::transaction).collect(Collectors.toSet()));
                resolve(database, branches);
            });
        }
        decisions.forEach((database, made) -> attempt(database, () -> clean(database, made, prepared)));
    }

    private static Map<String, List<String>> decisionsOf(Database database) {
        Protocol protocol = database.protocol();
        return database.control(connection ->
                protocol != null && Decisions.exists(connection, protocol) ? Decisions.read(connection) : Map.of());
    }

    private void clean(Database database, Map<String, List<String>> decisions, Map<String, Set<String>> prepared) {
        List<String> finished = decisions.entrySet().stream()
                .filter(decision -> decision.getValue().stream()
                        .allMatch(shard -> !prepared.getOrDefault(shard, Set.of(decision.getKey()))
                                .contains(decision.getKey())))
                .map(Map.Entry::getKey)
                .sorted()
                .toList();
        if (!finished.isEmpty()) {
            database.control(connection -> Decisions.delete(connection, finished));
        }
        if (finished.size() < decisions.size() || decisions.size() == Decisions.BATCH) {
            cleanedAfter = -1;
        }
    }

    /** Leaves a branch alone for one round, in which its own coordinator nearly always finishes it. */
    private void resolve(Database database, List<BranchName> branches) {
        List<BranchName> old = new ArrayList<>(branches);
        old.retainAll(seen.getOrDefault(database.shard, List.of()));
        seen.put(database.shard, branches);
        List<InDoubt> left = new ArrayList<>();
        for (BranchName branch : old) {
            String reason;
            try {
                reason = resolve(database, branch);
            } catch (RoutingException failure) {
                reason = Secrets.describe(failure);
            }
            if (!reason.isEmpty()) {
                left.add(new InDoubt(database.shard, branch.toString(), reason));
            }
        }
        inDoubt.put(database.shard, left);
    }

    /** Returns why the branch stays prepared, or nothing. */
    private String resolve(Database database, BranchName branch) {
        Database decider = coordinator.databases().stream()
                .filter(each -> BranchName.tag(each.shard).equals(branch.decider()))
                .findFirst()
                .orElse(null);
        if (decider == null) {
            return "The shard that has its decision is not in this instance's configuration.";
        } else if (!availability.isUp(Store.JDBC, decider.shard)) {
            return "Its decision is on shard '" + decider.shard + "', which is down.";
        }
        Outcome outcome = decider.control(
                connection -> Decisions.outcome(connection, decider.requireProtocol(), branch.transaction()));
        if (outcome == Outcome.UNDECIDED) {
            return "Its commit on shard '" + decider.shard + "' is still under way.";
        }
        String problem = finish(database, branch, outcome == Outcome.COMMITTED);
        if (problem.isEmpty()) {
            resolved.increment();
            LOG.info((outcome == Outcome.COMMITTED ? "Committed" : "Rolled back") + " the transaction " + branch
                    + ", which was left prepared on shard '" + database.shard + "'.");
        }
        // Another instance may have come first.
        return problem.isEmpty() || database.prepared().contains(branch) ? problem : "";
    }

    private static String finish(Database database, BranchName branch, boolean commit) {
        Protocol protocol = database.requireProtocol();
        return database.control(connection -> {
            try {
                Sql.run(connection, commit ? protocol.commit : protocol.rollback, branch);
                return "";
            } catch (SQLException failure) {
                if (SqlFailures.isConnectionLost(failure)) {
                    throw failure;
                }
                return failure.getErrorCode() == XA_ROLLED_BACK
                        ? ""
                        : "It cannot be finished yet: " + Secrets.describe(failure);
            }
        });
    }

    private static void attempt(Database database, Runnable work) {
        try {
            work.run();
        } catch (RuntimeException failure) {
            LOG.debug("The prepared transactions of shard '" + database.shard + "' could not be checked: "
                    + Secrets.describe(failure));
        }
    }

    @Override
    public void close() {
        Threads.stop(List.of(thread));
    }
}
