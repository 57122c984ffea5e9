package io.ringroute.internal.topology;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.key.SetupException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/**
 * Refuses URLs of which some lead to a running installation and others to copies of its databases. It only reads.
 *
 * <p>A copy has the same record as its original, so only the {@link Heartbeat} tells them apart: it goes on in the
 * original and does not arrive in the copy. Databases that show the same text pass at once. Others are watched until
 * they do, or until it is clear that nobody is writing, as after a restore or in a whole clone.
 */
final class CloneCheck {

    private static final Log LOG = LogFactory.getLog(CloneCheck.class);
    private static final long POLL_MILLIS = 100;
    private static final long QUIET_NANOS = TimeUnit.MILLISECONDS.toNanos(3 * Heartbeat.PERIOD_MILLIS);

    /** The first text may be old, and the last may still be on its way to the other database. */
    private static final int TEXTS_AS_PROOF = 4;

    /** A heartbeat in {@code live} says that it was written to {@code other} too, where it has not been seen. */
    private record Doubt(ShardDatabase live, ShardDatabase other) {

        Doubt reversed() {
            return new Doubt(/* live= */ other, /* other= */ live);
        }
    }

    private final List<ShardDatabase> databases;
    private final Map<ShardDatabase, Set<String>> seen = new HashMap<>();

    private CloneCheck(List<ShardDatabase> databases) {
        this.databases = new ArrayList<>(databases);
        databases.forEach(database -> seen.put(database, new HashSet<>()));
    }

    /** A database that cannot be reached is left out, and returned. */
    static Map<ShardDatabase, ShardUnavailableException> run(List<ShardDatabase> databases) {
        return databases.stream().map(ShardDatabase::shard).distinct().count() < 2
                ? Map.of()
                : new CloneCheck(databases).watch();
    }

    private Map<ShardDatabase, ShardUnavailableException> watch() {
        Map<ShardDatabase, ShardUnavailableException> unreachable = new HashMap<>();
        long evidence = 0;
        long lastChange = System.nanoTime();
        while (true) {
            read(unreachable);
            List<Doubt> doubts = doubts();
            doubts.stream().filter(doubt -> missed(doubt) >= TEXTS_AS_PROOF).forEach(CloneCheck::refuse);
            long now = doubts.stream().mapToLong(this::missed).sum();
            if (now != evidence) {
                evidence = now;
                lastChange = System.nanoTime();
            }
            if (doubts.isEmpty() || System.nanoTime() - lastChange > QUIET_NANOS) {
                doubts.stream()
                        .filter(doubt -> doubts.contains(doubt.reversed()))
                        .findFirst()
                        .ifPresent(CloneCheck::warn);
                return unreachable;
            }
            Threads.sleep(POLL_MILLIS);
        }
    }

    private void read(Map<ShardDatabase, ShardUnavailableException> unreachable) {
        ShardDatabase.askAll(
                        databases,
                        database -> Optional.ofNullable(database.store().readHeartbeat(database.shard())))
                .forEach((database, answer) -> {
                    try {
                        Threads.await(answer).ifPresent(textsOf(database)::add);
                    } catch (ShardUnavailableException down) {
                        unreachable.put(database, down);
                    }
                });
        databases.removeAll(unreachable.keySet());
    }

    private List<Doubt> doubts() {
        return databases.stream()
                .flatMap(live -> databases.stream().map(other -> new Doubt(live, other)))
                .filter(doubt -> Collections.disjoint(textsOf(doubt.live()), textsOf(doubt.other())))
                .filter(doubt -> missed(doubt) > 0)
                .toList();
    }

    private long missed(Doubt doubt) {
        return textsOf(doubt.live()).stream()
                .filter(text -> Heartbeat.names(text, doubt.other()))
                .count();
    }

    private Set<String> textsOf(ShardDatabase database) {
        return seen.getOrDefault(database, Set.of());
    }

    /** With nobody running, a copy at another address looks just like a restore. */
    private static void warn(Doubt doubt) {
        LOG.warn("The databases of " + doubt.live() + " and " + doubt.other()
                + " were last in use at different times. That is as expected after a restore, a crash or cloning."
                + " Otherwise their URLs may lead to two environments: check them before any rebalance.");
    }

    private static void refuse(Doubt doubt) {
        throw new SetupException(
                "The database of " + doubt.live() + " is in use by running instances that have another database as "
                        + doubt.other()
                        + ". So these URLs mix two environments, such as production and a clone of it. Nothing has been written.",
                "Give every shard the URL of one environment. If a shard's database is being replaced, first stop the instances that use the old one.");
    }
}
