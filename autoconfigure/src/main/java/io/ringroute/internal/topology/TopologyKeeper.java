package io.ringroute.internal.topology;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.Placements;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.placement.TopologyFormat.Copy;
import io.ringroute.internal.placement.TopologyRecord;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.UnaryOperator;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Holds the current topology, changes it on every shard, and watches each shard for changes and outages. */
public final class TopologyKeeper implements AutoCloseable {

    private static final Log LOG = LogFactory.getLog(TopologyKeeper.class);

    private final List<ShardStore> stores;
    private final WantedTopology wanted;
    private final Placements placements;
    private final Records records;
    private final Availability availability;
    private final ExecutorService checkers = Executors.newCachedThreadPool(Threads.named("check"));
    private final ScheduledExecutorService clock = Executors.newSingleThreadScheduledExecutor(Threads.named("watch"));
    private final Set<Site> beingChecked = ConcurrentHashMap.newKeySet();
    private final ReentrantLock changing = new ReentrantLock();
    private final AtomicReference<Topology> current;

    /** False while an adoption is being checked: one that fails must leave no record behind. */
    private volatile boolean stored;

    /** Reads the record from the shards, or writes the first one. */
    public TopologyKeeper(List<ShardStore> stores, WantedTopology wanted, Placements placements) {
        this.stores = stores;
        this.wanted = wanted;
        this.placements = placements;
        records = new Records(stores, wanted.listed());
        availability = new Availability(stores);
        try {
            Agreement.Outcome outcome = stores.isEmpty()
                    ? new Agreement.Outcome(
                            TopologyRecord.first(Collections.min(wanted.shards()), wanted.rules()), false, Map.of())
                    : new Agreement(records, wanted, checkers).reach();
            stored = outcome.stored();
            outcome.unreachable().forEach(availability::markDown);
            current = new AtomicReference<>(new Topology(
                    outcome.record(), placements.build(outcome.record().rules())));
        } catch (RuntimeException refusal) {
            Threads.stop(List.of(checkers, clock));
            throw refusal;
        }
    }

    public Topology current() {
        return Objects.requireNonNull(current.get());
    }

    public WantedTopology wanted() {
        return wanted;
    }

    public Availability availability() {
        return availability;
    }

    public List<ShardStore> stores() {
        return stores;
    }

    /** Whether more than one shard is listed, which turns warnings about harmless habits into refusals. */
    public boolean hasSeveralShards() {
        return wanted.shards().size() > 1;
    }

    /** Whether the configuration asks for another placement than the data has. */
    public boolean isPending() {
        return !wanted.rules()
                .withoutIdleShards()
                .equals(current().record().rules().withoutIdleShards());
    }

    /** Records the key of a collection or table, or null for none. Refuses a change that would hide stored data. */
    public void declare(ShardStore store, String dataset, @Nullable KeyDefinition key) {
        if (!Objects.equals(current().keyOf(store.kind(), dataset), key)) {
            change(record -> {
                Topology latest = install(record);
                if (Objects.equals(latest.keyOf(store.kind(), dataset), key)) {
                    return record;
                }
                try {
                    KeyDeclarations.check(store, dataset, key, latest, wanted.adopt());
                } catch (SetupException refusal) {
                    // Another instance may have declared the same key and written with it since we read the record.
                    if (!stored
                            || records.raise(records.authority(record.home()), record)
                                    .record()
                                    .equals(record)) {
                        throw refusal;
                    }
                }
                return record.withKey(TopologyRecord.keyId(store.kind(), dataset), key);
            });
        }
    }

    /** Changes the record on the home shard and copies it to the others. The function may run more than once. */
    public Topology change(UnaryOperator<TopologyRecord> change) {
        changing.lock();
        try {
            if (!stored) {
                current.set(
                        new Topology(change.apply(current().record()), current().placement()));
                return current();
            }
            Topology changed = install(records.change(current().record(), change));
            for (Site site : records.sites()) {
                if (availability.isUp(site.store().kind(), site.shard())) {
                    copyTo(site, changed.record());
                }
            }
            return changed;
        } finally {
            changing.unlock();
        }
    }

    /** Called once every key is declared: stores an adopted record, and starts to watch the shards. */
    public void start(Duration checkInterval) {
        if (stores.isEmpty()) {
            return;
        }
        if (!stored) {
            TopologyRecord adopted = current().record();
            TopologyRecord agreed =
                    new Agreement(records, wanted, checkers).claim(adopted).record();
            current.set(new Topology(agreed, placements.build(agreed.rules())));
            stored = true;
        }
        long millis = checkInterval.toMillis();
        Future<?> unused = clock.scheduleWithFixedDelay(this::checkAll, millis, millis, TimeUnit.MILLISECONDS);
    }

    /** Each site has its own thread, so one that hangs delays no other. */
    private void checkAll() {
        for (Site site : records.sites()) {
            if (beingChecked.add(site)) {
                checkers.execute(() -> {
                    try {
                        check(site);
                    } finally {
                        beingChecked.remove(site);
                    }
                });
            }
        }
    }

    private void check(Site site) {
        try {
            TopologyRecord known = current().record();
            Copy copy = records.read(site);
            if (copy == null) {
                Records.checkUnrecorded(site, known, wanted.adopt());
            } else {
                Records.checkIdentity(site, copy, known);
            }
            if (copy == null || copy.record().version() < known.version()) {
                copy = records.raise(site, known);
            }
            install(copy.record());
            if (!availability.isUp(site.store().kind(), site.shard())) {
                site.store().prepare(site.shard());
                availability.markUp(site);
            }
        } catch (RuntimeException failure) {
            if (!checkers.isShutdown()) {
                availability.markDown(site, failure);
            }
        }
    }

    private void copyTo(Site site, TopologyRecord record) {
        try {
            records.raise(site, record);
        } catch (ShardUnavailableException down) {
            availability.markDown(site, down);
        }
    }

    private Topology install(TopologyRecord record) {
        while (true) {
            Topology old = current();
            if (record.version() <= old.version()) {
                return old;
            }
            boolean samePlacement = record.rules().equals(old.record().rules());
            Topology next = new Topology(record, samePlacement ? old.placement() : placements.build(record.rules()));
            if (current.compareAndSet(old, next)) {
                if (!samePlacement) {
                    LOG.info("Routing now follows topology version " + record.version() + ".");
                }
                return next;
            }
        }
    }

    @Override
    public void close() {
        Threads.stop(List.of(clock, checkers));
    }
}
