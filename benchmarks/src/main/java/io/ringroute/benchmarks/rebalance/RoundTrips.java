package io.ringroute.benchmarks.rebalance;

import io.ringroute.benchmarks.harness.Mode;
import io.ringroute.benchmarks.harness.Report;
import io.ringroute.benchmarks.retail.Line;
import io.ringroute.benchmarks.retail.Lines;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.LongStream;

/** Shows what the fence costs in requests while nothing moves. */
public final class RoundTrips {

    private static final int CALLS = Mode.pick(200, 20);

    private RoundTrips() {}

    public static void run() {
        Report.table(
                "Round trips for each repository call while nothing moves", "Store", "Call", "Unrouted", "Ringroute");
        try (Fleet one = new Fleet(1, Fleet.Store.values());
                Fleet four = new Fleet(4, Fleet.Store.values());
                var unrouted = one.onFirstDatabase(TripCounter.class)
                        .with(TripCounter.FOR_POSTGRES, "ringroute.enabled=false")
                        .start();
                var routed = four.listing(4, TripCounter.class)
                        .with(TripCounter.FOR_POSTGRES)
                        .start()) {
            for (Fleet.Store store : Fleet.Store.values()) {
                Map<String, Double> without = count(store.linesOf(unrouted));
                count(store.linesOf(routed))
                        .forEach((call, trips) -> Report.row(
                                "%s | %s | %.2f | %.2f",
                                store.label, call, Objects.requireNonNull(without.get(call)), trips));
            }
        }
    }

    private static Map<String, Double> count(Lines lines) {
        Map<String, Consumer<Line>> calls = new LinkedHashMap<>();
        calls.put("Save a new record", lines::save);
        calls.put("Find", lines::find);
        calls.put(
                "Save a change", line -> lines.save(new Line(line.id(), line.customer(), "changed", 1, line.price())));
        calls.put("Delete", lines::delete);
        Map<String, Double> trips = new LinkedHashMap<>();
        // The first pass opens the connections.
        for (int pass = 0; pass < 2; pass++) {
            calls.forEach((name, call) -> {
                long before = TripCounter.onThisThread();
                LongStream.rangeClosed(1, CALLS).forEach(id -> call.accept(Line.madeUp(id, id)));
                trips.put(name, (TripCounter.onThisThread() - before) / (double) CALLS);
            });
        }
        return trips;
    }
}
