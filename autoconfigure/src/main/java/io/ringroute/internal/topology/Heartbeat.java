package io.ringroute.internal.topology;

import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Writes one fresh text to all shard databases every second, by which {@link CloneCheck} sees that they are in use
 * together. The text's first line names the writer and the beat, and further lines name each database that gets the same
 * text. An instance stays silent while another does this for all of its databases, unless either claims to run alone.
 * An instance with one shard has nothing to show, and writes only to answer such a claim.
 */
final class Heartbeat implements AutoCloseable {

    static final long PERIOD_MILLIS = 1000;

    private static final String CLAIM = "single-instance";
    private static final long RECENT_NANOS = TimeUnit.MILLISECONDS.toNanos(4 * PERIOD_MILLIS);
    private static final Log LOG = LogFactory.getLog(Heartbeat.class);

    private final Supplier<List<ShardDatabase>> databases;
    private final Supplier<String> home;
    private final Availability availability;
    private final ScheduledExecutorService clock =
            Executors.newSingleThreadScheduledExecutor(Threads.named("check-clock"));
    private final ExecutorService writers = Executors.newCachedThreadPool(Threads.named("check-heartbeat"));
    private final Set<ShardDatabase> beingWritten = ConcurrentHashMap.newKeySet();
    private final Set<ShardDatabase> failing = ConcurrentHashMap.newKeySet();
    private final String instance = UUID.randomUUID().toString();
    private long beats;
    private @Nullable String last;
    private volatile boolean claimsToBeAlone;

    /** When the last two beats of other instances were read. A single one may be an old text in a database that was away. */
    private long heardLast = System.nanoTime() - RECENT_NANOS;

    private volatile long heardBefore = heardLast;

    Heartbeat(Supplier<List<ShardDatabase>> databases, Supplier<String> home, Availability availability) {
        this.home = home;
        this.databases = databases;
        this.availability = availability;
    }

    /** Whether the text's writer says that it has written the same to this database. */
    static boolean names(String text, ShardDatabase database) {
        return text.lines().anyMatch(line(database)::equals);
    }

    private static String line(ShardDatabase database) {
        return database.store().kind().id() + ":" + database.shard();
    }

    /** Makes every other instance write the heartbeat too, so that {@link #hearsAnotherInstance} can disprove the claim. */
    void claimToBeAlone() {
        claimsToBeAlone = true;
    }

    boolean hearsAnotherInstance() {
        return System.nanoTime() - heardBefore < RECENT_NANOS;
    }

    void start() {
        Future<?> unused = clock.scheduleWithFixedDelay(this::beat, 0, PERIOD_MILLIS, TimeUnit.MILLISECONDS);
    }

    private void beat() {
        List<ShardDatabase> up = databases.get().stream()
                .filter(database -> availability.isUp(database.store().kind(), database.shard())
                        && !beingWritten.contains(database))
                // The first is the one that is read, and every instance has the home shard.
                .sorted(Comparator.comparing(database -> !database.shard().equals(home.get())))
                .toList();
        if (up.isEmpty() || !isDue(up)) {
            return;
        }
        beats++;
        String text = instance + " " + beats + (claimsToBeAlone ? "\n" + CLAIM : "")
                + up.stream()
                        .filter(database -> !failing.contains(database))
                        .map(database -> "\n" + line(database))
                        .collect(Collectors.joining());
        last = text;
        beingWritten.addAll(up);
        up.forEach(database -> writers.execute(() -> write(database, text)));
    }

    private boolean isDue(List<ShardDatabase> up) {
        boolean severalShards = up.stream().map(ShardDatabase::shard).distinct().count() > 1;
        String before = last;
        try {
            last = up.get(0).store().readHeartbeat(up.get(0).shard());
        } catch (RuntimeException failure) {
            LOG.debug("The heartbeat could not be read: " + Secrets.describe(failure));
        }
        String found = last;
        if (before == null || found == null || found.equals(before) || found.startsWith(instance)) {
            return severalShards;
        }
        heardBefore = heardLast;
        heardLast = System.nanoTime();
        return found.lines().anyMatch(CLAIM::equals)
                || (severalShards && (claimsToBeAlone || !up.stream().allMatch(database -> names(found, database))));
    }

    /** A failure is left to the regular check to judge: a database that has become read-only still serves reads. */
    private void write(ShardDatabase database, String text) {
        try {
            database.store().writeHeartbeat(database.shard(), text);
            failing.remove(database);
        } catch (RuntimeException failure) {
            failing.add(database);
            LOG.debug("The heartbeat could not be written to " + database + ": " + Secrets.describe(failure));
        } finally {
            beingWritten.remove(database);
        }
    }

    /** Lets a beat that has begun reach every database, so that the next start finds them alike and need not watch. */
    @Override
    public void close() {
        Threads.stop(List.of(clock));
        writers.shutdown();
        try {
            writers.awaitTermination(PERIOD_MILLIS / 4, TimeUnit.MILLISECONDS);
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
        Threads.stop(List.of(writers));
    }
}
