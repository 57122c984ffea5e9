package io.ringroute.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.ringroute.HashPartitionResolver;
import io.ringroute.PartitionResolver;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkKeys;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.rebalance.store.Throttle;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.sql.shop.Shop;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Starts applications whose first shard has all of the data, and rebalances them. */
final class Moves {

    static final Duration PATIENCE = Duration.ofMinutes(2);
    static final PartitionResolver RING =
            HashPartitionResolver.builder().shards(List.of("s0", "s1")).build();

    /** Keys that stay on s0, and that go to s1. */
    static final List<String> STAYING = keysOn("s0");

    static final List<String> LEAVING = keysOn("s1");

    static final String RESIDENT = "resident";

    /** Counts what is copied, and never slows it. */
    static class Counter implements Throttle {
        final AtomicLong copied = new AtomicLong();

        @Override
        public void worked(long records) {
            copied.addAndGet(records);
        }

        @Override
        public void check() {}

        @Override
        public boolean isLimited() {
            return false;
        }
    }

    private Moves() {}

    private static List<String> keysOn(String shard) {
        return IntStream.iterate(0, i -> i + 1)
                .mapToObj(i -> "t" + i)
                .filter(key -> RING.resolveForCreate(key).equals(shard))
                .limit(500)
                .toList();
    }

    static List<SqlDatabase> two(String product, String ddl) {
        List<SqlDatabase> shards = List.of(SqlApp.newDatabase(product), SqlApp.newDatabase(product));
        shards.forEach(shard -> run(shard, ddl));
        return shards;
    }

    /** The same databases under other URLs. */
    static List<SqlDatabase> at(List<SqlDatabase> shards, UnaryOperator<String> change) {
        return shards.stream()
                .map(shard -> new SqlDatabase(change.apply(shard.url()), shard.username(), shard.password()))
                .toList();
    }

    static List<SqlDatabase> byConnectorJ(List<SqlDatabase> shards) {
        return at(shards, url -> url.replace("jdbc:mariadb:", "jdbc:mysql:"));
    }

    /** The same databases for a user who has no password. */
    static List<SqlDatabase> as(String user, List<SqlDatabase> shards) {
        return shards.stream()
                .map(shard -> new SqlDatabase(shard.url(), user, ""))
                .toList();
    }

    static void run(SqlDatabase shard, String script) {
        shard.direct().batchUpdate(script.split(";\n"));
    }

    static TestApp plain(List<SqlDatabase> shards) {
        return TestApp.of(Shop.class)
                .sqlShards(shards)
                .with(
                        SqlApp.NO_JPA,
                        "spring.data.jdbc.repositories.enabled=false",
                        "ringroute.rebalance.single-instance="
                                + !shards.get(0).url().contains("postgresql"));
    }

    /** Settings for shards, which must still be empty, of which s1 owns the key {@link #RESIDENT} before the rebalance. */
    static TestApp withResident(List<SqlDatabase> shards) {
        String[] pin = {"ringroute.pins[0].key=" + RESIDENT, "ringroute.pins[0].shard=s1"};
        start(plain(shards).with(pin).with("ringroute.shards.s1.weight=0")).close();
        return plain(shards).with(pin);
    }

    /** Records the column "tenant" as the key of each table. */
    static SqlApp start(TestApp settings, String... tables) {
        SqlApp app = SqlApp.start(settings);
        for (String table : tables) {
            declare(app, table, "tenant", KeyType.STRING);
        }
        return app;
    }

    static void declare(SqlApp app, String table, String column, KeyType type) {
        app.bean(SqlTables.class)
                .declare(new Dataset(
                        Store.JDBC,
                        table,
                        table,
                        new KeyDefinition(List.of(new KeyDefinition.Field(column, type)), null),
                        true));
    }

    static ChunkKeys parcels(Collection<String> keys) {
        return new ChunkKeys(
                keys.stream().map(key -> new RecordKey(key, null)).collect(Collectors.toSet()), key -> false);
    }

    static void rebalance(SqlApp app) {
        app.bean(Rebalancer.class).start(null);
        assertThat(outcome(app)).isEqualTo("balanced");
    }

    /** Waits for the rebalance to end, and gives "balanced" or else the reason for its failure. */
    static String outcome(SqlApp app) {
        TopologyKeeper keeper = app.bean(TopologyKeeper.class);
        Transition end = await().atMost(PATIENCE)
                .pollInterval(Duration.ofMillis(20))
                .until(
                        () -> Optional.ofNullable(keeper.current().record().transition()),
                        now -> now.isEmpty() || now.get().control().state() == Transition.State.FAILED)
                .orElse(null);
        return end != null ? end.control().note() : keeper.isPending() ? "pending" : "balanced";
    }

    /** Each row as text, sorted. */
    static List<String> rows(String query, SqlDatabase... shards) {
        return Stream.of(shards)
                .flatMap(shard -> shard
                        .direct()
                        .query(query, (row, number) -> {
                            List<String> values = new ArrayList<>();
                            for (int i = 1; i <= row.getMetaData().getColumnCount(); i++) {
                                values.add(row.getString(i));
                            }
                            return values.toString();
                        })
                        .stream())
                .sorted()
                .toList();
    }
}
