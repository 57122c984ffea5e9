package io.ringroute.benchmarks.rebalance;

import io.ringroute.benchmarks.harness.Apps;
import io.ringroute.benchmarks.harness.Mode;
import io.ringroute.benchmarks.harness.Report;
import io.ringroute.benchmarks.retail.Line;
import io.ringroute.testing.TestApp;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** Moves the retail data in both stores at once, while the application reads and writes. */
public final class Rebalances {

    private static final Duration INTERVAL = Duration.ofMillis(Mode.pick(20, 200));
    private static final int CALLERS_FOR_STORE = 2;
    private static final int FEW = 5000;

    private Rebalances() {}

    public static void run() {
        List<Line> retail = Line.ofRetail();
        Report.table(
                "Rebalancing PostgreSQL and MongoDB together, under "
                        + 2 * CALLERS_FOR_STORE * 1000 / INTERVAL.toMillis() + " calls a second",
                "Change",
                "Lines",
                "Moved in each store",
                "Time, s",
                "Calls",
                "Failed",
                "Wait at p99, ms",
                "Longest call, ms",
                "Lines on each shard afterwards");
        addFourth(retail.subList(0, FEW));
        addFourth(retail);
        spreadDefault(retail);
    }

    private static void addFourth(List<Line> lines) {
        try (Fleet fleet = new Fleet(4, Fleet.Store.values())) {
            fleet.fill(3, lines);
            measure("Three shards to four", fleet, fleet.listing(4), Apps.shardNames(4), lines);
        }
    }

    private static void spreadDefault(List<Line> lines) {
        try (Fleet fleet = new Fleet(3, Fleet.Store.values())) {
            fleet.load(0, lines::stream);
            fleet.onFirstDatabase().start().close();
            List<String> names = List.of("default", "s1", "s2");
            measure("`default` to three", fleet, fleet.listing(names), names, lines);
        }
    }

    private static void measure(String change, Fleet fleet, TestApp changed, List<String> names, List<Line> lines) {
        try (var application = changed.start()) {
            Operator operator = new Operator(application);
            long planned = operator.plannedRecords() / fleet.stores.size();
            AtomicLong ids = new AtomicLong();
            List<Traffic.Caller> shoppers = new ArrayList<>();
            for (Fleet.Store store : fleet.stores) {
                for (int i = 0; i < CALLERS_FOR_STORE; i++) {
                    shoppers.add(new Shopper(store.linesOf(application), lines, ids, shoppers.size()));
                }
            }
            shoppers.parallelStream()
                    .forEach(shopper -> LongStream.range(0, Mode.pick(300, 12)).forEach(shopper::call));
            Traffic traffic = new Traffic(shoppers, INTERVAL);
            double seconds = operator.rebalance().clean();
            Traffic.Result calls = traffic.stop();
            Report.row(
                    "%s | %,d | %,d | %.1f | %,d | %d | %,.0f | %,.0f | %s",
                    change,
                    lines.size(),
                    planned,
                    seconds,
                    calls.calls(),
                    calls.failed(),
                    calls.waitMillis().percentile(99),
                    calls.callMillis().percentile(100),
                    fleet.checkPlaced(names, lines).stream()
                            .map(count -> String.format(Locale.ROOT, "%,d", count))
                            .collect(Collectors.joining(" / ")));
        }
    }
}
