package io.ringroute.testing;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;

/**
 * Finds the programs and files that some tests need. A missing one skips the test, or fails it in CI.
 *
 * <p>Under {@code -Pquick}, asking for a program skips the test. So ask in a test or a {@code @Before} method, and
 * not in a static initializer, where JUnit would report the skip as an error.
 */
public final class Prerequisites {

    private Prerequisites() {}

    /** Looks on the PATH, and where Debian puts servers. */
    public static Path program(String name) {
        return program(name, found -> true);
    }

    static Path program(String name, Predicate<Path> suitable) {
        Assumptions.assumeFalse(Boolean.getBoolean("tests.quick"), "The quick profile does not start '" + name + "'.");
        List<Path> folders = new ArrayList<>();
        Stream.of(System.getenv("PATH").split(java.io.File.pathSeparator, -1))
                .map(Path::of)
                .forEach(folders::add);
        folders.add(Path.of("/usr/sbin"));
        IntStream.iterate(30, v -> v > 12, v -> v - 1)
                .forEach(v -> folders.add(Path.of("/usr/lib/postgresql/" + v + "/bin")));
        return folders.stream()
                .map(folder -> folder.resolve(name))
                .filter(Files::isExecutable)
                .filter(suitable)
                .findFirst()
                .orElseGet(() -> missing("The program '" + name + "' is not on the PATH."));
    }

    /** A file of the reference data, which is kept in a folder named "shared" beside the project. */
    public static Path sharedFile(String name) {
        Path file = Path.of("../../shared", name).toAbsolutePath().normalize();
        return Files.exists(file) ? file : missing("The reference file ../shared/" + name + " is absent.");
    }

    /** The library's module in the previous release, with its classes and test classes. */
    public static Path previousRelease() {
        Path module = Path.of("../target/previous-release/autoconfigure")
                .toAbsolutePath()
                .normalize();
        return Files.exists(module.resolve("target/test-classes"))
                ? module
                : missing("The previous release is not built: run .ci/previous-release.");
    }

    private static Path missing(String reason) {
        if (Boolean.getBoolean("tests.require-all")) {
            throw new AssertionError(reason + " With tests.require-all, no test may be skipped.");
        }
        return Assumptions.abort(reason);
    }
}
