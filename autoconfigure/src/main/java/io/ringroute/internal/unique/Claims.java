package io.ringroute.internal.unique;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.rebalance.store.Membership;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.Threads;
import io.ringroute.internal.topology.TopologyKeeper;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Knows whether one store's unique values are claimed, and how far the claims can be trusted.
 *
 * <p>A <em>claim</em> is a record on the home shard, named by a value's digest, which says where the value was last seen.
 *
 * <ol>
 *   <li><b>A write holds the claim of each value that it stores</b>, until its records can be seen or never will be.
 *   <li><b>A claim that exists proves nothing.</b> The write then asks every shard for the value. So deletes, cascades
 *       and moves need not know of claims.
 *   <li><b>A claim that is missing lets a write take the value unasked</b>, but only while its index is <em>complete</em>:
 *       the latest {@link Census} found a claim for every record, and began when all instances knew of the index.
 *   <li><b>The setting is recorded, and every instance follows the record</b>, whatever its own setting is.
 * </ol>
 */
public final class Claims<I extends ClaimStore.Index> implements AutoCloseable {

    private static final Log LOG = LogFactory.getLog(Claims.class);
    private static final String ON = "global\n";
    private static final String COMPLETE = "complete";
    private static final String TAKING = "taking";

    /** What a claim names in place of a shard if several have the value. */
    public static final String SEVERAL = "";

    private static final int CHECKS_TO_HEAR = 3;
    private static final Duration START_WAIT = Duration.ofSeconds(10);
    private static final Duration LEAST_PAUSE = Duration.ofMinutes(1);

    /** Censuses that find nothing take no more than one part in this many of the time. */
    private static final int PAUSE_FACTOR = 100;

    private final ClaimStore<I> store;
    private final TopologyKeeper keeper;
    private final @Nullable Uniqueness setting;
    private final Duration interval;
    private final ScheduledExecutorService clock = Executors.newScheduledThreadPool(2, Threads.named("unique"));
    private final CompletableFuture<Boolean> firstCensus = new CompletableFuture<>();

    /** When this instance first saw each index in the record. */
    private final Map<String, Long> recordedAt = new ConcurrentHashMap<>();

    /** The indexes that a census of this instance has been through. */
    private volatile Set<String> counted = Set.of();

    private volatile Map<String, String> states = Map.of();
    private volatile List<String> clashes = List.of();
    private volatile boolean on;
    private volatile boolean polled;
    private volatile boolean hasNewIndex;
    private boolean switched;
    private boolean started;

    private final Object counting = new Object();
    private String sweptTo = "";
    private long countedVersion;
    private long nextCensus = System.nanoTime();
    private int retries;

    /** @param interval how often each instance reads the record */
    public Claims(ClaimStore<I> store, TopologyKeeper keeper, @Nullable Uniqueness setting, Duration interval) {
        this.store = store;
        this.keeper = keeper;
        this.setting = setting;
        this.interval = interval;
    }

    /** The first 32 digits of the text's SHA-256. */
    public static String digest(String text) {
        try {
            byte[] hash = MessageDigest.getInstance("SHA-256").digest(text.getBytes(StandardCharsets.UTF_8));
            return HexFormat.of().formatHex(hash, 0, 16);
        } catch (NoSuchAlgorithmException required) {
            throw new IllegalStateException(required);
        }
    }

    /** Whether writes must claim their values. */
    public boolean areOn() {
        if (!polled) {
            poll();
        }
        return on;
    }

    /** Whether unique indexes hold over all shards, or will when there are several. */
    public boolean areWanted() {
        return setting == Uniqueness.GLOBAL || areOn();
    }

    public boolean isComplete(I index) {
        return counted.contains(index.id()) && COMPLETE.equals(states.get(index.id()));
    }

    /** Whether {@link #locate} may have an answer. */
    public boolean canLocate(I index) {
        return on && counted.contains(index.id()) && isUp(keeper.current().home());
    }

    /**
     * The shards that have a value. The caller keeps data from moving. A value with no claim is sought on every shard,
     * because a migration or another program may have stored it since the last census.
     *
     * @param named the shard that the value's claim names, or null if it has no claim
     */
    public List<String> locate(I index, Value value, @Nullable String named) {
        return named != null && keeper.current().placement().owners().contains(named) && store.has(index, named, value)
                ? List.of(named)
                : store.holdersOf(index, List.of(value)).get(0);
    }

    /** The values that the latest census found on several shards. */
    public List<String> clashes() {
        return clashes;
    }

    /** Called when the schema is complete. Refuses what cannot hold, and gives a small database time to be taken in. */
    public void start() {
        synchronized (this) {
            if (started) {
                return;
            }
            started = true;
        }
        poll();
        try {
            if (on) {
                store.readIndexes();
            }
        } catch (ShardUnavailableException down) {
            LOG.debug("Unique indexes will be read when the shard returns. " + down.getMessage());
        }
        long pause = interval.toMillis();
        Future<?> unused = clock.scheduleWithFixedDelay(() -> quietly(this::poll), pause, pause, TimeUnit.MILLISECONDS);
        unused = clock.scheduleWithFixedDelay(() -> quietly(this::countIfDue), 0, pause, TimeUnit.MILLISECONDS);
        if (on) {
            Threads.await(firstCensus.completeOnTimeout(false, START_WAIT.toMillis(), TimeUnit.MILLISECONDS));
        }
    }

    private void quietly(Runnable work) {
        try {
            work.run();
        } catch (SetupException refusal) {
            LOG.warn(refusal.getMessage());
        } catch (RuntimeException failure) {
            LOG.debug("Unique values could not be checked: " + Secrets.describe(failure));
        }
    }

    private boolean isUp(String shard) {
        return keeper.availability().isUp(store.kind(), shard);
    }

    /** Reads the record, and once writes this instance's setting into it. */
    private synchronized void poll() {
        if (!keeper.hasSeveralShards() && !on) {
            polled = true;
            return;
        }
        String home = keeper.current().home();
        try {
            keeper.availability().require(store.kind(), home);
            String text = store.readState(home);
            if (!switched && setting == Uniqueness.GLOBAL) {
                store.prepare();
                // An instance that is about to be refused must not turn claims on for the others.
                if (started && text.isEmpty()) {
                    store.readIndexes();
                    record(ON);
                }
                text = text.isEmpty() ? ON : text;
            } else if (!switched && setting == Uniqueness.SHARD && !text.isEmpty()) {
                text = started ? record("") : text;
            }
            switched = started;
            follow(text);
        } catch (ShardUnavailableException down) {
            if (!polled) {
                on = setting != null ? setting == Uniqueness.GLOBAL : isOnElsewhere();
            }
        }
        polled = true;
    }

    private boolean isOnElsewhere() {
        for (String shard : keeper.shards().names()) {
            try {
                if (isUp(shard) && !store.readState(shard).isEmpty()) {
                    return true;
                }
            } catch (ShardUnavailableException down) {
                LOG.trace("Another shard may have the record.", down);
            }
        }
        return false;
    }

    private void follow(String text) {
        Map<String, String> read = text.lines()
                .map(line -> line.split(" ", -1))
                .filter(words -> words.length == 2)
                .collect(Collectors.toMap(words -> words[1], words -> words[0]));
        boolean isNew = !recordedAt.keySet().containsAll(read.keySet());
        states = read;
        on = !text.isEmpty();
        counted = on ? counted : Set.of();
        if (isNew && started) {
            // A migration of another instance has added it, and this one's writes must claim its values from now on.
            hasNewIndex |= !counted.containsAll(read.keySet());
            store.readIndexes();
        }
        recordedAt.keySet().retainAll(read.keySet());
        read.keySet().forEach(id -> recordedAt.putIfAbsent(id, System.nanoTime()));
    }

    /** The other shards' copies serve an instance that starts while the home shard is down. */
    private String record(String text) {
        String home = keeper.current().home();
        store.writeState(home, text);
        for (String shard : keeper.shards().names()) {
            if (!shard.equals(home) && isUp(shard)) {
                quietly(() -> store.writeState(shard, text));
            }
        }
        return text;
    }

    private synchronized void record(Map<String, String> next) {
        poll();
        if (on && !next.equals(states)) {
            follow(record(new TreeMap<>(next)
                    .entrySet().stream()
                            .map(each -> each.getValue() + " " + each.getKey() + "\n")
                            .collect(Collectors.joining("", ON, ""))));
        }
    }

    /** Has a census taken soon, because the application has made an index. */
    public void indexesChanged() {
        hasNewIndex = true;
    }

    private void countIfDue() {
        try {
            synchronized (counting) {
                var now = keeper.current().record();
                boolean hasMoved = now.version() != countedVersion && now.transition() == null;
                if (on
                        && now.shardsInUse().stream().allMatch(this::isUp)
                        && (hasMoved || hasNewIndex || System.nanoTime() - nextCensus >= 0)) {
                    count();
                }
            }
        } finally {
            firstCensus.complete(true);
        }
    }

    /** Takes a census now, and returns the {@link #clashes}. */
    public List<String> count() {
        synchronized (counting) {
            if (areOn() && countOnce()) {
                countOnce();
            }
            return clashes;
        }
    }

    /** Returns whether another census, taken at once, may find the indexes complete. */
    private boolean countOnce() {
        long start = System.nanoTime();
        long version = keeper.current().record().version();
        countedVersion = version;
        hasNewIndex = false;
        nextCensus = start + LEAST_PAUSE.toNanos();
        store.prepare();
        List<I> indexes = store.readIndexes();
        record(indexes.stream().collect(Collectors.toMap(I::id, index -> states.getOrDefault(index.id(), TAKING))));
        String home = keeper.current().home();
        Membership members = store.membership();
        boolean alone = members.others(home).isEmpty() && members.isMember(home);
        boolean besideOldRelease = !members.allReadFormat2(home);
        long heardBy = start - CHECKS_TO_HEAR * interval.toNanos();

        Census<I> census = new Census<>(store, sweptTo);
        Map<String, String> next = new TreeMap<>();
        for (I index : indexes) {
            boolean wasComplete = COMPLETE.equals(states.get(index.id()));
            int taken = census.takeIn(index, keeper.current().placement().owners());
            // A record that moves meanwhile may be passed over.
            boolean proves = keeper.current().record().version() == version
                    && (alone || heardBy - recordedAt.getOrDefault(index.id(), start) > 0);
            next.put(index.id(), taken == 0 && !besideOldRelease && (wasComplete || proves) ? COMPLETE : TAKING);
            if (taken > 0 && wasComplete) {
                LOG.warn(taken + " values of " + Census.describe(index) + " were written by a migration, another"
                        + " program or Ringroute 0.1.0. They are unique from now on, but were not checked then.");
            }
        }
        boolean steady = keeper.current().record().version() == version;
        if (steady) {
            sweptTo = census.sweep();
        }
        record(next);
        counted = steady ? next.keySet() : counted;
        if (!census.clashes().equals(clashes) && !census.clashes().isEmpty()) {
            LOG.warn("Unique values are on several shards. Change or delete all records but one of each:\n"
                    + String.join("\n", census.clashes()));
        }
        clashes = census.clashes();

        long took = System.nanoTime() - start;
        long pause = Math.max(LEAST_PAUSE.toNanos(), PAUSE_FACTOR * took);
        boolean isTaking = next.containsValue(TAKING) || !steady;
        long soon = Math.max(took, CHECKS_TO_HEAR * interval.toNanos()) << Math.min(retries / 2, 8);
        retries = isTaking ? retries + 1 : 0;
        nextCensus = System.nanoTime() + (isTaking ? Math.min(soon, pause) : pause);
        return isTaking && alone;
    }

    @Override
    public void close() {
        Threads.stop(List.of(clock));
    }
}
