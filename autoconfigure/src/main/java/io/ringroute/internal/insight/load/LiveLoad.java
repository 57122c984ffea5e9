package io.ringroute.internal.insight.load;

import io.ringroute.internal.insight.Figures;
import io.ringroute.internal.insight.InsightProperties;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Admission;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.TrafficListener;
import io.ringroute.internal.topology.ShardRegistry;
import io.ringroute.internal.topology.Threads;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Is told of every call, and keeps the recent ones as a fixed number of slices. Callers only add to counters. A thread of
 * its own ends each slice, so callers never read a clock or wait for a reader.
 */
public final class LiveLoad implements TrafficListener, AutoCloseable {

    static final int SLICES = 60;

    /** A key that is left out has under 0.2% of its slice. */
    private static final int KEYS_IN_SLICE = 512;

    private static final int SHAPES_IN_SLICE = 128;

    private final CallCounters counters;
    private final boolean enabled;
    private final Duration window;
    private final LongSupplier clock;
    private final LongAdder targeted = new LongAdder();
    private final LongAdder scattered = new LongAdder();
    private final KeySketch keys = new KeySketch();
    private final ShapeSampler scatterShapes = new ShapeSampler();
    private final ShapeSampler otherShapes = new ShapeSampler();
    private final ScheduledExecutorService ticker = Executors.newSingleThreadScheduledExecutor(Threads.named("load"));

    private final Deque<LoadSlice> ended = new ArrayDeque<>();
    private Map<String, LoadSlice.Totals> totalsAtStart = Map.of();
    private long start;

    LiveLoad(CallCounters counters, InsightProperties settings, LongSupplier clock) {
        this.counters = counters;
        this.enabled = settings.liveLoad();
        this.window = settings.window();
        this.clock = clock;
        this.start = clock.getAsLong();
    }

    public static LiveLoad listenTo(
            Admission admission, ShardRegistry shards, CallCounters counters, InsightProperties settings) {
        LiveLoad load = new LiveLoad(counters, settings, System::nanoTime);
        admission.addListener(load);
        shards.onRemoved(load::forget);
        if (load.enabled) {
            long nanos = load.sliceNanos();
            Future<?> unused = load.ticker.scheduleWithFixedDelay(load::endSlice, nanos, nanos, TimeUnit.NANOSECONDS);
        }
        return load;
    }

    @Override
    public void routed(Call call, Route route) {
        if (!enabled) {
            return;
        }
        boolean scatter = route.targeting() == Route.Targeting.SCATTER;
        (scatter ? scattered : targeted).increment();
        if (route.key() != null) {
            keys.add(route.key());
        }
        // A write with no filter that does not scatter is an insert, which is no query.
        if (call.dataset() != null && (scatter || !call.write() || call.shape() != null)) {
            (scatter ? scatterShapes : otherShapes).offer(call.dataset(), call, route);
        }
    }

    @Override
    public void executed(Call call, Route.Targeting targeting, String shard, long nanos, boolean failed) {
        counters.add(call, targeting, shard, nanos, failed);
    }

    boolean isEnabled() {
        return enabled;
    }

    long sliceNanos() {
        return window.toNanos() / SLICES;
    }

    synchronized void endSlice() {
        ended.addLast(read(true));
        if (ended.size() > SLICES) {
            ended.removeFirst();
        }
    }

    /** The window, oldest first, ending with the slice that is still open. */
    public synchronized List<LoadSlice> slices() {
        return Stream.concat(ended.stream(), Stream.of(read(false))).toList();
    }

    private synchronized void forget(String shard) {
        counters.forget(shard);
        totalsAtStart = new HashMap<>(totalsAtStart);
        totalsAtStart.remove(shard);
    }

    private LoadSlice read(boolean reset) {
        Map<String, LoadSlice.Totals> totals = new HashMap<>();
        for (CallCounters.Counter counter : counters.all()) {
            long slowest = reset ? counter.slowest.getAndSet(0) : counter.slowest.get();
            totals.merge(
                    counter.labels.shard(),
                    new LoadSlice.Totals(
                            counter.reads.sum(),
                            counter.writes.sum(),
                            counter.errors.sum(),
                            counter.nanos.sum(),
                            slowest),
                    LoadSlice.Totals::plus);
        }
        Map<String, LoadSlice.Totals> shards = new HashMap<>(totals);
        shards.replaceAll((shard, total) -> total.since(totalsAtStart.getOrDefault(shard, LoadSlice.Totals.NONE)));
        // Keys before calls, so that no key has more calls than there were.
        Map<String, Long> keyCounts = keys.read(reset);
        long scatters = reset ? scattered.sumThenReset() : scattered.sum();
        long calls = scatters + (reset ? targeted.sumThenReset() : targeted.sum());
        long now = clock.getAsLong();
        LoadSlice slice = new LoadSlice(
                now - start,
                calls,
                scatters,
                shards,
                largest(keyCounts, KEYS_IN_SLICE),
                largest(scatterShapes.read(reset), SHAPES_IN_SLICE),
                largest(otherShapes.read(reset), SHAPES_IN_SLICE));
        if (reset) {
            totalsAtStart = totals;
            start = now;
        }
        return slice;
    }

    private static <K> Map<K, Long> largest(Map<K, Long> counts, int limit) {
        return counts.size() <= limit
                ? counts
                : Figures.largest(counts, limit).stream()
                        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
    }

    @Override
    public void close() {
        Threads.stop(List.of(ticker));
    }
}
