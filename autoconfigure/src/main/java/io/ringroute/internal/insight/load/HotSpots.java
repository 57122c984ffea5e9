package io.ringroute.internal.insight.load;

import io.ringroute.internal.insight.Figures;
import io.ringroute.internal.insight.KeyMask;
import io.ringroute.internal.insight.load.HotReport.Finding;
import io.ringroute.internal.insight.load.HotReport.KeyLoad;
import io.ringroute.internal.insight.load.HotReport.Scatter;
import io.ringroute.internal.insight.load.HotReport.ShardLoad;
import io.ringroute.internal.placement.Topology;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/** Turns the live load into a report, and flags what is out of proportion. */
public final class HotSpots {

    private static final int MAX_KEYS = 20;
    private static final int MAX_SCATTERS = 10;

    /** With fewer calls, chance alone makes shares uneven. */
    private static final int MIN_CALLS = 100;

    private static final double HOT_SHARD = 1.5;
    private static final double MANY_SCATTERS = 0.2;

    private final LiveLoad load;
    private final Supplier<Topology> topology;
    private final KeyMask mask;

    public HotSpots(LiveLoad load, Supplier<Topology> topology, KeyMask mask) {
        this.load = load;
        this.topology = topology;
        this.mask = mask;
    }

    public HotReport report() {
        return load.isEnabled()
                ? new Reading(load.slices(), topology.get()).report()
                : new HotReport(
                        "Live load is off, because ringroute.insight.live-load is false.",
                        0,
                        0,
                        0,
                        List.of(),
                        List.of(),
                        List.of(),
                        List.of());
    }

    private final class Reading {

        private final List<LoadSlice> slices;
        private final Topology now;
        private final long calls;
        private final long nanos;
        private final List<Finding> findings = new ArrayList<>();

        Reading(List<LoadSlice> slices, Topology now) {
            this.slices = slices;
            this.now = now;
            this.calls = slices.stream().mapToLong(LoadSlice::calls).sum();
            this.nanos = slices.stream().mapToLong(LoadSlice::nanos).sum();
        }

        HotReport report() {
            List<KeyLoad> keys = keys();
            List<ShardLoad> shards = shards();
            double scatterShare =
                    Figures.ratio(slices.stream().mapToLong(LoadSlice::scatters).sum(), calls);
            if (calls >= MIN_CALLS && scatterShare > MANY_SCATTERS) {
                findings.add(new Finding(
                        "many-scatters",
                        Figures.percent(scatterShare) + " of calls give no key, so they ask every shard.",
                        "Add the key to those queries, or change the key to a field that they give."));
            }
            return new HotReport(
                    "These figures are this instance's alone.",
                    Figures.round(nanos / 1e9),
                    calls,
                    scatterShare,
                    shards,
                    keys,
                    scatters(),
                    findings);
        }

        private List<KeyLoad> keys() {
            Map<String, Long> counts = LoadSlice.sum(slices, LoadSlice::keys);
            long counted = counts.values().stream().mapToLong(Long::longValue).sum();
            List<KeyLoad> keys = new ArrayList<>();
            for (Map.Entry<String, Long> entry : Figures.largest(counts, MAX_KEYS)) {
                String key = entry.getKey();
                long count = entry.getValue();
                List<String> owners = now.placement().ownersOf(key);
                double share = Math.min(1, Figures.ratio(count, calls));
                double shardsWorth = share
                        / owners.size()
                        * Math.max(2, now.placement().owners().size());
                // Among a handful of equally busy keys each is large, but none is out of proportion.
                boolean standsOut = count > 2.0 * (counted - count) / Math.max(1, counts.size() - 1);
                boolean hot = calls >= MIN_CALLS && shardsWorth > 0.5 && standsOut;
                if (hot) {
                    findings.add(
                            new Finding(
                                    "hot-key",
                                    "The key " + mask.quote(key) + " takes " + Figures.percent(share)
                                            + " of all calls, on " + String.join(", ", owners) + ".",
                                    shardsWorth > 1
                                            ? "That is more than one shard's part. Split it (@SplitKey and ringroute.splits), pin it to a larger shard of its own, or change the key."
                                            : "Pin it to a quieter shard (ringroute.pins). If it keeps growing, split it or change the key."));
                }
                keys.add(new KeyLoad(
                        mask.show(key),
                        owners.get(0),
                        owners,
                        count,
                        share,
                        mean(count),
                        peak(count, slice -> slice.keys().getOrDefault(key, 0L)),
                        hot));
            }
            return keys;
        }

        private List<ShardLoad> shards() {
            Map<String, LoadSlice.Totals> totals = new TreeMap<>();
            now.record().shardsInUse().forEach(shard -> totals.put(shard, LoadSlice.Totals.NONE));
            slices.forEach(slice ->
                    slice.shards().forEach((shard, more) -> totals.merge(shard, more, LoadSlice.Totals::plus)));
            long served =
                    totals.values().stream().mapToLong(LoadSlice.Totals::calls).sum();
            List<ShardLoad> shards = new ArrayList<>();
            totals.forEach((shard, total) -> {
                double share = Figures.ratio(total.calls(), served);
                double fair = fairShare(shard);
                boolean hot = total.calls() >= MIN_CALLS && share > HOT_SHARD * fair;
                if (hot) {
                    findings.add(
                            new Finding(
                                    "hot-shard",
                                    "Shard " + shard + " serves " + Figures.percent(share)
                                            + " of the load, where its part is " + Figures.percent(fair) + ".",
                                    "Pin its busiest keys elsewhere or split them. If no key stands out, lower its weight or change the key."));
                }
                shards.add(new ShardLoad(
                        shard,
                        total.reads(),
                        total.writes(),
                        total.errors(),
                        share,
                        mean(total.calls()),
                        peak(
                                total.calls(),
                                slice -> slice.shards()
                                        .getOrDefault(shard, LoadSlice.Totals.NONE)
                                        .calls()),
                        Figures.ratio(total.nanos() / 1e6, total.calls()),
                        Figures.round(total.slowest() / 1e6),
                        hot));
            });
            return shards;
        }

        /** By weight, and for a shard that holds only pinned keys, an equal part. */
        private double fairShare(String shard) {
            Map<String, Integer> weights = now.record().rules().weights();
            int weight = weights.getOrDefault(shard, 0);
            return weight == 0
                    ? 1.0 / now.record().shardsInUse().size()
                    : weight
                            / weights.values().stream()
                                    .mapToDouble(Integer::doubleValue)
                                    .sum();
        }

        private List<Scatter> scatters() {
            return Figures.largest(LoadSlice.sum(slices, LoadSlice::scatterShapes), MAX_SCATTERS).stream()
                    .map(entry -> {
                        QueryShape shape = entry.getKey();
                        return new Scatter(
                                shape.dataset().label(),
                                shape.dataset().store().id(),
                                shape.operation(),
                                Stream.concat(shape.fixed().stream(), shape.other().stream())
                                        .toList(),
                                entry.getValue(),
                                Math.min(1, Figures.ratio(entry.getValue(), calls)));
                    })
                    .toList();
        }

        private double mean(long count) {
            return Figures.ratio(count, nanos / 1e9);
        }

        /** The open slice counts as a whole one, or its first call would look like a burst. */
        private double peak(long total, ToLongFunction<LoadSlice> count) {
            return slices.stream()
                    .mapToDouble(slice ->
                            Figures.ratio(count.applyAsLong(slice), Math.max(slice.nanos(), load.sliceNanos()) / 1e9))
                    .reduce(mean(total), Math::max);
        }
    }
}
