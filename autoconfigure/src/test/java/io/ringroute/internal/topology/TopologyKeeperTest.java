package io.ringroute.internal.topology;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.ringroute.HashPartitionResolver;
import io.ringroute.PartitionResolver;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.PlacementRules;
import io.ringroute.internal.placement.Placements;
import io.ringroute.internal.placement.Store;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The rules of the stored record, on shards kept in memory. */
class TopologyKeeperTest {

    private static final KeyDefinition TENANT =
            new KeyDefinition(List.of(new KeyDefinition.Field("tenant", KeyType.STRING)), null);
    private static final KeyDefinition REGION =
            new KeyDefinition(List.of(new KeyDefinition.Field("region", KeyType.STRING)), null);

    private static final class Database {
        long version;
        String record;
        volatile String heartbeat;
        volatile boolean hasData;
        volatile boolean down;
    }

    /** Not a record: a test may change the map, and a store's hash code must stay. */
    private static final class MemoryStore implements ShardStore {

        private final Map<String, Database> databases;

        MemoryStore(Map<String, Database> databases) {
            this.databases = databases;
        }

        @Override
        public Store kind() {
            return Store.JDBC;
        }

        @Override
        public Set<String> shards() {
            return databases.keySet();
        }

        @Override
        public String readRecord(String shard) {
            synchronized (reach(shard)) {
                return reach(shard).record;
            }
        }

        @Override
        public boolean writeRecord(String shard, long expectedVersion, long version, String text) {
            Database database = reach(shard);
            synchronized (database) {
                if (database.version != expectedVersion) {
                    return false;
                }
                database.version = version;
                database.record = text;
                return true;
            }
        }

        @Override
        public String readHeartbeat(String shard) {
            return reach(shard).heartbeat;
        }

        @Override
        public void writeHeartbeat(String shard, String text) {
            reach(shard).heartbeat = text;
        }

        @Override
        public Set<String> populated(String shard) {
            return reach(shard).hasData ? Set.of("orders") : Set.of();
        }

        @Override
        public boolean holdsData(String shard, String dataset) {
            return reach(shard).hasData;
        }

        @Override
        public void forEachKey(String shard, String dataset, KeyDefinition key, Consumer<RecordKey> action) {}

        @Override
        public void prepare(String shard) {}

        private Database reach(String shard) {
            if (databases.get(shard).down) {
                throw new ShardUnavailableException(shard, "switched off", null);
            }
            return databases.get(shard);
        }
    }

    private final Database first = new Database();
    private final Database second = new Database();
    private final Map<String, Database> both = new ConcurrentHashMap<>(Map.of("s0", first, "s1", second));
    private final Queue<TopologyKeeper> started = new java.util.concurrent.ConcurrentLinkedQueue<>();

    @AfterEach
    void stop() {
        started.forEach(TopologyKeeper::close);
    }

    private TopologyKeeper start(Map<String, Database> databases) {
        return start(databases, 16, null);
    }

    private TopologyKeeper start(Map<String, Database> databases, int virtualNodes, PartitionResolver resolver) {
        Placements placements = new Placements(null, resolver);
        SortedMap<String, Integer> weights = new TreeMap<>();
        databases.keySet().forEach(shard -> weights.put(shard, 1));
        PlacementRules rules = new PlacementRules(
                weights, virtualNodes, "md5", new TreeMap<>(), new TreeMap<>(), null, placements.resolverFingerprint());
        TopologyKeeper keeper = new TopologyKeeper(
                new ShardRegistry(databases.keySet().stream()
                        .collect(Collectors.toMap(shard -> shard, shard -> new ShardAddress(null, null)))),
                List.of(new MemoryStore(databases)),
                new WantedTopology(rules, null, !databases.containsKey("default"), false),
                placements);
        started.add(keeper);
        return keeper;
    }

    private static void declare(TopologyKeeper keeper, KeyDefinition key) {
        keeper.declare(keeper.stores().get(0), "orders", key);
    }

    @Test
    void anotherConfigurationIsPendingAndChangesNothing() {
        PlacementRules stored = start(both).current().record().rules();
        for (TopologyKeeper later :
                List.of(start(both, 32, null), start(Map.of("s0", first, "s1", second, "s2", new Database())))) {
            assertThat(later.isPending()).isTrue();
            assertThat(later.current().record().rules()).isEqualTo(stored);
        }
        assertThat(start(both).isPending()).isFalse();
    }

    @Test
    void wrongAddressesStopTheStart() {
        start(both);
        Database foreign = new Database();
        start(Map.of("s1", foreign));
        Database populated = new Database();
        populated.hasData = true;
        Map.of(
                        Map.of("s0", second, "s1", first),
                        "swapped",
                        Map.of("s0", first, "s1", first),
                        "swapped",
                        Map.of("s0", first),
                        "not listed",
                        Map.of("default", first),
                        "not listed",
                        Map.of("s0", first, "s1", new Database()),
                        "no topology record",
                        Map.of("s0", first, "s1", foreign),
                        "another Ringroute installation",
                        Map.of("s0", first, "s1", second, "s2", populated),
                        "already holds data")
                .forEach((databases, words) -> assertThatThrownBy(() -> start(databases))
                        .isInstanceOf(SetupException.class)
                        .hasMessageContaining(words));
    }

    @Test
    void aKeyMayChangeOnlyWhileNothingWouldBeHidden() {
        declare(start(both), REGION);
        declare(start(both), TENANT);
        second.hasData = true;
        declare(start(both), TENANT);
        Stream.of(REGION, null)
                .forEach(other -> assertThatThrownBy(() -> declare(start(both), other))
                        .isInstanceOf(SetupException.class)
                        .hasMessageContaining("tenant (string)"));
    }

    @Test
    void theOnePopulatedShardOwnsEverything() {
        second.hasData = true;
        TopologyKeeper keeper = start(both);
        declare(keeper, TENANT);
        assertThat(keeper.current().record().shardsInUse()).containsExactly("s1");
        assertThat(keeper.isPending()).isTrue();
    }

    @Test
    void anInstanceWithNoShardsListedKeepsWorkingUntilTheDataIsSpread() {
        TopologyKeeper old = start(Map.of("default", second));
        old.start(Duration.ofMillis(10));
        TopologyKeeper listed = start(both);
        declare(listed, TENANT);
        await().until(() -> old.current().keyOf(Store.JDBC, "orders") != null);
        assertThat(old.availability().isUp("default")).isTrue();
        listed.change(record -> record.withPlacement("s1", listed.wanted().rules()));
        await().until(() -> !old.availability().isUp("default"));
    }

    @Test
    void aResolverOfTheUsersMayNotChange() {
        IntFunction<PartitionResolver> ring = nodes -> HashPartitionResolver.builder()
                .shards(List.of("s0", "s1"))
                .virtualNodes(nodes)
                .build();
        start(both, 16, ring.apply(8));
        assertThat(start(both, 16, ring.apply(8)).isPending()).isFalse();
        assertThatThrownBy(() -> start(both, 16, ring.apply(9))).hasMessageContaining("PartitionResolver");
        assertThatThrownBy(() -> start(both)).hasMessageContaining("PartitionResolver");
    }

    @Test
    void aShardThatReturnsAsAnotherDatabaseTakesNoTraffic() {
        second.down = true;
        assertThatThrownBy(() -> start(both)).hasMessageContaining("first start");
        second.down = false;
        start(both);
        second.down = true;
        TopologyKeeper keeper = start(both);
        keeper.start(Duration.ofMillis(10));
        both.put("s1", new Database());
        await().until(() -> keeper.availability().problem(Store.JDBC, "s1").contains("no topology record"));
        second.down = false;
        both.put("s1", second);
        await().until(() -> keeper.availability().isUp("s1"));
    }

    @Test
    void twoNewShardsOnOneDatabaseStopTheStart() {
        assertThatThrownBy(() -> start(Map.of("s0", first, "s1", first))).hasMessageContaining("the same");
        start(both);
        Database shared = new Database();
        assertThatThrownBy(() -> start(Map.of("s0", first, "s1", second, "s2", shared, "s3", shared)))
                .hasMessageContaining("the same");
    }

    @Test
    void aShardThatMissedOtherShardsMovesReturnsByItself() {
        Database third = new Database();
        TopologyKeeper keeper = start(Map.of("s0", first, "s1", second, "s2", third));
        keeper.start(Duration.ofMillis(10));
        third.down = true;
        await().until(() -> !keeper.availability().isUp("s2"));
        PlacementRules rules = keeper.wanted().rules();
        String key = IntStream.range(0, 100)
                .mapToObj(i -> "k" + i)
                .filter(each ->
                        !keeper.current().placement().ownerOf(each, null).equals("s2"))
                .findFirst()
                .orElseThrow();
        String owner = keeper.current().placement().ownerOf(key, null);
        keeper.change(record -> record.withLastMove(List.of("s0", "s1"), record.version())
                .withPlacement(
                        "s0",
                        new PlacementRules(
                                rules.weights(),
                                rules.virtualNodes(),
                                rules.hash(),
                                new TreeMap<>(Map.of(key, owner.equals("s0") ? "s1" : "s0")),
                                rules.splits(),
                                null,
                                null)));
        third.down = false;
        await().until(() -> keeper.availability().isUp("s2"));
        assertThat(third.version).isEqualTo(keeper.current().version());
    }

    @Test
    void aShardOfAnotherEnvironmentThatWasAwayAtTheStartIsNotWrittenToLater() {
        TopologyKeeper production = start(both);
        production.start(Duration.ofMillis(10));
        Database copy = new Database();
        copy.version = first.version;
        copy.record = first.record;
        Database away = new Database();
        away.down = true;
        Map<String, Database> mixed = new ConcurrentHashMap<>(Map.of("s0", copy, "s1", away));
        TopologyKeeper staging = start(mixed);
        staging.start(Duration.ofMillis(10));
        staging.change(record -> record.withLastMove(List.of("s0"), 1));
        await().until(() -> second.heartbeat != null);
        String untouched = second.record;

        mixed.put("s1", second);
        await().atMost(Duration.ofMinutes(1))
                .until(() -> String.valueOf(staging.availability().problem(Store.JDBC, "s1"))
                        .contains("mix two environments"));
        assertThat(second.record).isEqualTo(untouched);
    }

    @Test
    void instancesThatStartAtOnceAgree() {
        for (int round = 0; round < 40; round++) {
            Map<String, Database> empty = Map.of("s0", new Database(), "s1", new Database(), "s2", new Database());
            List<CompletableFuture<PlacementRules>> instances = IntStream.rangeClosed(1, 4)
                    .mapToObj(nodes -> CompletableFuture.supplyAsync(
                            () -> {
                                TopologyKeeper keeper = start(empty, nodes, null);
                                declare(keeper, TENANT);
                                empty.values().forEach(database -> database.hasData = true);
                                return keeper.current().record().rules();
                            },
                            work -> new Thread(work).start()))
                    .toList();
            assertThat(instances.stream().map(CompletableFuture::join).distinct())
                    .hasSize(1);
        }
    }
}
