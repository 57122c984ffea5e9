package io.ringroute.differential.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.differential.sql.Case.Expect;
import io.ringroute.testing.TestApp;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.UncategorizedSQLException;

/**
 * Seeded random SQL on three shards does what it does on one plain database: with no scope, one that holds every tenant, and
 * in a scope, one that holds that tenant alone. After each write every shard is read directly. A longer run takes
 * {@code -Ddifferential.cases=5000 -Ddifferential.seed=1000 -Ddifferential.engines=mysql}.
 */
class SqlDifferentialTest {

    @EnableAutoConfiguration(
            excludeName = {
                "org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration",
                "org.springframework.boot.data.jpa.autoconfigure.DataJpaRepositoriesAutoConfiguration",
                "org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration"
            })
    static class App {}

    private static final int CASES = Integer.getInteger("differential.cases", 1000);
    private static final int MAX_ROWS = 50_000;
    private static final int FIRST_SEED = Integer.getInteger("differential.seed", 0);

    /** A tenant of the home shard, one of another shard, and a composite key. */
    private static final List<List<Object>> SCOPES =
            List.of(Tenants.SIMPLE.get(0), Tenants.SIMPLE.get(1), Tenants.COMPOSITE.get(0));

    private final List<Direct> shards = new ArrayList<>();

    /** By the scope's key. That of the empty key holds every tenant. */
    private final Map<List<Object>, Direct> oracles = new HashMap<>();

    private final Map<String, Integer> tally = new TreeMap<>();
    private ConfigurableApplicationContext application;

    static String[] engines() {
        return System.getProperty("differential.engines", "postgres,mariadb").split(",", -1);
    }

    @ParameterizedTest
    @MethodSource("engines")
    void generatedStatements(String engine) {
        start(engine);
        List<String> faults = new ArrayList<>();
        int seed = FIRST_SEED;
        for (int compared = 0; compared < CASES; seed++) {
            assertThat(seed - FIRST_SEED - compared)
                    .as("rejected by the oracle")
                    .isLessThan(20 + CASES / 4);
            Random random = new Random(seed * 0x9E3779B97F4A7C15L);
            List<Object> scope = random.nextBoolean() ? SCOPES.get(random.nextInt(SCOPES.size())) : List.of();
            Case each = generate(random, engine, scope);
            String outcome = compare(each, scope);
            compared += outcome.startsWith("not counted") ? 0 : 1;
            if (outcome.startsWith("WRONG")) {
                faults.add("\nseed " + seed + ", scope " + scope + ": " + each + "\n    " + outcome);
                outcome = "WRONG";
            }
            tally.merge((scope.isEmpty() ? "no scope, " : "in a scope, ") + outcome, 1, Integer::sum);
        }
        faults.forEach(System.out::println);
        tally.forEach((outcome, count) ->
                System.out.printf("%s %5d %5.1f%% %s%n", engine, count, 100.0 * count / CASES, outcome));
        assertThat(faults.stream().limit(5)).as("%d faults", faults.size()).isEmpty();
    }

    private void start(String engine) {
        IntStream.range(0, 3).forEach(shard -> shards.add(new Direct(engine, Tenants.ofShard(shard, Tenants.ROWS))));
        oracles.put(List.of(), new Direct(engine, Tenants.ROWS));
        SCOPES.forEach(key -> oracles.put(key, new Direct(engine, Tenants.alone(key))));
        application = TestApp.of(App.class)
                .sqlShards(shards.stream().map(shard -> shard.address).toList())
                .with(
                        "ringroute.jdbc.confine=true",
                        "ringroute.jdbc.tables[0].name=orders",
                        "ringroute.jdbc.tables[0].key=tenant",
                        "ringroute.jdbc.tables[1].name=projects",
                        "ringroute.jdbc.tables[1].key=tenant",
                        "ringroute.jdbc.tables[2].name=stock",
                        "ringroute.jdbc.tables[2].key=region,site",
                        "ringroute.jdbc.tables[3].name=currencies",
                        "ringroute.jdbc.tables[3].place=reference",
                        "ringroute.jdbc.tables[4].name=users",
                        "ringroute.jdbc.tables[4].place=home")
                .start();
        Stream.concat(shards.stream(), oracles.values().stream()).forEach(Direct::takeRows);
    }

    @AfterEach
    void stop() {
        if (application != null) {
            application.close();
        }
        Stream.concat(shards.stream(), oracles.values().stream()).forEach(Direct::close);
    }

    private static Case generate(Random random, String engine, List<Object> scope) {
        boolean scoped = !scope.isEmpty();
        List<List<Object>> keys = random.nextInt(4) == 0 ? Tenants.COMPOSITE : Tenants.SIMPLE;
        Queries queries = new Queries(random, engine, scoped ? scope : keys.get(random.nextInt(keys.size())));
        int kind = random.nextInt(100);
        if (kind < 35) {
            return new Writes(queries, scoped).any();
        } else if (kind < 38) {
            return queries.shared();
        } else if (kind < (scoped ? 42 : 58)) {
            return queries.keyed();
        } else if (kind < (scoped ? 46 : 80)) {
            return queries.mergeable();
        }
        return queries.any(scoped ? Expect.ANSWER : Expect.ANSWER_OR_REFUSAL);
    }

    private String compare(Case each, List<Object> scope) {
        Direct oracle = oracles.get(scope);
        List<String> expected = null;
        try {
            expected = each.run(oracle.dataSource, each.writes() ? 0 : MAX_ROWS);
            if (expected.size() > MAX_ROWS) {
                return "not counted: its joins give too many rows to compare";
            }
        } catch (SQLException rejected) {
            // What a constraint forbids in one database must fail on the shards too.
            if (each.expect() != Expect.FAILURE || !rejected.getSQLState().startsWith("23")) {
                if (each.writes()) {
                    oracle.takeRows();
                }
                return "not counted: the oracle rejects it with " + rejected.getSQLState();
            }
        }
        List<Row> rowsAfter = new ArrayList<>(each.writes() ? oracle.takeRows() : List.of());
        if (!scope.isEmpty()) {
            List<Row> own = Tenants.alone(scope);
            Tenants.ROWS.stream().filter(row -> !own.contains(row)).forEach(rowsAfter::add);
        }
        List<String> actual;
        try {
            actual = onShards(each, scope);
        } catch (RuntimeException failure) {
            String changed = each.writes() ? misplaced(Tenants.ROWS) : "";
            return changed.isEmpty() ? outcomeOf(failure, each.expect()) : "WRONG: it failed, and yet" + changed;
        }
        if (each.expect() == Expect.FAILURE) {
            return "WRONG: it must fail, but gave " + actual + misplaced(Tenants.ROWS);
        }
        String misplaced = each.writes() ? misplaced(rowsAfter) : "";
        if (!actual.equals(expected)) {
            return "WRONG: expected " + abridged(expected) + "\n    but got " + abridged(actual);
        }
        return misplaced.isEmpty() ? "the same" : "WRONG:" + misplaced;
    }

    private List<String> onShards(Case each, List<Object> scope) {
        return scope.isEmpty()
                ? run(each)
                : application.getBean(Partitions.class).call(Tenants.scope(scope), () -> run(each));
    }

    private List<String> run(Case each) {
        try {
            return each.run(application.getBean(DataSource.class));
        } catch (SQLException failure) {
            throw new UncategorizedSQLException("", null, failure);
        }
    }

    private static String outcomeOf(RuntimeException failure, Expect expect) {
        Throwable cause = failure instanceof UncategorizedSQLException ? failure.getCause() : failure;
        boolean breaksConstraint = cause instanceof SQLException error
                && String.valueOf(error.getSQLState()).startsWith("23");
        if (expect == Expect.FAILURE && (breaksConstraint || cause instanceof RoutingException)) {
            return "stopped, as it must be";
        } else if (expect == Expect.ANSWER_OR_REFUSAL && cause instanceof RoutingException) {
            return "refused: " + reason(cause.getMessage());
        }
        return "WRONG: " + cause;
    }

    /** The first sentence, without the names that differ from case to case. */
    private static String reason(String message) {
        String reason = message.split("\\.\\s|\\n", 2)[0];
        for (Relation relation : Relation.values()) {
            reason = reason.replaceAll("(?i)\\b" + relation.table() + "\\b", "_");
        }
        return reason.replaceAll("'[^' ]*'|\\[.*?]|\\b[tsw]\\d+\\b", "_").replaceAll("_((, | and )_)+", "_");
    }

    /** How the shards differ from one database with these rows. Puts back the rows that they started with. */
    private String misplaced(List<Row> rows) {
        StringBuilder differences = new StringBuilder();
        for (int shard = 0; shard < shards.size(); shard++) {
            List<Row> missing = new ArrayList<>(Tenants.ofShard(shard, rows));
            List<Row> extra = new ArrayList<>(shards.get(shard).takeRows());
            extra.removeIf(missing::remove);
            if (!missing.isEmpty() || !extra.isEmpty()) {
                differences.append(" s" + shard + " lacks " + abridged(missing) + " and has " + abridged(extra));
            }
        }
        return differences.toString();
    }

    private static String abridged(List<?> items) {
        return items.size() <= 8 ? items.toString() : items.subList(0, 8) + " of " + items.size();
    }
}
