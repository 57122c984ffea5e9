package io.ringroute.internal.jdbc.ids;

import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.Threads;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Gives out numeric ids that are unique over all shards.
 *
 * <p>Once the data is on several shards, their own counters are no longer used. Each instance {@linkplain Leases leases}
 * blocks of ids, {@linkplain Supply hands them out} from memory, and writes the id into the insert. So an id is known
 * before its shard is, and no move, new shard or restore can bring a counter back to a number that was given out. The
 * folder {@code statement} does this for all SQL; Hibernate's sequence and table generators call {@link #next}.
 */
public final class Ids implements AutoCloseable {

    static final long TICK_MILLIS = 1000;

    private static final Log LOG = LogFactory.getLog(Ids.class);

    private record Known(Counters counters, long version, int entities) {}

    private record Reserved(String counter, Deque<Long> ids) {}

    private final TopologyKeeper keeper;
    private final SqlShardStore store;
    private final SqlCatalog catalog;
    private final boolean disjoint;
    private final Leases leases;
    private final Set<Counters.Mapped> mapped = new CopyOnWriteArraySet<>();
    private final Map<String, Supply> supplies = new ConcurrentHashMap<>();
    private final Set<String> warned = ConcurrentHashMap.newKeySet();
    private final Set<String> prepared = ConcurrentHashMap.newKeySet();
    private final ReentrantLock reading = new ReentrantLock();
    private final AtomicBoolean ticking = new AtomicBoolean();
    private final ScheduledThreadPoolExecutor clock =
            new ScheduledThreadPoolExecutor(1, Threads.named("ids"), new ThreadPoolExecutor.DiscardPolicy());

    @SuppressWarnings("ThreadLocalUsage") // For each instance, so that two applications in a JVM stay apart.
    private final ThreadLocal<@Nullable Reserved> reserved = new ThreadLocal<>();

    private volatile @Nullable Known known;
    private volatile boolean leasing;
    private volatile boolean ledgerAsked;
    private volatile boolean started;

    /** @param disjoint whether the user has given each shard's counters a range of their own */
    public Ids(TopologyKeeper keeper, SqlShardStore store, SqlCatalog catalog, boolean disjoint) {
        this.keeper = keeper;
        this.store = store;
        this.catalog = catalog;
        this.disjoint = disjoint;
        leases = new Leases(keeper, store);
        isLeasing();
    }

    /**
     * Whether ids come from leases. That begins when the data is first spread, and never ends, because the shards' own
     * counters fall behind.
     */
    public boolean isLeasing() {
        if (leasing || disjoint) {
            return leasing;
        } else if (keeper.current().record().usesSeveralShards()) {
            leasing = true;
        } else if (!ledgerAsked && leases.isUp(keeper.current().home())) {
            if (leases.ledger.isInUse(keeper.current().home())) {
                leasing = true;
            }
            ledgerAsked = true;
        }
        return leasing;
    }

    /** Whether several shards are listed while all data is still on the home shard, whose own counters serve. */
    public boolean isAwaitingSpread() {
        return !disjoint && !isLeasing() && keeper.hasSeveralShards();
    }

    /** Whether the user keeps the shards' counters apart, so that Ringroute leaves them alone. */
    public boolean areDisjoint() {
        return disjoint;
    }

    /** Tells how an entity's ids are made. */
    public void declare(GeneratedIds ids, Class<?> type, boolean spread) {
        if (mapped.add(new Counters.Mapped(ids, maxOf(type), spread)) && started) {
            start();
        }
    }

    private static long maxOf(Class<?> type) {
        if (type == Integer.class || type == int.class) {
            return Integer.MAX_VALUE;
        } else if (type == Short.class || type == short.class) {
            return Short.MAX_VALUE;
        }
        return type == long.class || Number.class.isAssignableFrom(type) ? Long.MAX_VALUE : 0;
    }

    /** Called when every schema tool has run. Checks the rights that leasing needs, and leases the first blocks. */
    public void start() {
        started = true;
        if (!isLeasing() && !isAwaitingSpread()) {
            return;
        }
        Counters counters = counters();
        counters.warnings.forEach(this::warn);
        if (!counters.mistakes.isEmpty()) {
            throw counters.mistakes.get(0);
        } else if (counters.isEmpty()) {
            return;
        }
        try {
            for (String shard : store.shards()) {
                if (leases.isUp(shard) && !prepared.contains(shard)) {
                    leases.ledger.prepare(shard);
                    prepared.add(shard);
                }
            }
            for (Counter counter : counters.ofColumns) {
                if (!isLeasing()) {
                    leases.ownCounter(leases.home(), counter);
                } else if (!supplies.containsKey(counter.name())) {
                    supply(counter).maintain();
                    clock.execute(() -> quietly(() -> checkRepeats(counter)));
                }
            }
        } catch (ShardUnavailableException down) {
            LOG.info("Ids will be leased when the shard returns. " + down.getMessage());
        } catch (SetupException mistake) {
            throw mistake;
        } catch (RoutingException usedUp) {
            warn(String.valueOf(usedUp.getMessage()));
        }
        tick();
    }

    private void checkRepeats(Counter counter) {
        long id = leases.repeated(counter);
        if (id > 0) {
            warn("The id " + id + " of " + counter + " is on more than one shard. A migration, another program or an"
                    + " earlier release has left ids to the shards' own counters. Give such rows new ids.");
        }
    }

    /** The counters that are leased, or that will be once the data is spread. */
    public Counters counters() {
        Known now = known;
        if (now != null && now.version() == catalog.version() && now.entities() == mapped.size()) {
            return now.counters();
        }
        if (now == null) {
            // The catalog's first answer may make beans, so no lock is held for it.
            long version = catalog.version();
            List<Counters.Mapped> entities = List.copyOf(mapped);
            now = new Known(read(entities), version, entities.size());
            known = now;
        }
        reading.lock();
        try {
            long version = catalog.version();
            List<Counters.Mapped> entities = List.copyOf(mapped);
            now = known;
            if (now == null || now.version() != version || now.entities() != entities.size()) {
                now = new Known(read(entities), version, entities.size());
                known = now;
            }
            return now.counters();
        } finally {
            reading.unlock();
        }
    }

    private Counters read(List<Counters.Mapped> entities) {
        String home = keeper.current().home();
        ShardUnavailableException failure =
                new ShardUnavailableException(home, "no shard can list its counters.", null);
        for (String shard : Stream.concat(Stream.of(home), store.shards().stream())
                .filter(leases::isUp)
                .toList()) {
            try {
                Counters counters = new Counters(
                        store.control(shard, ServerCounters::read),
                        entities,
                        catalog,
                        name -> leases.ledger.isInUse(shard)
                                && leases.ledger.read(shard, name).mark() > 0);
                if (ticking.get() && started) {
                    counters.warnings.forEach(this::warn);
                    counters.mistakes.forEach(mistake -> warn(mistake.problem() + " " + mistake.remedy()));
                }
                return counters;
            } catch (ShardUnavailableException down) {
                failure = down;
            }
        }
        throw failure;
    }

    /** The counter that gives a generator's ids, or null if the shards' own do. */
    public @Nullable Counter counterOf(GeneratedIds ids) {
        return isLeasing() ? counters().of(ids) : null;
    }

    /** Whether the column's ids are leased once the data is spread, so that the shards' own counters do not matter. */
    public boolean willNumber(String table, String column) {
        return !disjoint && counters().ofColumn(table, column) != null;
    }

    /** The tables without leased ids whose sequences the SQL draws from. */
    public List<Relation> tablesNumberedBy(String sql) {
        return isLeasing() ? counters().numberedBy(sql) : List.of();
    }

    /** The first of so many new ids in a row. */
    public long next(Counter counter, long count) {
        return supply(counter).take(count);
    }

    /**
     * Tells the ids of this thread's next inserts that leave the counter's column to the database, so that a caller can
     * choose the shard by them. Replaces what the thread has reserved before.
     */
    public List<Long> reserve(Counter counter, int count) {
        long first = next(counter, count);
        List<Long> ids = LongStream.range(first, first + count).boxed().toList();
        reserved.set(new Reserved(counter.name(), new ArrayDeque<>(ids)));
        return ids;
    }

    /** The id of a row that is being inserted: the next that is {@linkplain #reserve reserved}, or else a new one. */
    public long forRow(Counter counter) {
        Reserved mine = reserved.get();
        if (mine == null || !mine.counter().equals(counter.name())) {
            return next(counter, 1);
        } else if (mine.ids().size() == 1) {
            reserved.remove();
        }
        return mine.ids().remove();
    }

    /** To be called before a row is inserted with an id that the application gives. Throws if it may be given out. */
    public void assigned(Counter counter, long id) {
        supply(counter).exclude(id);
    }

    private Supply supply(Counter counter) {
        Supply supply = supplies.get(counter.name());
        if (supply == null) {
            supply = supplies.computeIfAbsent(
                    counter.name(), name -> new Supply(counter, leases, () -> clock.execute(this::maintain)));
            tick();
        }
        supply.use(counter);
        return supply;
    }

    private void tick() {
        if (ticking.compareAndSet(false, true)) {
            Future<?> unused =
                    clock.scheduleWithFixedDelay(this::maintain, TICK_MILLIS, TICK_MILLIS, TimeUnit.MILLISECONDS);
        }
    }

    private void maintain() {
        quietly(() -> {
            if (started && isLeasing()) {
                counters().ofColumns.forEach(this::supply);
            }
        });
        supplies.values().forEach(supply -> quietly(supply::maintain));
    }

    /** An insert that finds no id tries again, and throws then. */
    private void quietly(Runnable work) {
        try {
            work.run();
        } catch (ShardUnavailableException down) {
            LOG.debug("Ids could not be leased: " + down.getMessage());
        } catch (RuntimeException failure) {
            if (!clock.isShutdown()) {
                warn("Ids could not be leased: " + Secrets.describe(failure));
            }
        }
    }

    private void warn(String message) {
        if (warned.add(message)) {
            LOG.warn(message);
        }
    }

    @Override
    public void close() {
        Threads.stop(List.of(clock));
        try {
            supplies.values().forEach(Supply::release);
        } catch (ShardUnavailableException | SetupException failure) {
            LOG.debug("The leased ids were not released: " + failure.getMessage());
        }
    }
}
