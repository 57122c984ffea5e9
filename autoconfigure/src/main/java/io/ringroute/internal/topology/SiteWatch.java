package io.ringroute.internal.topology;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.TopologyFormat.Copy;
import io.ringroute.internal.placement.TopologyRecord;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Checks each site at intervals for an outage, a recovery or a newer record. */
final class SiteWatch implements AutoCloseable {

    private final Records records;
    private final Availability availability;
    private final boolean adopt;
    private final Supplier<TopologyRecord> known;
    private final Consumer<TopologyRecord> found;
    private final ExecutorService checkers = Executors.newCachedThreadPool(Threads.named("check"));
    private final ScheduledExecutorService clock = Executors.newSingleThreadScheduledExecutor(Threads.named("watch"));
    private final Set<Site> beingChecked = ConcurrentHashMap.newKeySet();
    private final Map<Store, Consumer<String>> furtherChecks = new ConcurrentHashMap<>();

    /**
     * @param known gives the record that this instance routes by
     * @param found is given each site's record, which may be newer
     */
    SiteWatch(
            Records records,
            Availability availability,
            boolean adopt,
            Supplier<TopologyRecord> known,
            Consumer<TopologyRecord> found) {
        this.records = records;
        this.availability = availability;
        this.adopt = adopt;
        this.known = known;
        this.found = found;
    }

    void onCheck(Store store, Consumer<String> check) {
        furtherChecks.put(store, check);
    }

    /** Makes the stores' further checks once, and then repeats the whole check in the background. */
    void start(Duration interval) {
        List<Site> up = records.sites().stream().filter(this::isUp).toList();
        Site.askAll(up, this::checkFurther).forEach((site, answer) -> {
            try {
                Threads.await(answer);
            } catch (ShardUnavailableException down) {
                availability.markDown(site, down);
            }
        });
        long millis = interval.toMillis();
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
            records.checkLateComer(site);
            TopologyRecord ours = known.get();
            Copy copy = records.read(site);
            if (copy == null) {
                Records.checkUnrecorded(site, ours, adopt);
            } else {
                Records.checkIdentity(site, copy, ours);
            }
            if (copy == null || copy.record().version() < ours.version() || records.isRestored(site, copy, ours)) {
                copy = records.raise(site, ours);
            }
            found.accept(copy.record());
            if (!isUp(site)) {
                site.store().prepare(site.shard());
            }
            checkFurther(site);
            availability.markUp(site);
        } catch (RuntimeException failure) {
            if (!checkers.isShutdown()) {
                availability.markDown(site, failure);
            }
        }
    }

    private Site checkFurther(Site site) {
        furtherChecks.getOrDefault(site.store().kind(), shard -> {}).accept(site.shard());
        return site;
    }

    private boolean isUp(Site site) {
        return availability.isUp(site.store().kind(), site.shard());
    }

    @Override
    public void close() {
        Threads.stop(List.of(clock, checkers));
    }
}
