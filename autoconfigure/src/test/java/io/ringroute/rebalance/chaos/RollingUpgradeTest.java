package io.ringroute.rebalance.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.testing.Prerequisites;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An instance of the previous release stores the record and the first rows, and then serves beside two of this one. */
class RollingUpgradeTest {

    @TempDir(cleanup = CleanupMode.ON_SUCCESS)
    Path folder;

    /**
     * First a new mover cuts the old instance off in the middle of a write. Then the old one moves the data back, is killed
     * after a commit point, and starts again on the record that the new ones have written since.
     */
    @ParameterizedTest
    @ValueSource(strings = {"mongo", "sql"})
    void eachReleaseReadsWhatTheOtherStoredAndMoved(String store) {
        try (Chaos chaos = new Chaos(store, 1, 60, true, folder, previousClassPath())) {
            chaos.begin();
            for (String fault : List.of("stalled write", "KILL-before-remove")) {
                chaos.round(fault);
            }
            assertThat(chaos.audit()).as("logs are in %s", folder).isEmpty();
            chaos.ledger.assertFewCallsFailed();
            System.out.printf(
                    "%s: %s calls checked, %s failed%n", store, chaos.ledger.acknowledged, chaos.ledger.failed);
        }
    }

    /** That release's own {@link Instance} and library, with today's other libraries. */
    private static String previousClassPath() {
        Path built = Prerequisites.previousRelease().resolve("target");
        return Stream.concat(
                        Stream.of(
                                built.resolve("classes").toString(),
                                built.resolve("test-classes").toString()),
                        Stream.of(Chaos.CLASS_PATH.split(File.pathSeparator, -1))
                                .filter(entry -> entry.endsWith(".jar") && !entry.contains("jsqlparser")))
                .collect(Collectors.joining(File.pathSeparator));
    }
}
