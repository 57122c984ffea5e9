package io.ringroute.internal.insight.load;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.sun.management.ThreadMXBean;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.insight.InsightProperties;
import io.ringroute.internal.insight.KeyMask;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.placement.PlacementRules;
import io.ringroute.internal.placement.Placements;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.placement.TopologyRecord;
import io.ringroute.internal.routing.Call;
import io.ringroute.testing.TestApp;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class LiveLoadTest {

    private static final Dataset ORDERS = new Dataset(
            Store.MONGODB,
            "orders",
            "Order",
            new KeyDefinition(List.of(new KeyDefinition.Field("tenant", KeyType.STRING)), null),
            true);
    private static final Call INSERT = Call.on(ORDERS, "insert", true, null);
    private static final Call FIND = Call.on(ORDERS, "find", false, null);

    private final PlacementRules rules = PlacementRules.ring(Map.of("s0", 1, "s1", 1, "s2", 1), 1024, "md5");
    private final Topology topology =
            new Topology(TopologyRecord.first("s0", rules), new Placements(null, null).build(rules));
    private final AtomicLong clock = new AtomicLong();
    private final LiveLoad load = new LiveLoad(
            new CallCounters(),
            new InsightProperties(true, Duration.ofMinutes(1), false, Duration.ofSeconds(1), 1),
            clock::get);

    @AfterEach
    void close() {
        load.close();
    }

    @Test
    void findsTheTrueTopTenAmongTenMillionKeysUnderZipfLoad() {
        int distinct = 10_000_000;
        int[] truth = new int[distinct];
        SplittableRandom random = new SplittableRandom(1);
        long calls = 0;
        for (int i = 0; i < distinct; i++) {
            // Every key is called once, among calls whose rank k has a chance of about 1/k.
            for (int key : i % 2 == 0 ? new int[] {i, (int) Math.pow(distinct, random.nextDouble())} : new int[] {i}) {
                truth[key]++;
                calls++;
                load.routed(INSERT, new Route(topology, List.of("s0"), Route.Targeting.KEYED, Integer.toString(key)));
            }
            if (i % 1_000_000 == 999_999) {
                tick();
            }
        }
        List<Integer> topTen = IntStream.range(0, distinct)
                .filter(key -> truth[key] > 1000)
                .boxed()
                .sorted(Comparator.comparing(key -> -truth[key]))
                .limit(10)
                .toList();

        List<HotReport.KeyLoad> found = report().keys();

        for (int i = 0; i < 10; i++) {
            assertThat(found.get(i).key()).isEqualTo(topTen.get(i).toString());
            assertThat(found.get(i).share()).isCloseTo((double) truth[topTen.get(i)] / calls, within(0.0005));
        }
    }

    @Test
    void countsHoldWhileThreadsCallAndSlicesEnd() {
        List<CompletableFuture<Void>> threads = IntStream.range(0, 4)
                .mapToObj(thread -> CompletableFuture.runAsync(
                        () -> IntStream.range(0, 50_000)
                                .forEach(i -> call(INSERT, i % 2 == 0 ? "acme" : thread + "-" + i, 1, false)),
                        task -> new Thread(task).start()))
                .toList();
        IntStream.range(0, 50).forEach(i -> tick());
        threads.forEach(CompletableFuture::join);

        HotReport report = report();

        assertThat(report.calls()).isEqualTo(200_000);
        assertThat(report.shards().stream()
                        .mapToLong(HotReport.ShardLoad::writes)
                        .sum())
                .isEqualTo(200_000);
        assertThat(report.keys().get(0).key()).isEqualTo("acme");
        assertThat(report.keys().get(0).share()).isCloseTo(0.5, within(0.01));
    }

    @Test
    void keysWithOneHashCodeAreCountedApart() {
        List.of("Aa", "BB", "Aa").forEach(key -> call(FIND, key, 1, false));
        assertThat(report().keys()).extracting(key -> key.key() + key.calls()).containsExactly("Aa2", "BB1");
    }

    @Test
    void givesThePeakBesideTheMeanAndForgetsWhatIsOld() {
        IntStream.range(0, 99).forEach(i -> call(FIND, "acme", 1_000_000, false));
        call(INSERT, "acme", 101_000_000, true);
        IntStream.range(0, 10).forEach(i -> tick());

        assertThat(report().shards().get(2))
                .isEqualTo(new HotReport.ShardLoad("s2", 99, 1, 1, 1, 10, 100, 2, 101, true));
        assertThat(report().keys())
                .containsExactly(new HotReport.KeyLoad("acme", "s2", List.of("s2"), 100, 1, 10, 100, true));

        IntStream.range(0, 51).forEach(i -> tick());

        assertThat(report().seconds()).isEqualTo(60);
        assertThat(report().keys()).isEmpty();
        assertThat(report().shards()).allMatch(shard -> shard.reads() == 0 && shard.peakMillis() == 0);
    }

    @Test
    void flagsOnlyWhatIsOutOfProportion() {
        IntStream.range(0, 600)
                .forEach(i ->
                        call(FIND, List.of("acme", "17841", TestApp.keyOn(1, 0)).get(i % 3), 1, false));
        assertThat(report().findings()).isEmpty();

        IntStream.range(0, 600).forEach(i -> call(FIND, "acme", 1, false));
        assertThat(report().findings()).extracting(HotReport.Finding::code).containsExactly("hot-key", "hot-shard");
        assertThat(report().findings().get(0).remedy())
                .containsIgnoringCase("split")
                .contains("pin", "change the key");

        HotReport masked = new HotSpots(load, () -> topology, new KeyMask(true)).report();
        assertThat(masked.toString()).doesNotContain("acme");
        assertThat(masked.findings().get(0).message())
                .contains(masked.keys().get(0).key());
    }

    @Test
    void estimatesTheShapesThatScatterFromFewSamples() {
        AtomicInteger asked = new AtomicInteger();
        Route everywhere = new Route(topology, rules.owners(), Route.Targeting.SCATTER, null);
        for (int i = 0; i < 40_000; i++) {
            String field = i % 4 == 0 ? "name" : "amount";
            load.routed(
                    Call.on(ORDERS, "find", false, () -> {
                        asked.incrementAndGet();
                        return new Call.Shape(new TreeSet<>(Set.of(field)), new TreeSet<>());
                    }),
                    everywhere);
        }
        HotReport report = report();

        assertThat(asked.get()).isLessThan(1500);
        assertThat(report.scatterShare()).isEqualTo(1);
        assertThat(report.scatters())
                .extracting(HotReport.Scatter::fields)
                .containsExactly(List.of("amount"), List.of("name"));
        assertThat(report.scatters().get(0).share()).isCloseTo(0.75, within(0.3));
    }

    @Test
    void aSteadyLoadCostsFewSamplesAndAQuietOneIsExactAgain() {
        ShapeSampler sampler = new ShapeSampler();
        AtomicInteger asked = new AtomicInteger();
        Call call = Call.on(ORDERS, "find", false, () -> {
            asked.incrementAndGet();
            return new Call.Shape(new TreeSet<>(), new TreeSet<>());
        });
        Route everywhere = new Route(topology, rules.owners(), Route.Targeting.SCATTER, null);
        IntToLongFunction slice = calls -> {
            IntStream.range(0, calls).forEach(number -> sampler.offer(ORDERS, call, everywhere));
            return sampler.read(true).values().stream()
                    .mapToLong(count -> count)
                    .sum();
        };
        assertThat(slice.applyAsLong(10_000)).isPositive();
        asked.set(0);

        assertThat(IntStream.generate(() -> 10_000).limit(100).mapToLong(slice).sum())
                .isBetween(800_000L, 1_200_000L);
        assertThat(asked.get()).isLessThan(5000);
        assertThat(slice.applyAsLong(0)).isZero();
        assertThat(slice.applyAsLong(100)).isEqualTo(100);
    }

    @Test
    void aCallAllocatesNothingButItsRareSamples() {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        Route route = new Route(topology, List.of("s2"), Route.Targeting.KEYED, "acme");
        long before = 0;
        for (int i = 0; i < 2_000_000; i++) {
            if (i == 1_000_000) {
                before = threads.getCurrentThreadAllocatedBytes();
            }
            load.routed(FIND, route);
            load.executed(FIND, route.targeting(), "s2", 1, false);
        }
        assertThat(threads.getCurrentThreadAllocatedBytes() - before)
                .as("bytes for a million calls")
                .isLessThan(1_000_000);
    }

    private void call(Call call, String key, long nanos, boolean failed) {
        Route route = new Route(topology, topology.placement().ownersOf(key), Route.Targeting.KEYED, key);
        load.routed(call, route);
        load.executed(call, route.targeting(), route.shard(), nanos, failed);
    }

    private void tick() {
        clock.addAndGet(load.sliceNanos());
        load.endSlice();
    }

    private HotReport report() {
        return new HotSpots(load, () -> topology, new KeyMask(false)).report();
    }
}
