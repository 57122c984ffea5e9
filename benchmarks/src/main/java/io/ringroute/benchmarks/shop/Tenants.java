package io.ringroute.benchmarks.shop;

import io.ringroute.benchmarks.harness.Apps;
import java.util.Random;
import java.util.UUID;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tenants that the ring and {@code hashCode() mod shards}, which the peers use, put on the same shard. So every way reads
 * the same stored data, and one that takes a wrong turn finds nothing. Tenant i has the item with id i.
 */
public final class Tenants {

    public static final int COUNT = 1000;

    private final int shards;
    private final String[] keys;

    public Tenants(int shards) {
        this.shards = shards;
        ToIntFunction<Object> ring = Apps.ring(shards);
        Random random = new Random(1);
        keys = IntStream.range(0, COUNT)
                .mapToObj(i -> Stream.generate(() -> new UUID(random.nextLong(), random.nextLong()).toString())
                        .filter(key -> shardOf(key) == i % shards && ring.applyAsInt(key) == i % shards)
                        .findFirst()
                        .orElseThrow())
                .toArray(String[]::new);
    }

    public int shardOf(String tenant) {
        return Math.abs(tenant.hashCode() % shards);
    }

    public String owner(long number) {
        return keys[(int) (number % COUNT)];
    }

    /** The ids of the items that are stored on a shard from the start. */
    public LongStream idsOn(int shard) {
        return LongStream.range(0, COUNT).filter(id -> id % shards == shard);
    }

    /** Distinct, and in another order than the ids. */
    public static long amount(long id) {
        return id * 7919 % 1_000_003;
    }

    public static void expect(Object expected, @Nullable Object actual) {
        if (!expected.equals(actual)) {
            throw new IllegalStateException("A call gave " + actual + " where " + expected + " is right.");
        }
    }
}
