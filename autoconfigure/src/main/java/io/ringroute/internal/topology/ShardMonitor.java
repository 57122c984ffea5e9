package io.ringroute.internal.topology;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.TopologyRecord;
import io.ringroute.internal.placement.format.TopologyFormat.Copy;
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

/** Checks each shard database at intervals for an outage, a recovery or a newer record. */
final class ShardMonitor implements AutoCloseable {

    private final Records records;
    private final Availability availability;
    private final boolean adopt;
    private final Supplier<TopologyRecord> known;
    private final Consumer<TopologyRecord> found;
    private final ExecutorService checkers = Executors.newCachedThreadPool(Threads.named("check"));
    private final ScheduledExecutorService clock = Executors.newSingleThreadScheduledExecutor(Threads.named("watch"));
    private final Set<ShardDatabase> beingChecked = ConcurrentHashMap.newKeySet();
    private final Map<Store, Consumer<String>> furtherChecks = new ConcurrentHashMap<>();

    /**
     * @param known gives the record that this instance routes by
     * @param found is given each database's record, which may be newer
     */
    ShardMonitor(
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
        List<ShardDatabase> up = records.databases().stream().filter(this::isUp).toList();
        ShardDatabase.askAll(up, this::checkFurther).forEach((database, answer) -> {
            try {
                Threads.await(answer);
            } catch (ShardUnavailableException down) {
                availability.markDown(database, down);
            }
        });
        long millis = interval.toMillis();
        Future<?> unused = clock.scheduleWithFixedDelay(this::checkAll, millis, millis, TimeUnit.MILLISECONDS);
    }

    /** Each database is checked on its own thread, so a check that hangs delays no other. */
    private void checkAll() {
        for (ShardDatabase database : records.databases()) {
            if (beingChecked.add(database)) {
                checkers.execute(() -> {
                    try {
                        check(database);
                    } finally {
                        beingChecked.remove(database);
                    }
                });
            }
        }
    }

    private void check(ShardDatabase database) {
        Availability.Status status = availability.statusOf(database);
        if (status == null) {
            return;
        }
        try {
            records.checkLateComer(database);
            TopologyRecord ours = known.get();
            Copy copy = records.read(database);
            if (copy == null) {
                Records.checkUnrecorded(database, ours, adopt);
            } else {
                Records.checkIdentity(database, copy, ours);
            }
            if (copy == null || copy.record().version() < ours.version() || records.isRestored(database, copy, ours)) {
                copy = records.raise(database, ours);
            }
            found.accept(copy.record());
            if (!isUp(database)) {
                database.store().prepare(database.shard());
            }
            checkFurther(database);
            availability.markUp(database, status);
        } catch (RuntimeException failure) {
            if (!checkers.isShutdown()) {
                availability.markDown(database, status, failure);
            }
        }
    }

    private ShardDatabase checkFurther(ShardDatabase database) {
        furtherChecks.getOrDefault(database.store().kind(), shard -> {}).accept(database.shard());
        return database;
    }

    private boolean isUp(ShardDatabase database) {
        return availability.isUp(database.store().kind(), database.shard());
    }

    @Override
    public void close() {
        Threads.stop(List.of(clock, checkers));
    }
}
