package io.ringroute.rebalance.chaos;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.internal.jdbc.commit.Coordinator.Step;
import io.ringroute.rebalance.chaos.CommitChaos.Fault;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/**
 * Kills instances and servers in the middle of two-phase commits. By default it kills the home shard, and then an instance
 * whose mover is at a step that {@code -Dchaos.seed} picks. {@code -Dchaos.commits=500} tries every victim and every step
 * of the mover, and goes on until that many commits have been interrupted.
 */
class CommitChaosTest {

    static final List<String> ENGINES =
            List.of(System.getProperty("chaos.engines", "postgres").split(",", -1));

    private static final long SEED = Long.getLong("chaos.seed", 1);
    private static final long COMMITS = Long.getLong("chaos.commits", 0);
    private static final List<String> INSTANCE = List.of();

    @TempDir(cleanup = CleanupMode.ON_SUCCESS)
    Path folder;

    @ParameterizedTest
    @FieldSource("ENGINES")
    void noSignUpIsHalfMadeAndNothingIsRepeated(String engine) throws IOException {
        List<Fault> faults = faults();
        try (CommitChaos chaos = new CommitChaos(engine, SEED, folder)) {
            chaos.begin();
            Map<String, Integer> kills = new TreeMap<>();
            for (int round = 0; round < faults.size() || steps(chaos).size() < COMMITS; round++) {
                Fault fault = faults.get(round % faults.size());
                assertThat(chaos.round(fault))
                        .as("%s; logs are in %s", fault, folder)
                        .isEmpty();
                kills.merge(fault.kind(), 1, Integer::sum);
            }
            assertThat(steps(chaos)).contains(Step.values());
            chaos.interrupted.forEach((kind, steps) -> System.out.printf(
                    "%s, %s: %d kills interrupted %d commits at %s%n",
                    engine,
                    kind,
                    kills.get(kind),
                    steps.size(),
                    steps.stream().collect(groupingBy(step -> step, TreeMap::new, counting()))));
            System.out.printf(
                    "%s, seed %d: %d transactions checked, %d failed%n",
                    engine,
                    SEED,
                    chaos.ledger.calls.size(),
                    chaos.ledger.calls.values().stream()
                            .filter(SignUpLedger.Call::failed)
                            .count());

            assertThatTheCheckCanFail(chaos);
        }
    }

    /** Loses the decisions of commits under way, and copies an account to another shard behind Ringroute's back. */
    private static void assertThatTheCheckCanFail(CommitChaos chaos) throws IOException {
        assertThat(chaos.roundWithLostDecisions())
                .anyMatch(error -> error.startsWith("Half-made sign-up"))
                .anyMatch(error -> error.startsWith("Differing reference row"));

        Map<String, Object> account = chaos.shards.direct("s1").queryForMap("select * from account limit 1");
        chaos.shards
                .direct("s0")
                .update(
                        "insert into account select ?, 'copy', ?, min(id) from tenant",
                        account.get("id"),
                        account.get("email"));
        assertThat(chaos.audit())
                .anyMatch(error -> error.startsWith("Repeated id") && error.contains("copy"))
                .anyMatch(error -> error.startsWith("Repeated e-mail") && error.contains("copy"));
    }

    private static List<Step> steps(CommitChaos chaos) {
        return chaos.interrupted.values().stream().flatMap(List::stream).toList();
    }

    /** Each move changes the ring, and s2 has tenants only after an odd number of moves. */
    private static List<Fault> faults() {
        List<String> moverSteps = new ArrayList<>(Chaos.STEPS);
        Collections.shuffle(moverSteps, new Random(SEED));
        if (COMMITS == 0) {
            return List.of(new Fault(List.of("s0"), null), new Fault(INSTANCE, moverSteps.get(0)));
        }
        List<Fault> faults = new ArrayList<>();
        for (int i = 0; i < moverSteps.size(); i++) {
            List<String> server = List.of(SqlServers.NAMES.get(i % 3));
            faults.add(new Fault(i % 3 == 2 ? SqlServers.NAMES : INSTANCE, null));
            faults.add(new Fault(INSTANCE, moverSteps.get(i)));
            faults.add(new Fault(server, null));
            faults.add(new Fault(server, moverSteps.get(i)));
        }
        return faults;
    }
}
