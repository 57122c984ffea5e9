package io.ringroute.benchmarks.calls;

import com.zaxxer.hikari.HikariDataSource;
import io.ringroute.Partitions;
import io.ringroute.benchmarks.harness.Comparison;
import io.ringroute.benchmarks.harness.Jvm;
import io.ringroute.benchmarks.harness.Mode;
import io.ringroute.benchmarks.harness.Report;
import io.ringroute.benchmarks.shop.Items;
import io.ringroute.benchmarks.shop.SqlShards;
import io.ringroute.benchmarks.shop.Tenants;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.SqlDatabase;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.springframework.context.ApplicationContext;

/** How the cost of a keyed select grows with threads, shards and distinct keys. */
public final class Growth {

    private static final String BASELINE = "Hand-picked pool";

    private Growth() {}

    public static void run() {
        // On H2 a call is so cheap that any growth shows.
        withShards(4);
        withShards(64);
        withKeys();
        withThreads();
    }

    private static void withShards(int count) {
        SqlShards shards = new SqlShards(count, SqlDatabase::h2);
        int threadsBefore = Thread.activeCount();
        try (var ringroute = SqlWays.startRingroute(shards)) {
            shards.fill();
            List<HikariDataSource> pools = shards.newPools();
            new Comparison("Keyed select on H2, " + count + " shards")
                    .add(ways(pools, shards, ringroute), SqlCalls.selecting(shards.tenants))
                    .warmUp(200_000)
                    .rounds(100, 10)
                    .run();
            pools.forEach(HikariDataSource::close);
            Report.line("%nThe application has %d threads.", Thread.activeCount() - threadsBefore);
        }
    }

    /** Each shard has the one row that is asked for, so that only the number of keys differs. */
    private static void withKeys() {
        SqlShards shards = new SqlShards(4, SqlDatabase::h2);
        try (var ringroute = SqlWays.startRingroute(shards)) {
            shards.databases.forEach(each -> each.direct().update("insert into item values (0, 'any', 7)"));
            Partitions partitions = ringroute.getBean(Partitions.class);
            Items routed = new Items.Sql(ringroute.getBean(DataSource.class));
            List<Items.Sql> direct =
                    shards.newPools().stream().map(Items.Sql::new).toList();
            Consumer<String> byHand = key ->
                    Tenants.expect(7L, direct.get(shards.tenants.shardOf(key)).select("any", 0));
            Consumer<String> inScope = key -> Tenants.expect(7L, partitions.call(key, () -> routed.select("any", 0)));
            for (int keys : List.of(1000, Mode.pick(10_000_000, 100_000))) {
                LongFunction<String> key = number -> "tenant-" + (10_000_000 + number % keys);
                LongStream.range(0, keys).parallel().mapToObj(key).forEach(inScope);
                new Comparison(String.format(Locale.ROOT, "Keyed select on H2, %,d distinct keys", keys))
                        .add(BASELINE, number -> byHand.accept(key.apply(number)))
                        .add("Ringroute", number -> inScope.accept(key.apply(number)))
                        .rounds(100, 10)
                        .run();
                Report.line("%nWith every key seen, the JVM's live heap is %.1f MB.", Jvm.liveMegabytes());
            }
        }
    }

    private static void withThreads() {
        SqlShards shards = new SqlShards(4, Postgres.shared()::newDatabase);
        try (var ringroute = SqlWays.startRingroute(shards)) {
            shards.fill();
            for (int threads : List.of(1, 8, 64)) {
                List<HikariDataSource> pools = shards.newPools();
                List<HikariDataSource> again = shards.newPools();
                Map<String, Items> ways = ways(pools, shards, ringroute);
                ways.put("The baseline again (noise)", SqlWays.handPicked(again, shards.tenants));
                new Comparison("Keyed select on PostgreSQL, " + threads + " threads")
                        .add(ways, SqlCalls.selecting(shards.tenants))
                        .threads(threads)
                        .warmUp(20_000)
                        .rounds(100, 40)
                        .run();
                Stream.concat(pools.stream(), again.stream()).forEach(HikariDataSource::close);
                double heap = Jvm.liveMegabytes();
                // Less the four that filled the shards, and the one that asks.
                Long connections = shards.databases
                        .get(0)
                        .direct()
                        .queryForObject(
                                "select count(*) - 5 from pg_stat_activity where backend_type = 'client backend'",
                                Long.class);
                Report.line(
                        "%nRingroute has %d connections. The JVM has %d threads and a live heap of %.1f MB.",
                        Objects.requireNonNull(connections), Thread.activeCount(), heap);
            }
        }
    }

    private static Map<String, Items> ways(
            List<HikariDataSource> pools, SqlShards shards, ApplicationContext ringroute) {
        Map<String, Items> ways = new LinkedHashMap<>();
        ways.put(BASELINE, SqlWays.handPicked(pools, shards.tenants));
        ways.put("Ringroute", SqlWays.inScope(ringroute));
        return ways;
    }
}
