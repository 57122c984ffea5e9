package io.ringroute;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.testing.Prerequisites;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HashPartitionResolverTest {

    private static final List<String> THREE = List.of("s0", "s1", "s2");

    @ParameterizedTest
    @CsvSource({
        "standard,STANDARD",
        "documentdb-dotnet-64,DOCUMENTDB_DOTNET_64",
        "documentdb-dotnet-32,DOCUMENTDB_DOTNET_32",
        "documentdb-java,DOCUMENTDB_JAVA"
    })
    void reproducesEveryReferenceVector(String file, RingLayout layout) throws IOException {
        List<String> rows = Files.readAllLines(Prerequisites.sharedFile("vectors/" + file + ".tsv"));
        assertThat(rows).hasSizeGreaterThan(100);
        Map<String, PartitionResolver> rings = new HashMap<>();
        for (String row : rows.subList(1, rows.size())) {
            String[] cells = row.split("\t", -1);
            PartitionResolver ring = rings.computeIfAbsent(
                    cells[0] + cells[1],
                    id -> HashPartitionResolver.builder()
                            .layout(layout)
                            .virtualNodes(Integer.parseInt(cells[0]))
                            .shards(List.of(cells[1].split(",", -1)))
                            .build());
            assertThat(ring.resolveForCreate(cells[2])).as(row).isEqualTo(cells[3]);
        }
    }

    /** The digits are the shards of key-0, key-1 and so on. A change here loses users' data. */
    @ParameterizedTest
    @CsvSource({
        "STANDARD,false,2120221111120200012021201201121021122000",
        "STANDARD,true,0212112200120201110000101100010002200111",
        "DOCUMENTDB_DOTNET_64,false,0010122210201210010002201010112200201220",
        "DOCUMENTDB_DOTNET_32,false,0220201101220200000100020100002120101212",
        "DOCUMENTDB_JAVA,false,1100120002100202211120000000020022021101"
    })
    void keepsItsPinnedPlacements(RingLayout layout, boolean xxh3, String expected) {
        PartitionResolver ring = HashPartitionResolver.builder()
                .shards(THREE)
                .layout(layout)
                .hashGenerator(xxh3 ? HashGenerator.XXH3 : HashGenerator.MD5)
                .build();
        assertThat(IntStream.range(0, 40)
                        .mapToObj(i -> ring.resolveForCreate("key-" + i).substring(1))
                        .collect(Collectors.joining()))
                .isEqualTo(expected);
    }

    @Test
    void pinsTheHashBytes() {
        assertThat(HashGenerator.MD5.hash("acme".getBytes(StandardCharsets.UTF_8)))
                .isEqualTo(0x53bce4f1dfa0fe8eL);
        assertThat(HashGenerator.XXH3.hash(new byte[0])).isEqualTo(0x2d06800538d394c2L);
        assertThat(ring(THREE).resolveForCreate("acme")).isEqualTo("s2");
    }

    @Test
    void orderOfShardsNeverMatters() {
        Random random = new Random(1);
        for (int round = 0; round < 30; round++) {
            List<String> names = names(random);
            PartitionResolver first = ring(names);
            Collections.shuffle(names, random);
            PartitionResolver second = ring(names);
            random.longs(500)
                    .forEach(key -> assertThat(second.resolveForCreate(key)).isEqualTo(first.resolveForCreate(key)));
        }
    }

    @Test
    void addingOrRemovingAShardMovesKeysOnlyToOrFromIt() {
        Random random = new Random(2);
        for (int round = 0; round < 30; round++) {
            List<String> names = names(random);
            PartitionResolver with = ring(names);
            String extra = names.remove(random.nextInt(names.size()));
            PartitionResolver without = ring(names);
            assertThat(random.longs(1000)
                            .filter(key -> !with.resolveForCreate(key).equals(without.resolveForCreate(key)))
                            .mapToObj(with::resolveForCreate))
                    .isNotEmpty()
                    .containsOnly(extra);
        }
    }

    @Test
    void sharesFollowWeights() {
        PartitionResolver ring = HashPartitionResolver.builder()
                .shard("a", 3)
                .shard("b", 1)
                .shard("idle", 0)
                .build();
        Map<String, Long> counts = IntStream.range(0, 40_000)
                .mapToObj(ring::resolveForCreate)
                .collect(Collectors.groupingBy(shard -> shard, Collectors.counting()));
        assertThat(counts).containsOnlyKeys("a", "b");
        assertThat(counts.get("a")).isBetween(29_000L, 31_000L);
    }

    @Test
    void aTieGoesToTheSmallerNameAndTheRingWraps() {
        PartitionResolver ring = HashPartitionResolver.builder()
                .shards(List.of("b", "a"))
                .hashGenerator(bytes -> bytes.length == 1 ? -1 : 7)
                .build();
        assertThat(List.of(ring.resolveForCreate("x"), ring.resolveForCreate("long")))
                .containsOnly("a");
    }

    record Address(String region) {}

    record Customer(Address address, @PartitionKey long id) {}

    @Test
    void takesTheKeyByPropertyExtractorOrAnnotation() {
        Customer customer = new Customer(new Address("eu"), 7);
        HashPartitionResolver byName = HashPartitionResolver.builder()
                .shards(THREE)
                .partitionKeyProperty("address.region")
                .build();
        assertThat(byName.getPartitionKey(customer)).isEqualTo("eu");
        assertThat(byName.getPartitionKey(Map.of("address", Map.of("region", "us"))))
                .isEqualTo("us");
        assertThatThrownBy(() -> byName.getPartitionKey(new Customer(null, 1)))
                .isInstanceOf(RoutingException.class)
                .hasMessageContainingAll("address.region", "Customer");
        assertThat(HashPartitionResolver.builder()
                        .shards(THREE)
                        .partitionKeyExtractor(document -> "x")
                        .build()
                        .getPartitionKey(customer))
                .isEqualTo("x");
        assertThat(ring(THREE).getPartitionKey(customer)).isEqualTo(7L);
    }

    @Test
    void showsItsSettingsAndResolvesForRead() {
        try (HashPartitionResolver ring = HashPartitionResolver.builder()
                .shards(THREE)
                .virtualNodes(16)
                .partitionKeyProperty("id")
                .build()) {
            assertThat(ring.getShards()).isEqualTo(THREE);
            assertThat(ring.getWeights()).containsEntry("s1", 1);
            assertThat(ring.getVirtualNodes()).isEqualTo(16);
            assertThat(ring.getHashGenerator()).isSameAs(HashGenerator.MD5);
            assertThat(ring.getLayout()).isEqualTo(RingLayout.STANDARD);
            assertThat(ring.getPartitionKeyProperty()).isEqualTo("id");
            assertThat(ring.getPartitionKeyExtractor().apply(Map.of("id", 3))).isEqualTo(3);
            assertThat(ring.resolveForRead(null)).isEqualTo(THREE);
            assertThat(ring.resolveForRead(42L)).containsExactly(ring.resolveForCreate("42"));
        }
    }

    @Test
    void givesTheSameAnswersOnManyThreads() {
        PartitionResolver ring = ring(THREE);
        assertThat(IntStream.range(0, 50_000)
                        .parallel()
                        .mapToObj(ring::resolveForCreate)
                        .toList())
                .isEqualTo(IntStream.range(0, 50_000)
                        .mapToObj(ring::resolveForCreate)
                        .toList());
    }

    @Test
    void worksWithoutSpring() throws Exception {
        java.net.URL[] ourJars = Stream.of(HashPartitionResolver.class, com.dynatrace.hash4j.hashing.Hashing.class)
                .map(type -> type.getProtectionDomain().getCodeSource().getLocation())
                .toArray(java.net.URL[]::new);
        try (java.net.URLClassLoader bare =
                new java.net.URLClassLoader(ourJars, ClassLoader.getPlatformClassLoader())) {
            Object builder = bare.loadClass(HashPartitionResolver.class.getName())
                    .getMethod("builder")
                    .invoke(null);
            builder.getClass().getMethod("shards", Collection.class).invoke(builder, THREE);
            Object ring = builder.getClass().getMethod("build").invoke(builder);
            assertThat(ring.getClass()
                            .getMethod("resolveForCreate", Object.class)
                            .invoke(ring, "acme"))
                    .isEqualTo("s2");
        }
    }

    @Test
    void refusesSettingsThatMakeNoRing() {
        assertThatThrownBy(() -> HashPartitionResolver.builder().build()).hasMessageContaining("at least one shard");
        assertThatThrownBy(() -> ring(List.of("a", "a"))).hasMessageContaining("twice");
        assertThatThrownBy(() -> HashPartitionResolver.builder().shard("a", -1).build())
                .hasMessageContaining("weight");
        assertThatThrownBy(() -> HashPartitionResolver.builder()
                        .shard("a", 1)
                        .virtualNodes(0)
                        .build())
                .hasMessageContaining("virtual nodes");
        assertThatThrownBy(() -> HashPartitionResolver.builder()
                        .shard("a", Integer.MAX_VALUE)
                        .build())
                .hasMessageContaining("limit");
        assertThatThrownBy(() -> HashPartitionResolver.builder()
                        .shard("a", 2)
                        .layout(RingLayout.DOCUMENTDB_JAVA)
                        .build())
                .hasMessageContaining("no weights");
    }

    private static PartitionResolver ring(List<String> names) {
        return HashPartitionResolver.builder().shards(names).build();
    }

    private static List<String> names(Random random) {
        return random.ints(2 + random.nextInt(10))
                .mapToObj(n -> "n" + n)
                .collect(Collectors.toCollection(ArrayList::new));
    }
}
