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
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;

/** Starts one application in new JVMs, on the class path that Maven gives it with each way of reaching four shards. */
public final class Startups {

    /** Each is a module under {@code applications}. */
    private enum Way {
        ACTUATOR("Four plain pools, with the actuator"),
        POOLS("Four plain pools, without it"),
        RINGROUTE("Ringroute"),
        SHARDINGSPHERE("ShardingSphere-JDBC, with the actuator");

        final String label;

        Way(String label) {
            this.label = label;
        }

        String id() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    private Startups() {}

    public static void run() {
        SqlShards shards = new SqlShards(4, Postgres.shared()::newDatabase);
        // The first start also writes the topology, and brings the jars into the file cache.
        millisToStart(Way.RINGROUTE, shards);
        Map<Way, DoubleStream.Builder> times = new EnumMap<>(Way.class);
        DoubleStream.Builder again = DoubleStream.builder();
        for (int round = 0; round < Mode.pick(5, 1); round++) {
            for (Way way : Way.values()) {
                // ShardingSphere is so far behind that one start tells.
                if (way != Way.SHARDINGSPHERE || round == 0) {
                    times.computeIfAbsent(way, each -> DoubleStream.builder()).add(millisToStart(way, shards));
                }
            }
            again.add(millisToStart(Way.ACTUATOR, shards));
        }
        Report.table(
                "From the JVM's start to an answer from each of four PostgreSQL shards",
                "Way",
                "Median, s",
                "Range, s",
                "Jars");
        times.forEach((way, millis) -> row(way.label, millis, way));
        row("The first again (noise)", again, Way.ACTUATOR);

        List<String> added = new ArrayList<>(jars(Way.RINGROUTE));
        added.removeAll(jars(Way.ACTUATOR));
        Report.line(
                "%nRingroute's starter adds: %s.",
                added.stream()
                        .map(jar -> Path.of(jar).getFileName().toString())
                        .sorted()
                        .collect(Collectors.joining(", ")));
    }

    private static void row(String label, DoubleStream.Builder millis, Way way) {
        Samples seconds = new Samples(millis.build().map(each -> each / 1000));
        Report.row(
                "%s | %.2f | %.2f to %.2f | %d",
                label,
                seconds.median(),
                seconds.percentile(0),
                seconds.percentile(100),
                jars(way).size());
    }

    private static double millisToStart(Way way, SqlShards shards) {
        List<String> arguments = new ArrayList<>(List.of(way.id()));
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
            return List.of(Files.readString(Path.of("applications", way.id(), "target", "classpath.txt"))
                    .strip()
                    .split(File.pathSeparator, -1));
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
