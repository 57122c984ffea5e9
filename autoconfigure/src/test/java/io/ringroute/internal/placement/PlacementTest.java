package io.ringroute.internal.placement;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.ringroute.HashPartitionResolver;
import io.ringroute.RangePartitionResolver;
import io.ringroute.RoutingException;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.format.TopologyFormat;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PlacementTest {

    private static final KeyDefinition PAGES = new KeyDefinition(
            List.of(new KeyDefinition.Field("domain", KeyType.STRING)), new KeyDefinition.Field("url", KeyType.STRING));

    /** Format 1 as released. Every later release must read it. */
    private static final String FORMAT_1 = """
            format 1
            shard s1
            id 7
            version 3
            home s0
            store MONGODB
            ring 16 xxh3
            member s0 1
            member s1 2
            pin a+b%0A%C3%A9 s1
            split example.org 2
            range STRING ~ %7E s0
            range STRING %7E ~ s1
            key mongodb%3Apages domain STRING
            split-key mongodb%3Apages url STRING
            end
            """;

    private static Placement placement(int shards, Map<String, String> pins, Map<String, Integer> splits) {
        SortedMap<String, Integer> weights = new TreeMap<>();
        IntStream.range(0, shards).forEach(i -> weights.put("s" + i, 1));
        return new Placements(null, null)
                .build(new PlacementRules(
                        weights, 1024, "md5", new TreeMap<>(pins), new TreeMap<>(splits), null, null));
    }

    @Test
    void theStoredFormatIsPinned() {
        TopologyFormat.Copy copy = TopologyFormat.read("s1", FORMAT_1);
        assertThat(copy.record().rules().pins()).isEqualTo(Map.of("a b\né", "s1"));
        assertThat(copy.record().keys()).isEqualTo(Map.of("mongodb:pages", PAGES));
        assertThat(TopologyFormat.write(copy)).isEqualTo(FORMAT_1);
        assertThatThrownBy(() -> TopologyFormat.read("s1", "format 3\nanything"))
                .isInstanceOf(SetupException.class)
                .hasMessageContainingAll("format 3", "Upgrade");
        assertThatThrownBy(() -> TopologyFormat.read("s1", FORMAT_1.substring(0, 90)))
                .hasMessageContaining("damaged");
    }

    @Test
    void splitsAndFingerprintsArePinned() {
        Placement placement = placement(5, Map.of(), Map.of("example.org", 3));
        assertThat(placement.ownersOf("example.org")
                        + IntStream.range(0, 20)
                                .mapToObj(i -> placement
                                        .ownerOf("example.org", "/" + i)
                                        .substring(1))
                                .collect(Collectors.joining()))
                .isEqualTo("[s0, s1, s2]22202101020000001112");
        assertThat(new Placements(
                                null,
                                HashPartitionResolver.builder()
                                        .shards(List.of("s0", "s1"))
                                        .build())
                        .resolverFingerprint())
                .isEqualTo("80fbfd51ae204d10");
    }

    @Test
    void aPinOrSplitMovesNoOtherKeyAndWideningASplitMovesOnlyToTheNewShard() {
        Placement plain = placement(5, Map.of(), Map.of());
        Placement two = placement(5, Map.of("acme", "s0"), Map.of("big", 2));
        Placement three = placement(5, Map.of(), Map.of("big", 3));
        assertThat(two.ownersOf("acme")).containsExactly("s0");
        assertThat(two.ownerOf("big", null)).isEqualTo(plain.ownerOf("big", null));
        for (int i = 0; i < 1000; i++) {
            assertThat(two.ownerOf("k" + i, "u")).isEqualTo(plain.ownerOf("k" + i, "u"));
            assertThat(three.ownerOf("big", "u" + i))
                    .isIn(two.ownerOf("big", "u" + i), three.ownersOf("big").get(2));
        }
        assertThat(plain.shares().values().stream()
                        .mapToDouble(Double::doubleValue)
                        .sum())
                .isCloseTo(1, within(1e-9));
    }

    @Test
    void rangesFollowTheKeysOwnOrderAndMustCoverIt() {
        RangePartitionResolver ranges = RangePartitionResolver.builder(Long.class)
                .range(100L, null, "high")
                .range(null, 9L, "low")
                .range(9L, 100L, "mid")
                .build();
        assertThat(Stream.of(-200, 8, "9", 10L, 100).map(ranges::resolveForCreate))
                .containsExactly("low", "low", "mid", "mid", "high");
        assertThat(ranges.resolveForRange(10, null)).containsExactly("high", "mid");
        assertThatThrownBy(() -> ranges.resolveForCreate("acme")).isInstanceOf(RoutingException.class);
        assertThatThrownBy(RangePartitionResolver.builder(String.class)
                        .range(null, "a", "x")
                        .range("b", null, "y")::build)
                .hasMessageContaining("gap");
        assertThatThrownBy(RangePartitionResolver.builder(String.class)
                        .range(null, "b", "x")
                        .range("a", null, "y")::build)
                .hasMessageContaining("overlap");
    }
}
