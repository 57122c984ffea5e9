package io.ringroute.benchmarks.harness;

import com.google.errorprone.annotations.FormatMethod;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Locale;

/** Writes Markdown to the console and to one file, which all of a run's JVMs add to in turn. */
public final class Report {

    public static final Path FILE = Path.of("target", "results.md");

    private Report() {}

    public static void begin() throws IOException {
        Files.deleteIfExists(FILE);
        line(
                "Java %s, %d cores, load average %.1f at the start.%s",
                Runtime.version(),
                Runtime.getRuntime().availableProcessors(),
                ManagementFactory.getOperatingSystemMXBean().getSystemLoadAverage(),
                Mode.SHORT ? " This is a short run: its figures are rough." : "");
    }

    public static void table(String title, String... columns) {
        line("%n### %s%n%n| %s |%n|%s", title, String.join(" | ", columns), "---|".repeat(columns.length));
    }

    /** The format has a bar between cells. */
    @FormatMethod
    public static void row(String format, Object... values) {
        line("| %s |", String.format(Locale.ROOT, format, values));
    }

    @FormatMethod
    public static void line(String format, Object... values) {
        String text = String.format(Locale.ROOT, format, values) + System.lineSeparator();
        System.out.print(text);
        try {
            Files.writeString(FILE, text, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
