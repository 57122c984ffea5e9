package io.ringroute.benchmarks.lookup;

import io.ringroute.benchmarks.harness.Apps;
import io.ringroute.benchmarks.harness.Mode;
import io.ringroute.benchmarks.harness.Report;
import java.util.Collection;
import java.util.Objects;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Finds the shard of a 36-character key, under JMH. */
@State(Scope.Thread)
@BenchmarkMode(org.openjdk.jmh.annotations.Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@SuppressWarnings("NullAway.Init") // JMH sets the parameters and calls the set-up.
public class Lookups {

    /** Enough to reach all over the largest ring, so that its cache misses count. */
    private static final int KEYS = 1 << 16;

    @Param
    public Resolver resolver;

    @Param({"16", "256"})
    public int shards;

    private UnaryOperator<String> subject;
    private String[] keys;
    private int next;

    @Setup
    public void prepare() {
        subject = resolver.over(Apps.shardNames(shards));
        Random random = new Random(1);
        keys = Stream.generate(() -> new UUID(random.nextLong(), random.nextLong()).toString())
                .limit(KEYS)
                .toArray(String[]::new);
    }

    @Benchmark
    public String find() {
        return subject.apply(keys[next++ & (KEYS - 1)]);
    }

    public static void run() {
        Collection<RunResult> results = measure();
        Report.table(
                "Look-up of a 36-character key", "Resolver", "Shards", "Time, ns", "99.9% error, ns", "Garbage, B");
        for (RunResult result : results) {
            Report.row(
                    "%s | %s | %,.1f | %,.1f | %,.0f",
                    Resolver.valueOf(result.getParams().getParam("resolver")).label,
                    result.getParams().getParam("shards"),
                    result.getPrimaryResult().getScore(),
                    result.getPrimaryResult().getScoreError(),
                    Objects.requireNonNull(result.getSecondaryResults().get("gc.alloc.rate.norm"))
                            .getScore());
        }
    }

    private static Collection<RunResult> measure() {
        try {
            return new Runner(new OptionsBuilder()
                            .include(Lookups.class.getName())
                            .forks(1)
                            .warmupIterations(Mode.pick(4, 2))
                            .warmupTime(TimeValue.milliseconds(250))
                            .measurementIterations(Mode.pick(10, 3))
                            .measurementTime(TimeValue.milliseconds(150))
                            .addProfiler(GCProfiler.class)
                            .shouldFailOnError(true)
                            .verbosity(VerboseMode.SILENT)
                            .build())
                    .run();
        } catch (RunnerException failure) {
            throw new IllegalStateException(failure);
        }
    }
}
