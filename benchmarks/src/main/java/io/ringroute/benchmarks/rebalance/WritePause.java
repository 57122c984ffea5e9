package io.ringroute.benchmarks.rebalance;

import io.ringroute.benchmarks.harness.Apps;
import io.ringroute.benchmarks.harness.Mode;
import io.ringroute.benchmarks.harness.Report;
import io.ringroute.benchmarks.retail.Line;
import io.ringroute.benchmarks.retail.Lines;
import io.ringroute.benchmarks.shop.Tenants;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.ToIntFunction;
import java.util.stream.LongStream;

/** Pins one large tenant to another shard while it writes, in a heap that is far too small to hold it. */
public final class WritePause {

    private static final Duration INTERVAL = Duration.ofMillis(40);
    private static final int WRITERS = 4;

    private WritePause() {}

    public static void run() {
        Report.table(
                "Moving one tenant that writes 100 times a second, in a heap of "
                        + (Runtime.getRuntime().maxMemory() >> 20) + " MB",
                "Store",
                "Records",
                "Time, s",
                "Writes",
                "Failed",
                "Write at p99, ms",
                "Wait at p99, ms",
                "Longest write, ms");
        for (Fleet.Store store : Fleet.Store.values()) {
            move(store, Mode.pick(1_000_000, 30_000));
        }
    }

    private static void move(Fleet.Store store, int records) {
        ToIntFunction<Object> ring = Apps.ring(2);
        long tenant = LongStream.range(1, 100)
                .filter(key -> ring.applyAsInt(key) == 0)
                .findFirst()
                .orElseThrow();
        try (Fleet fleet = new Fleet(2, store)) {
            fleet.fill(2, List.of());
            fleet.load(0, () -> LongStream.rangeClosed(1, records).mapToObj(id -> Line.madeUp(id, tenant)));
            try (var application = fleet.listing(2)
                    .with("ringroute.pins[0].key=" + tenant, "ringroute.pins[0].shard=s1")
                    .start()) {
                Lines lines = store.linesOf(application);
                AtomicLong lastId = new AtomicLong(records);
                LongAdder inserted = new LongAdder();
                // Each writer inserts and updates by turns.
                Traffic.Caller writer = number -> {
                    boolean inserts = number % 2 == 0;
                    long id = inserts
                            ? lastId.incrementAndGet()
                            : 1 + ThreadLocalRandom.current().nextInt(records);
                    lines.save(new Line(id, tenant, "changed", (int) number, BigDecimal.ONE));
                    inserted.add(inserts ? 1 : 0);
                };
                LongStream.range(0, Mode.pick(300, 10)).forEach(writer::call);
                Traffic traffic = new Traffic(Collections.nCopies(WRITERS, writer), INTERVAL);
                double seconds = new Operator(application).rebalance().clean();
                Traffic.Result writes = traffic.stop();
                Report.row(
                        "%s | %,d | %.1f | %,d | %d | %,.0f | %,.0f | %,.0f",
                        store.label,
                        records,
                        seconds,
                        writes.calls(),
                        writes.failed(),
                        writes.callMillis().percentile(99),
                        writes.waitMillis().percentile(99),
                        writes.callMillis().percentile(100));
                Tenants.expect(List.of(0L, records + inserted.sum()), fleet.counts(store));
            }
        }
    }
}
