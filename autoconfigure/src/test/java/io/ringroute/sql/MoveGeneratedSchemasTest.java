package io.ringroute.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.rebalance.Verification;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.sql.generated.Dice;
import io.ringroute.sql.generated.Entities;
import io.ringroute.sql.generated.GeneratedSchema;
import io.ringroute.sql.generated.Workload;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Moves random schemas under writes. What the application could read before, it must read the same during and after the
 * move. A seed fixes the schema and the rows before the move; how the writes fall into the move's phases varies.
 */
class MoveGeneratedSchemasTest {

    private static final long FIRST_SEED = Long.getLong("schemas.seed", 1);
    private static final int SEEDS = Integer.getInteger("schemas.count", 2);
    private static final String PRODUCTS = System.getProperty("schemas.engines", "postgres,mariadb,mysql,h2");

    static Stream<Arguments> cases() {
        return LongStream.range(FIRST_SEED, FIRST_SEED + SEEDS)
                .boxed()
                .flatMap(seed -> Stream.of(PRODUCTS.split(",")).map(product -> Arguments.of(product, seed)));
    }

    @ParameterizedTest(name = "{0}, seed {1}")
    @MethodSource("cases")
    void everyTenantReadsTheSameAfterAMove(String product, long seed, @TempDir Path folder) throws Exception {
        Dice dice = Dice.of(seed, product);
        GeneratedSchema schema = new GeneratedSchema(product, dice);
        // Otherwise s1 is new. In a drain it has rows of its own, next to which the others arrive.
        boolean drain = seed % 2 == 0;
        List<Class<?>> entities = Entities.compile(schema, folder);
        Workload workload = new Workload(schema, entities, dice);
        String options = driverOptions(product, dice);
        try {
            List<SqlDatabase> shards = Moves.two(product, schema.ddl());
            TestApp settings = TestApp.of(Entities.class)
                    .sqlShards(Moves.at(shards, url -> url + options))
                    .with(
                            "entities=" + entities.stream().map(Class::getName).collect(Collectors.joining(",")),
                            "spring.jpa.hibernate.ddl-auto=none",
                            "logging.level.org.mariadb.jdbc=off",
                            "ringroute.rebalance.single-instance=" + !product.equals("postgres"),
                            "ringroute.rebalance.unit-records=" + dice.pick("12", "30", "1000"));
            try (SqlApp app = SqlApp.start(settings.with("ringroute.shards.s1.weight=" + (drain ? 1 : 0)))) {
                shards.forEach(shard -> Moves.run(shard, schema.referenceRows()));
                workload.use(app.context());
                workload.populate();
            }
            settings.with("ringroute.shards.s0.weight=" + (drain ? 0 : 1), "ringroute.shards.s1.weight=1");
            try (SqlApp app = SqlApp.start(settings)) {
                workload.use(app.context());
                rebalanceUnderWrites(app, workload);
                workload.checkEveryTenant();
                Verification found = app.bean(Rebalancer.class).verify();
                assertThat(List.of(found.misplaced(), found.keyless())).containsOnly(0L);
            }
            for (int i = 0; i < shards.size(); i++) {
                String shard = "s" + i;
                workload.checkShard(
                        shards.get(i).direct(), key -> shard.equals(drain ? "s1" : Moves.RING.resolveForCreate(key)));
            }
        } catch (RuntimeException | AssertionError failure) {
            System.out.printf(
                    "%s%s, seed %d:%n%s%n%s%n",
                    product, options, seed, String.join("\n", Entities.fields(schema)), schema.ddl());
            throw failure;
        }
    }

    private static String driverOptions(String product, Dice dice) {
        return switch (product) {
            case "postgres" ->
                dice.pick("", "?prepareThreshold=-1", "?stringtype=unspecified&reWriteBatchedInserts=true");
            case "h2" -> "";
            default -> dice.pick("", "?useServerPrepStmts=true", "?useAffectedRows=true&rewriteBatchedStatements=true");
        };
    }

    private static void rebalanceUnderWrites(SqlApp app, Workload workload) {
        Rebalancer rebalancer = app.bean(Rebalancer.class);
        assertThat(rebalancer.plan().obstacles()).isEmpty();
        // Slow enough for writes to fall into the copy.
        rebalancer.start(50L);
        TopologyKeeper keeper = app.bean(TopologyKeeper.class);
        Instant deadline = Instant.now().plus(Moves.PATIENCE);
        int writes = 0;
        while ((isRunning(keeper.current().record().transition()) || writes < 20)
                && Instant.now().isBefore(deadline)) {
            writes += workload.write() ? 1 : 0;
        }
        assertThat(Moves.outcome(app)).isEqualTo("balanced");
        assertThat(writes).isGreaterThanOrEqualTo(20);
    }

    private static boolean isRunning(Transition transition) {
        return transition != null && transition.control().state() != Transition.State.FAILED;
    }
}
