package io.ringroute.benchmarks.rebalance;

import io.ringroute.benchmarks.harness.Samples;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.DoubleStream;

/**
 * Calls at a steady rate while a rebalance runs. A call's wait counts from when it was due, so one long pause counts
 * against every call that it held up.
 */
final class Traffic {

    /**
     * Makes the call with the given number, which counts up from 0 on each thread. An exception is counted as a failed call, and an {@link AssertionError} ends the benchmark.
     */
    interface Caller {
        void call(long number);
    }

    /** A wait counts from when the call was due, and the call itself from when it was made. */
    record Result(long calls, long failed, Samples waitMillis, Samples callMillis) {}

    private static final Duration GRACE = Duration.ofSeconds(5);

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final List<CompletableFuture<DoubleStream>> waits;
    private final LongAdder failed = new LongAdder();
    private final Queue<Double> callMillis = new ConcurrentLinkedQueue<>();
    private volatile long end = Long.MAX_VALUE;
    private final long start = System.nanoTime();

    /** Each caller has a thread. */
    Traffic(List<Caller> callers, Duration interval) {
        waits = callers.stream()
                .map(caller -> CompletableFuture.supplyAsync(() -> run(caller, interval.toNanos()), threads))
                .toList();
    }

    private DoubleStream run(Caller caller, long interval) {
        DoubleStream.Builder millis = DoubleStream.builder();
        for (long number = 0; number * interval < end; number++) {
            long due = start + number * interval;
            while (System.nanoTime() - due < 0) {
                LockSupport.parkNanos(due - System.nanoTime());
            }
            long began = System.nanoTime();
            if (began - start - end > GRACE.toNanos()) {
                // The machine cannot keep up. The call has waited this long already, and is not made.
                millis.add((began - due) / 1e6);
                continue;
            }
            try {
                caller.call(number);
            } catch (RuntimeException failure) {
                failed.increment();
                System.err.println("A call failed: " + failure);
            }
            long now = System.nanoTime();
            callMillis.add((now - began) / 1e6);
            millis.add((now - due) / 1e6);
        }
        return millis.build();
    }

    /** Waits a little for the calls that are already due. */
    Result stop() {
        end = System.nanoTime() - start;
        double[] all = waits.stream().flatMapToDouble(CompletableFuture::join).toArray();
        threads.shutdown();
        return new Result(
                all.length,
                failed.sum(),
                new Samples(DoubleStream.of(all)),
                new Samples(callMillis.stream().mapToDouble(Double::doubleValue)));
    }
}
