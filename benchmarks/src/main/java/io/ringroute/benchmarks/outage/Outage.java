package io.ringroute.benchmarks.outage;

import io.ringroute.ShardUnavailableException;
import io.ringroute.benchmarks.harness.Apps;
import io.ringroute.benchmarks.harness.Mode;
import io.ringroute.benchmarks.harness.Report;
import io.ringroute.benchmarks.harness.Samples;
import io.ringroute.benchmarks.shop.Tenants;
import io.ringroute.testing.ServerProcess;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.LongUnaryOperator;
import java.util.stream.DoubleStream;

/**
 * One thread reads from the healthy shards without a pause, while others keep calling the shard that freezes. Between its
 * reads it uses a direct connection, which shows how the machine's own speed changes.
 */
final class Outage {

    static final int SHARDS = 4;

    private static final int CALLERS = 16;
    private static final int PAUSE_MILLIS = 20;
    private static final Duration PHASE = Duration.ofMillis(Mode.pick(2000, 500));
    private static final Duration WARM_UP = Duration.ofMillis(Mode.pick(6000, 1000));
    private static final Duration PATIENCE = Duration.ofSeconds(60);

    /** The microseconds that each call took. A call belongs to the phase in which it began. */
    private static final class Phase {
        final String label;
        final DoubleStream.Builder healthy = DoubleStream.builder();
        final DoubleStream.Builder direct = DoubleStream.builder();
        final Queue<Double> failed = new ConcurrentLinkedQueue<>();

        Phase(String label) {
            this.label = label;
        }
    }

    private final LongUnaryOperator routed;
    private final LongUnaryOperator direct;
    private final CountDownLatch refused = new CountDownLatch(CALLERS);
    private volatile Phase phase = new Phase("Warm-up");
    private volatile boolean over;

    /** Each gives the amount of an item, whose id modulo four is its shard. The direct one reaches the first shard. */
    Outage(LongUnaryOperator routed, LongUnaryOperator direct) {
        this.routed = routed;
        this.direct = direct;
    }

    void measure(String store, ServerProcess doomed) {
        Phase before = new Phase("Before");
        Phase unnoticed = new Phase("Suspended, until every caller has been refused");
        Phase known = new Phase("Known to be down");
        List<CompletableFuture<Void>> callers = Apps.several(
                CALLERS, () -> CompletableFuture.runAsync(this::callLastShard, work -> new Thread(work).start()));
        try {
            read(phase, WARM_UP, () -> false);
            read(before, PHASE, () -> false);
            // The calls that the signal catches belong to the next phase.
            phase = unnoticed;
            doomed.suspend();
            read(unnoticed, PATIENCE, () -> refused.getCount() == 0);
            Tenants.expect(0L, refused.getCount());
            read(known, PHASE, () -> false);
        } finally {
            over = true;
            doomed.resume();
        }
        callers.forEach(CompletableFuture::join);
        Report.table(
                "One of four " + store + " shards is suspended, while " + CALLERS + " threads keep calling it",
                "Phase",
                "Healthy shards, calls/s",
                "Their p99, us",
                "Direct connection, calls/s",
                "Failed calls",
                "Their median, ms",
                "Slowest, ms");
        List.of(before, unnoticed, known).forEach(Outage::report);
    }

    private void read(Phase next, Duration most, BooleanSupplier done) {
        phase = next;
        long end = System.nanoTime() + most.toNanos();
        for (long number = 0; System.nanoTime() - end < 0 && !done.getAsBoolean(); number++) {
            long onFirstShard = number * SHARDS % Tenants.COUNT;
            next.healthy.add(micros(routed, onFirstShard + number % (SHARDS - 1)));
            next.direct.add(micros(direct, onFirstShard));
        }
    }

    private void callLastShard() {
        boolean wasRefused = false;
        while (!over) {
            Phase began = phase;
            long start = System.nanoTime();
            try {
                micros(routed, SHARDS - 1);
            } catch (ShardUnavailableException down) {
                Tenants.expect("s" + (SHARDS - 1), down.getShard());
                began.failed.add((System.nanoTime() - start) / 1e3);
                if (!wasRefused) {
                    wasRefused = true;
                    refused.countDown();
                }
            }
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(PAUSE_MILLIS));
        }
    }

    private static double micros(LongUnaryOperator way, long id) {
        long start = System.nanoTime();
        Tenants.expect(Tenants.amount(id), way.applyAsLong(id));
        return (System.nanoTime() - start) / 1e3;
    }

    private static void report(Phase phase) {
        double[] healthy = phase.healthy.build().toArray();
        double rate = 1e6 / DoubleStream.of(healthy).average().orElseThrow();
        double directRate = 1e6 / phase.direct.build().average().orElseThrow();
        Samples failed = new Samples(phase.failed.stream().mapToDouble(micros -> micros / 1e3));
        Report.row(
                "%s | %,.0f | %,.0f | %,.0f | %d | %s",
                phase.label,
                rate,
                new Samples(DoubleStream.of(healthy)).percentile(99),
                directRate,
                phase.failed.size(),
                phase.failed.isEmpty()
                        ? " | "
                        : String.format(Locale.ROOT, "%,.2f | %,.1f", failed.median(), failed.percentile(100)));
    }
}
