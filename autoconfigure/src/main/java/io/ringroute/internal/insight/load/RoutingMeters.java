package io.ringroute.internal.insight.load;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.search.Search;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Meters that read the running totals when they are scraped, so they add nothing to a call. No key is ever a tag. */
public final class RoutingMeters implements MeterBinder {

    private final CallCounters counters;
    private final TopologyKeeper keeper;

    public RoutingMeters(CallCounters counters, TopologyKeeper keeper) {
        this.counters = counters;
        this.keeper = keeper;
    }

    @Override
    public void bindTo(MeterRegistry registry) {
        counters.watch(counter -> bind(counter, registry));
        Gauge.builder("ringroute.topology.version", keeper, each ->
                        (double) each.current().version())
                .description("The version of the topology that this instance routes by")
                .register(registry);
        Consumer<String> bindShard = shard -> keeper.stores().forEach(store -> bind(store.kind(), shard, registry));
        keeper.shards().onAdded(bindShard).forEach(bindShard);
        keeper.shards()
                .onRemoved(shard -> Search.in(registry)
                        .name(name -> name.startsWith("ringroute."))
                        .tag("shard", shard)
                        .meters()
                        .forEach(registry::remove));
    }

    private void bind(Store store, String shard, MeterRegistry registry) {
        Gauge.builder("ringroute.shard.up", keeper.availability(), each -> each.isUp(store, shard) ? 1 : 0)
                .description("1 if the shard's database takes traffic")
                .tags("shard", shard, "store", store.id())
                .register(registry);
    }

    private static void bind(CallCounters.Counter counter, MeterRegistry registry) {
        CallCounters.Labels labels = counter.labels;
        Tags tags = Tags.of(
                "shard", labels.shard(),
                "store", labels.store().id(),
                "operation", labels.operation(),
                "targeting", labels.targeting().name().toLowerCase(Locale.ROOT));
        FunctionTimer.builder(
                        "ringroute.calls",
                        counter,
                        each -> each.reads.sum() + each.writes.sum(),
                        each -> each.nanos.doubleValue(),
                        TimeUnit.NANOSECONDS)
                .description("Calls that a shard served or failed")
                .tags(tags)
                .register(registry);
        FunctionCounter.builder("ringroute.errors", counter, each -> each.errors.doubleValue())
                .description("Calls that failed on a shard")
                .tags(tags)
                .register(registry);
    }
}
