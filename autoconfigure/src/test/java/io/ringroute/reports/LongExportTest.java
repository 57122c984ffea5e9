package io.ringroute.reports;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.testing.SqlDatabase;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Streams five million rows from three shards through a JVM with a heap of 128 MB. */
@Tag("long")
class LongExportTest {

    private static final int ROWS = Integer.getInteger("export.rows", 5_000_000);

    static List<String> products() {
        return List.of(
                System.getProperty("reports.products", "postgres,mariadb").split(",", -1));
    }

    @ParameterizedTest
    @MethodSource("products")
    void anExportOfAnyLengthFitsInASmallHeap(String product) throws IOException, InterruptedException {
        List<SqlDatabase> shards =
                Stream.generate(() -> SqlDatabase.of(product)).limit(3).toList();
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx128m",
                "-XX:+ExitOnOutOfMemoryError",
                "-cp",
                System.getProperty("java.class.path"),
                Exporter.class.getName(),
                product,
                String.valueOf(ROWS),
                System.getProperty("export.ways", "sql,sql-by-number,sql-by-text,jpa,aggregates"),
                shards.get(0).username()));
        shards.forEach(shard -> command.add(shard.url()));
        Process exporter = new ProcessBuilder(command).redirectErrorStream(true).start();
        try {
            exporter.inputReader().lines().forEach(System.out::println);
            assertThat(exporter.waitFor()).isZero();
        } finally {
            exporter.destroyForcibly();
        }
    }
}
