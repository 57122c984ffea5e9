package io.ringroute.internal.placement.ring;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.HashGenerator;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StandardRingTest {
    @ParameterizedTest
    @CsvSource({"1,1", "2,1", "3,1024", "256,64", "3000,4", "70000,1"})
    void agreesWithASortedMapAtAndBetweenItsPoints(int shards, int virtualNodes) {
        Map<String, Integer> weights = new HashMap<>();
        IntStream.range(0, shards).forEach(i -> weights.put("s" + i, 1));
        StandardRing ring = new StandardRing(weights, virtualNodes, HashGenerator.XXH3);
        TreeMap<Long, String> points = new TreeMap<>(Long::compareUnsigned);
        weights.keySet()
                .forEach(shard -> IntStream.range(0, virtualNodes)
                        .forEach(i -> points.put(ring.positionOf(shard + "#" + i), shard)));

        LongStream nearPoints =
                points.keySet().stream().flatMapToLong(point -> LongStream.of(point - 1, point, point + 1));
        LongStream others = LongStream.concat(
                new Random(shards).longs(50_000), LongStream.of(0, -1, Long.MIN_VALUE, Long.MAX_VALUE));
        assertThat(LongStream.concat(nearPoints, others)
                        .filter(position -> !ring.ownerAt(position)
                                .equals(Objects.requireNonNullElse(points.ceilingEntry(position), points.firstEntry())
                                        .getValue())))
                .isEmpty();
    }
}
