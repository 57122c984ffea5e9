package io.ringroute.rebalance.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/**
 * Rebalances while instances, movers and shards fail. By default it tries each kind of fault, kills the mover before it
 * removes the old copy, and suspends it at a step that {@code -Dchaos.seed} picks.
 * {@code -Dchaos.moves=200} tries every step, and goes on for that many moves.
 */
class ChaosTest {

    static final List<String> STORES =
            List.of(System.getProperty("chaos.stores", "mongo,sql").split(",", -1));

    private static final long SEED = Long.getLong("chaos.seed", 1);
    private static final long MOVES = Long.getLong("chaos.moves", 0);

    @TempDir(cleanup = CleanupMode.ON_SUCCESS)
    Path folder;

    @ParameterizedTest
    @FieldSource("STORES")
    void nothingIsLostDoubledResurrectedOrStale(String store) {
        List<String> faults = faults();
        try (Chaos chaos = new Chaos(store, SEED, MOVES > 0 ? 20 : 60, true, folder)) {
            chaos.begin();
            int round = 0;
            for (; round < faults.size() || chaos.moves() < MOVES; round++) {
                String fault = faults.get(round % faults.size());
                chaos.round(fault);
                assertThat(chaos.ledger.errors)
                        .as("%s; logs are in %s", fault, folder)
                        .isEmpty();
            }
            assertThat(chaos.audit()).as("logs are in %s", folder).isEmpty();
            chaos.ledger.assertFewCallsFailed();
            System.out.printf(
                    "chaos on %s, seed %d: %d rebalances, %d moves, %s calls checked, %s failed%n",
                    store, SEED, round, chaos.moves(), chaos.ledger.acknowledged, chaos.ledger.failed);
        }
    }

    @ParameterizedTest
    @FieldSource("STORES")
    void withoutTheFenceTheSameCheckFindsErrors(String store) {
        try (Chaos chaos = new Chaos(store, SEED, 1000, false, folder)) {
            chaos.begin();
            chaos.round("stalled write");
            assertThat(chaos.audit()).anyMatch(error -> error.contains(Traps.STALL));
        }
    }

    private static List<String> faults() {
        Random random = new Random(SEED);
        List<String> faults =
                new ArrayList<>(List.of("two movers", "stalled write", "long transaction", "shard restart"));
        for (String signal : List.of("KILL-", "STOP-")) {
            List<String> steps = new ArrayList<>(Chaos.STEPS);
            Collections.shuffle(steps, random);
            if (MOVES > 0) {
                steps.forEach(step -> faults.add(signal + step));
            } else {
                faults.add(signal + (signal.equals("KILL-") ? "before-remove" : steps.get(0)));
            }
        }
        return faults;
    }
}
