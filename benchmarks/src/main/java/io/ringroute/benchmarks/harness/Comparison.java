package io.ringroute.benchmarks.harness;

import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.function.ObjLongConsumer;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Compares ways of making one call. Each round gives every way a short turn, in a shuffled order. A way's speed is the
 * median, over the rounds, of its rate over the first way's rate in the same round, so that drift cancels out.
 */
public final class Comparison {

    /** ShardingSphere needs this many calls before it is at its best. */
    private static final int WARM_UP_CALLS = 40_000;

    private static final long NANOS_BETWEEN_CLOCK_READS = 50_000;
    private static final int MOST_SETTLING_SECONDS = 10;
    private static final int SETTLED_COMPILER_MILLIS = 100;

    private static final class Way {
        final String name;
        final LongConsumer call;
        final AtomicLong numbers = new AtomicLong();
        final List<Slice> slices = new ArrayList<>();
        int stride = 1;

        Way(String name, LongConsumer call) {
            this.name = name;
            this.call = call;
        }

        long callUntil(long deadline) {
            long calls = 0;
            do {
                long first = numbers.getAndAdd(stride);
                for (int i = 0; i < stride; i++) {
                    call.accept(first + i);
                }
                calls += stride;
            } while (System.nanoTime() - deadline < 0);
            return calls;
        }

        Samples samples(ToDoubleFunction<Slice> figure) {
            return new Samples(slices.stream().mapToDouble(figure));
        }
    }

    private final String title;
    private final List<Way> ways = new ArrayList<>();
    private final Random order = new Random(1);
    private int threads = 1;
    private boolean parallel;
    private int warmUpCalls = WARM_UP_CALLS;
    private final Map<String, Integer> longerWarmUps = new HashMap<>();
    private int rounds = 400;
    private Duration turn = Duration.ofMillis(10);
    private Runnable afterRound = () -> {};

    public Comparison(String title) {
        this.title = title;
    }

    /** The first is the baseline. The call is given a number that counts up from 0. */
    public Comparison add(String name, LongConsumer call) {
        ways.add(new Way(name, call));
        return this;
    }

    /** Adds the same call on each of several subjects. */
    public <T> Comparison add(Map<String, T> subjects, ObjLongConsumer<T> call) {
        subjects.forEach((name, subject) -> add(name, number -> call.accept(subject, number)));
        return this;
    }

    public Comparison threads(int count) {
        threads = count;
        return this;
    }

    /** For a call that itself works on several threads, and so needs every core. */
    public Comparison parallel() {
        parallel = true;
        return this;
    }

    public Comparison warmUp(int calls) {
        warmUpCalls = calls;
        return this;
    }

    /** For a way with code of its own, which the other ways' calls do nothing to warm. */
    public Comparison warmUp(String way, int calls) {
        longerWarmUps.put(way, calls);
        return this;
    }

    public Comparison rounds(int count, int millisOfTurn) {
        rounds = count;
        turn = Duration.ofMillis(millisOfTurn);
        return this;
    }

    /** Work that is not timed. */
    public Comparison afterRound(Runnable work) {
        afterRound = work;
        return this;
    }

    public void run() {
        ExecutorService callers = Executors.newFixedThreadPool(threads);
        try {
            warm(callers);
            try (Cores unused = (threads == 1 && !parallel) ? new Cores() : null) {
                for (int round = 0; round < Mode.pick(rounds, Math.max(3, rounds / 10)); round++) {
                    round(ways, callers);
                }
            }
        } finally {
            callers.shutdownNow();
        }
        report();
    }

    private void warm(ExecutorService callers) {
        for (List<Way> cold = ways; !cold.isEmpty(); ) {
            round(cold, callers);
            cold = ways.stream()
                    .filter(way ->
                            way.numbers.get() < longerWarmUps.getOrDefault(way.name, warmUpCalls) / Mode.pick(1, 20))
                    .toList();
        }
        // Then all together, until the compiler has little left to do.
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        for (int second = 0; second < Mode.pick(MOST_SETTLING_SECONDS, 0); second++) {
            long compiled = compiler.getTotalCompilationTime();
            for (long end = System.nanoTime() + 1_000_000_000; System.nanoTime() - end < 0; ) {
                round(ways, callers);
            }
            if (compiler.getTotalCompilationTime() - compiled < SETTLED_COMPILER_MILLIS) {
                break;
            }
        }
        ways.forEach(way -> way.slices.clear());
    }

    private void round(List<Way> players, ExecutorService callers) {
        List<Way> shuffled = new ArrayList<>(players);
        Collections.shuffle(shuffled, order);
        for (Way way : shuffled) {
            Slice slice = Slice.of(() -> takeTurn(way, callers));
            way.slices.add(slice);
            way.stride = (int) Math.max(1, NANOS_BETWEEN_CLOCK_READS / slice.nanos());
        }
        afterRound.run();
    }

    private long takeTurn(Way way, ExecutorService callers) {
        long deadline = System.nanoTime() + turn.toNanos();
        if (threads == 1) {
            return way.callUntil(deadline);
        }
        List<CompletableFuture<Long>> parts = Stream.generate(
                        () -> CompletableFuture.supplyAsync(() -> way.callUntil(deadline), callers))
                .limit(threads)
                .toList();
        return parts.stream().mapToLong(CompletableFuture::join).sum();
    }

    private void report() {
        Report.table(title, "Way", "Speed", "Middle half of rounds", "Time, us", "JVM's CPU, us", "More garbage, B");
        Way baseline = ways.get(0);
        for (Way way : ways) {
            Samples speed = new Samples(IntStream.range(0, way.slices.size())
                    .mapToDouble(i ->
                            baseline.slices.get(i).nanos() / way.slices.get(i).nanos()));
            Report.row(
                    "%s | %.3f | %.2f to %.2f | %,.2f | %,.2f | %,.0f",
                    way.name,
                    speed.median(),
                    speed.percentile(25),
                    speed.percentile(75),
                    way.samples(Slice::nanos).median() / 1000,
                    way.samples(Slice::cpuNanos).median() / 1000,
                    way.samples(Slice::bytes).median()
                            - baseline.samples(Slice::bytes).median());
        }
    }
}
