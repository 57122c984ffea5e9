package io.ringroute.internal.placement;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.format.TopologyFormat;
import io.ringroute.internal.placement.ring.Ranges;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TransitionalPlacementTest {

    private static final Placements PLACEMENTS = new Placements(null, null);
    private static final KeyDefinition.Field DOMAIN = new KeyDefinition.Field("domain", KeyType.STRING);
    private static final KeyDefinition PAGES =
            new KeyDefinition(List.of(DOMAIN), new KeyDefinition.Field("url", KeyType.STRING));

    /** A release must go on reading this text, and placing keys by it, as this one does. */
    private static final String STORED = """
            format 1
            shard s0
            id 7
            version 9
            home s0
            store MONGODB
            ring 1024 md5
            member s0 1
            rebalance RUNNING false 500 42 Waiting+a+bit
            progress 10 30 5 3
            next-ring 1024 md5
            next-member s0 0
            next-member s1 1
            leg s0 s1 0 1508487332064935844
            move s0 s1 1508487332064935844 4611686018427387904 FROZEN 9
            flag SQL_SURPLUS
            moving a+b ~
            moving c %2Fd
            end
            """;

    @Test
    void theRecordOfARebalanceIsPinned() {
        TopologyFormat.Copy copy = TopologyFormat.read("s0", STORED);
        assertThat(TopologyFormat.write(copy)).isEqualTo(STORED);
        assertThat(copy.record().shardsInUse()).containsExactly("s0", "s1");

        // The MD5 of "acme" begins 53bce4f1dfa0fe8e, so it is the last key that has moved.
        assertThat(TransitionalPlacement.positionOf(new RecordKey("acme", null)))
                .isEqualTo(0x53bce4f1dfa0fe8eL >>> 2);
        assertThat(ownerOfAcme(STORED)).isEqualTo("s1");
        assertThat(ownerOfAcme(STORED.replace("1508487332064935844", "1508487332064935843")))
                .isEqualTo("s0");
    }

    @Test
    void onlyAMoveThatTheFirstReleaseWouldMisreadIsWrittenInFormat2() {
        String keyed = STORED.replace(
                "rebalance RUNNING",
                "key mongodb%3Apages region STRING\nkey mongodb%3Apages domain STRING\nrebalance RUNNING");
        Map.of(
                        "moving c%1Fd ~", 1,
                        "moving c%F0%9F%98%80 ~", 1,
                        "moving c%1Fd%1Fe ~", 2,
                        "moving c%ED%A0%80 ~", 2,
                        "moving c %ED%B0%80", 2,
                        "merging c ~", 2)
                .forEach((line, format) -> {
                    String text = keyed.replace("moving c %2Fd", line).replace("format 1", "format " + format);
                    assertThat(TopologyFormat.write(TopologyFormat.read("s0", text)))
                            .isEqualTo(text);
                });
    }

    private static String ownerOfAcme(String text) {
        return PLACEMENTS
                .next(null, TopologyFormat.read("s0", text).record())
                .placement()
                .ownerOf("acme", null);
    }

    @Test
    void betweenAnyTwoPlacementsEveryRecordHasOneOwnerThatItsQueriesAsk() {
        Random random = new Random(7);
        for (int round = 0; round < 150; round++) {
            Placement from = PLACEMENTS.build(rules(random));
            Placement to = PLACEMENTS.build(rules(random));
            List<ShardPair> pairs = TransitionalPlacement.pairsBetween(from, to);
            Placement begun = new Placement(new TransitionalPlacement(from, to, pairs));
            Placement ended = at(from, to, pairs, () -> ShardPair.END);
            Placement midway = at(from, to, pairs, () -> random.nextLong(ShardPair.END));
            for (int i = 0; i < 200; i++) {
                String key = "k" + random.nextInt(i % 2 == 0 ? 4 : 1000);
                String url = "/" + random.nextInt(50);
                String owner = midway.ownerOf(key, url);
                assertThat(begun.ownerOf(key, url)).isEqualTo(from.ownerOf(key, url));
                assertThat(ended.ownerOf(key, url)).isEqualTo(to.ownerOf(key, url));
                assertThat(owner)
                        .isIn(from.ownerOf(key, url), to.ownerOf(key, url))
                        .isIn(midway.owners());
                assertThat(midway.shardsFor(key, PAGES, null)).contains(owner);
                assertThat(midway.shardsFor(key, PAGES, Set.of(url))).containsExactly(owner);
                assertThat(midway.shardsFor(key, new KeyDefinition(List.of(DOMAIN), null), null))
                        .containsExactly(midway.ownerOf(key, null));
            }
        }
    }

    private static Placement at(Placement from, Placement to, List<ShardPair> pairs, LongSupplier high) {
        return new Placement(new TransitionalPlacement(
                from,
                to,
                pairs.stream()
                        .map(pair -> new ShardPair(pair.from(), pair.to(), 0, high.getAsLong()))
                        .toList()));
    }

    private static PlacementRules rules(Random random) {
        SortedMap<String, Integer> weights = new TreeMap<>(Map.of("s0", 1, "s1", 1));
        IntStream.range(2, 5).forEach(i -> weights.put("s" + i, random.nextInt(3)));
        Ranges ranges = random.nextInt(4) > 0
                ? null
                : new Ranges(
                        KeyType.STRING,
                        List.of(
                                new Ranges.Range(null, "k5", "s0"),
                                new Ranges.Range("k5", null, "s" + (1 + random.nextInt(2)))));
        return new PlacementRules(
                weights,
                1 + random.nextInt(4),
                random.nextInt(5) == 0 ? "xxh3" : "md5",
                new TreeMap<>(Map.of("k" + random.nextInt(2), "s" + random.nextInt(5))),
                new TreeMap<>(random.nextBoolean() ? Map.of() : Map.of("k" + (2 + random.nextInt(2)), 2)),
                ranges,
                null);
    }
}
