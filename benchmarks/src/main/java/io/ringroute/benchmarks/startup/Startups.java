package io.ringroute.benchmarks.startup;

import io.ringroute.benchmarks.harness.Jvm;
import io.ringroute.benchmarks.harness.Mode;
import io.ringroute.benchmarks.harness.Report;
import io.ringroute.benchmarks.harness.Samples;
import io.ringroute.benchmarks.shop.SqlShards;
import io.ringroute.testing.Postgres;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Starts one application in new JVMs, on the class path that Maven gives it with each way of reaching four shards. */
public final class Startups {

    private static final int ROUNDS = 9;

    /** The others are far enough from the baseline for one start to tell. */
    private static final List<Way> IN_EVERY_ROUND =
            List.of(Way.BASELINE, Way.NOISE, Way.MONGODB, Way.PRIMARY, Way.RINGROUTE);

    private Startups() {}

    public static void run() {
        SqlShards shards = new SqlShards(4, Postgres.shared()::newDatabase);
        // The first start also writes the topology, and brings the jars into the file cache.
        millisToStart(Way.RINGROUTE, shards);
        Map<Way, List<Double>> seconds = new EnumMap<>(Way.class);
        Random order = new Random(1);
        for (int round = 0; round < Mode.pick(ROUNDS, 1); round++) {
            List<Way> ways = new ArrayList<>(round == 0 ? List.of(Way.values()) : IN_EVERY_ROUND);
            Collections.shuffle(ways, order);
            ways.forEach(way ->
                    seconds.computeIfAbsent(way, first -> new ArrayList<>()).add(millisToStart(way, shards) / 1000));
        }
        Report.table(
                "From the JVM's start to an answer from each of four PostgreSQL shards",
                "Way",
                "Starts",
                "Median, s",
                "Over the baseline, s",
                "Middle half of rounds",
                "Jars");
        seconds.forEach((way, times) -> row(way, times, Objects.requireNonNull(seconds.get(Way.BASELINE))));

        List<String> added = new ArrayList<>(jars(Way.RINGROUTE));
        added.removeAll(jars(Way.BASELINE));
        Report.line(
                "%nRingroute's starter adds: %s.",
                added.stream()
                        .map(jar -> Path.of(jar).getFileName().toString())
                        .sorted()
                        .collect(Collectors.joining(", ")));
    }

    /** Each start is set against the baseline's in the same round, so that drift cancels out. */
    private static void row(Way way, List<Double> times, List<Double> baseline) {
        Samples more = new Samples(
                IntStream.range(0, times.size()).mapToDouble(round -> times.get(round) - baseline.get(round)));
        Report.row(
                "%s | %d | %.2f | %+.2f | %+.2f to %+.2f | %d",
                way.label,
                times.size(),
                new Samples(times.stream().mapToDouble(Double::doubleValue)).median(),
                more.median(),
                more.percentile(25),
                more.percentile(75),
                jars(way).size());
    }

    private static double millisToStart(Way way, SqlShards shards) {
        List<String> arguments = new ArrayList<>(List.of(way.name()));
        for (int i = 0; i < shards.databases.size(); i++) {
            arguments.addAll(List.of(shards.databases.get(i).url(), shards.tenants.owner(i)));
        }
        String classPath =
                Path.of("target", "classes") + File.pathSeparator + String.join(File.pathSeparator, jars(way));
        try {
            Process process = Jvm.of(classPath, Starter.class, List.of(), arguments)
                    .redirectErrorStream(true)
                    .start();
            String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
            return output.lines()
                    .filter(line -> line.startsWith(Starter.READY))
                    .mapToDouble(line -> Double.parseDouble(line.substring(Starter.READY.length())))
                    .findFirst()
                    .orElseThrow(() -> new IllegalStateException(way.label + " did not start:\n" + output));
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private static List<String> jars(Way way) {
        try {
            return List.of(Files.readString(Path.of("applications", way.module, "target", "classpath.txt"))
                    .strip()
                    .split(File.pathSeparator, -1));
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
