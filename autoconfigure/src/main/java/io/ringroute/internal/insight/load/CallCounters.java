package io.ringroute.internal.insight.load;

import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Call;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Running totals of the calls that shards have served. The meters and the live load read the same ones. */
public final class CallCounters {

    private static final int TARGETINGS = Route.Targeting.values().length;
    private static final int KINDS = Store.values().length * TARGETINGS;

    /** What tells one counter from another. */
    record Labels(String shard, Store store, String operation, Route.Targeting targeting) {}

    /** The totals of one kind of call on one shard. */
    static final class Counter {

        final Labels labels;
        final LongAdder reads = new LongAdder();
        final LongAdder writes = new LongAdder();
        final LongAdder errors = new LongAdder();
        final LongAdder nanos = new LongAdder();

        /** Since the live load last reset it. */
        final AtomicLong slowest = new AtomicLong();

        private Counter(Labels labels) {
            this.labels = labels;
        }
    }

    private final Map<String, Map<String, AtomicReferenceArray<@Nullable Counter>>> byShardAndOperation =
            new ConcurrentHashMap<>();
    private final List<Counter> all = new CopyOnWriteArrayList<>();
    private final List<Consumer<Counter>> watchers = new ArrayList<>();

    @SuppressWarnings("EnumOrdinal") // Only as an index in memory, which saves two look-ups on every call.
    void add(Call call, Route.Targeting targeting, String shard, long nanos, boolean failed) {
        int kind = call.store().ordinal() * TARGETINGS + targeting.ordinal();
        var operations = byShardAndOperation.get(shard);
        var kinds = operations == null ? null : operations.get(call.operation());
        Counter counter = kinds == null ? null : kinds.get(kind);
        if (counter == null) {
            counter = create(new Labels(shard, call.store(), call.operation(), targeting), kind);
        }
        (call.write() ? counter.writes : counter.reads).increment();
        counter.nanos.add(nanos);
        if (failed) {
            counter.errors.increment();
        }
        if (nanos > counter.slowest.get()) {
            counter.slowest.accumulateAndGet(nanos, Math::max);
        }
    }

    List<Counter> all() {
        return all;
    }

    /** Tells the watcher of each counter, present and future. */
    synchronized void watch(Consumer<Counter> watcher) {
        watchers.add(watcher);
        all.forEach(watcher);
    }

    synchronized void forget(String shard) {
        byShardAndOperation.remove(shard);
        all.removeIf(counter -> counter.labels.shard().equals(shard));
    }

    private synchronized Counter create(Labels labels, int kind) {
        var kinds = byShardAndOperation
                .computeIfAbsent(labels.shard(), shard -> new ConcurrentHashMap<>())
                .computeIfAbsent(labels.operation(), operation -> new AtomicReferenceArray<>(KINDS));
        Counter existing = kinds.get(kind);
        if (existing != null) {
            return existing;
        }
        Counter counter = new Counter(labels);
        kinds.set(kind, counter);
        all.add(counter);
        watchers.forEach(watcher -> watcher.accept(counter));
        return counter;
    }
}
