package io.ringroute.internal.topology;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.Placements;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.placement.TopologyRecord;
import io.ringroute.internal.placement.format.TopologyFormat.Copy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Holds the current topology and changes it on every shard. Its {@link ShardMonitor} tells it of other instances' changes. */
public final class TopologyKeeper implements AutoCloseable {

    private static final Log LOG = LogFactory.getLog(TopologyKeeper.class);

    private final ShardRegistry shards;
    private final List<ShardStore> stores;
    private final WantedTopology wanted;
    private final Placements placements;
    private final Records records;
    private final Availability availability;
    private final ShardMonitor monitor;
    private final Heartbeat heartbeat;
    private final ReentrantLock changing = new ReentrantLock();
    private final AtomicReference<Topology> current;
    private final AtomicReference<CompletableFuture<@Nullable Void>> changed =
            new AtomicReference<>(new CompletableFuture<>());

    /** False while an adoption is being checked: one that fails must leave no record behind. */
    private volatile boolean stored;

    /** Reads the record from the shards, or writes the first one. */
    public TopologyKeeper(ShardRegistry shards, List<ShardStore> stores, WantedTopology wanted, Placements placements) {
        this.shards = shards;
        this.stores = stores;
        this.wanted = wanted;
        this.placements = placements;
        availability = new Availability(
                shards,
                stores,
                () -> changed.getAndSet(new CompletableFuture<>()).complete(null));
        records = new Records(shards, stores, wanted.listed(), placements, availability);
        heartbeat = new Heartbeat(records::databases, () -> current().home(), availability);
        TopologyRecord asWanted = TopologyRecord.first(Collections.min(wanted.shards()), wanted.rules());
        Future<TopologyBootstrap.Result> bootstrap = stores.isEmpty()
                ? CompletableFuture.completedFuture(new TopologyBootstrap.Result(asWanted, false, Map.of()))
                : Threads.start(Threads.named("agree"), new TopologyBootstrap(records, wanted)::reach);
        // The stored ring is nearly always the wanted one, so that is built while the shards answer.
        Topology expected = placements.next(null, asWanted);
        TopologyBootstrap.Result agreed = Threads.await(bootstrap);
        stored = agreed.stored();
        agreed.unreachable().forEach(availability::markDown);
        current = new AtomicReference<>(placements.next(expected, agreed.record()));
        monitor = new ShardMonitor(
                records, availability, wanted.adopt(), () -> current().record(), this::install);
        shards.keepWhile(shard -> current().record().shardsInUse().contains(shard));
    }

    public ShardRegistry shards() {
        return shards;
    }

    public Topology current() {
        return Objects.requireNonNull(current.get());
    }

    /** Completes once the current topology is another than this one, or a shard is found to be down. The future is shared, so never cancel it. */
    public CompletableFuture<@Nullable Void> changeAfter(Topology known) {
        CompletableFuture<@Nullable Void> next = Objects.requireNonNull(changed.get());
        return current().equals(known) ? next : CompletableFuture.completedFuture(null);
    }

    /** Adds to the check of each of the store's shards, which is made at the start too. A failure marks the shard down. */
    public void onCheck(Store store, Consumer<String> check) {
        monitor.onCheck(store, check);
    }

    /** Follows the home shard's copy at once, without waiting for the next check. */
    public Topology refresh() {
        return refresh(records.authority(current().home()));
    }

    /** Brings the database's copy and this instance's up to whichever is newer. */
    public Topology refresh(ShardDatabase database) {
        return stored ? install(records.raise(database, current().record()).record()) : current();
    }

    /** The database whose copy of the record every change is made on first. */
    public ShardDatabase authority() {
        return records.authority(current().home());
    }

    /** Asks every database. One that is in use must answer, because it may be the only one with the latest record. */
    public List<Restored> restored() {
        RecordCopies copies = RecordCopies.take(records);
        copies.unreachable().forEach((database, down) -> {
            if (current().record().shardsInUse().contains(database.shard())) {
                throw down;
            }
        });
        copies.copies().forEach((database, copy) -> {
            records.checkLateComer(database);
            Records.checkIdentity(database, copy, current().record());
        });
        copies.newest().ifPresent(this::install);
        TopologyRecord latest = current().record();
        List<Restored> restored = new ArrayList<>();
        for (ShardDatabase database : copies.copies().keySet()) {
            Copy copy = records.read(database);
            if (copy != null && records.isRestored(database, copy, latest)) {
                restored.add(new Restored(
                        database,
                        Records.underPresentName(database, copy),
                        records.missedMoves(database, copy, latest).flows()));
            }
        }
        return restored;
    }

    public void requireUnchanged(Restored restored) {
        Copy copy = records.read(restored.database());
        if (copy == null || copy.record().version() != restored.version()) {
            throw changedMeanwhile(restored);
        }
    }

    /** Overwrites the old record, so that every instance's next check lets the database take traffic. */
    public void readmit(Restored restored) {
        if (!records.write(restored.database(), restored.version(), current().record())) {
            throw changedMeanwhile(restored);
        }
    }

    private static SetupException changedMeanwhile(Restored restored) {
        return new SetupException(
                "The topology record of " + restored.database() + " has changed during the recovery.",
                "See whether another instance has recovered it, and otherwise ask again.");
    }

    /** For ringroute.rebalance.single-instance, which {@link #hearsAnotherInstance} then puts to the test. */
    public void claimToBeAlone() {
        heartbeat.claimToBeAlone();
    }

    /** Whether another instance has written the heartbeat in the last few seconds. */
    public boolean hearsAnotherInstance() {
        return heartbeat.hearsAnotherInstance();
    }

    public Placements placements() {
        return placements;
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

    /**
     * Whether this instance lists several shards, or another has begun to spread the data. Either turns warnings about
     * harmless habits into refusals.
     */
    public boolean hasSeveralShards() {
        return shards.hasSeveral() || current().record().usesSeveralShards();
    }

    /** Whether the configuration asks for another placement than the data has, or a rebalance has not ended. */
    public boolean isPending() {
        return current().record().transition() != null
                || !current().record().orphaned().isEmpty()
                || !wanted.rules()
                        .withoutIdleShards()
                        .equals(current().record().rules().withoutIdleShards());
    }

    /** Records the key of a collection or table, or null for none. Refuses a change that would hide stored data. */
    public void declare(ShardStore store, String dataset, @Nullable KeyDefinition key) {
        declare(store, dataset, key, Set.of());
    }

    /** Skips the unchecked shards, which are down, and whose data the caller will check when they return. */
    public void declare(ShardStore store, String dataset, @Nullable KeyDefinition key, Set<String> unchecked) {
        if (!Objects.equals(current().keyOf(store.kind(), dataset), key)) {
            change(record -> {
                Topology latest = install(record);
                if (Objects.equals(latest.keyOf(store.kind(), dataset), key)) {
                    return record;
                }
                try {
                    KeyDeclarations.check(store, dataset, key, latest, wanted.adopt(), unchecked);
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
        Topology next = changeAtHome(change);
        for (ShardDatabase database : records.databases()) {
            if (stored && availability.isUp(database.store().kind(), database.shard())) {
                copyTo(database, next.record());
            }
        }
        return next;
    }

    /** Leaves the other copies to {@link #refresh(ShardDatabase)} and the regular checks. */
    public Topology changeAtHome(UnaryOperator<TopologyRecord> change) {
        changing.lock();
        try {
            if (!stored) {
                current.set(
                        new Topology(change.apply(current().record()), current().placement()));
                return current();
            }
            return install(records.change(current().record(), change));
        } finally {
            changing.unlock();
        }
    }

    /** Called once every key is declared: stores an adopted record, and starts to monitor the shards. */
    public void start(Duration checkInterval) {
        if (stores.isEmpty()) {
            return;
        }
        if (!stored) {
            TopologyRecord adopted = current().record();
            TopologyRecord agreed =
                    new TopologyBootstrap(records, wanted).claim(adopted).record();
            current.set(placements.next(current(), agreed));
            stored = true;
        }
        monitor.start(checkInterval);
        heartbeat.start();
    }

    private void copyTo(ShardDatabase database, TopologyRecord record) {
        try {
            records.raise(database, record);
        } catch (ShardUnavailableException down) {
            availability.markDown(database, down);
        }
    }

    private Topology install(TopologyRecord record) {
        while (true) {
            Topology old = current();
            if (record.version() <= old.version()) {
                return old;
            }
            Topology next = placements.next(old, record);
            if (current.compareAndSet(old, next)) {
                changed.getAndSet(new CompletableFuture<>()).complete(null);
                if (!record.rules().equals(old.record().rules())) {
                    LOG.info("Routing now follows topology version " + record.version() + ".");
                }
                return next;
            }
        }
    }

    @Override
    public void close() {
        heartbeat.close();
        monitor.close();
    }
}
