package io.ringroute.internal.placement;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Cuts the ring into equal stretches, and names the owner of each that has no point in it. That answers about nine
 * look-ups in ten with one read of memory, where a search of a large ring waits for several in turn.
 */
final class OwnerTable {

    /** Eight stretches for each point. */
    private static final int EXTRA_BITS = 3;

    /** 4 MB. */
    private static final int MAX_BITS = 21;

    /** Indexes into {@link #shards}, where 0 stands for no answer. */
    private final char[] stretches;

    private final @Nullable String[] shards;
    private final int shift;

    /** @param owners of each point */
    OwnerTable(PointIndex points, String[] owners) {
        int bits = Math.min(MAX_BITS, Integer.SIZE - Integer.numberOfLeadingZeros(points.size() - 1) + EXTRA_BITS);
        shift = Long.SIZE - bits;
        stretches = new char[1 << bits];
        Map<String, Character> numbers = new HashMap<>();
        int first = 0;
        for (int point = 0; point <= owners.length; point++) {
            // What comes after the last point wraps round to the first.
            int end = point < owners.length ? (int) (points.position(point) >>> shift) : stretches.length;
            String owner = owners[point % owners.length];
            if (numbers.size() < Character.MAX_VALUE) {
                numbers.putIfAbsent(owner, (char) (numbers.size() + 1));
            }
            Arrays.fill(stretches, Math.min(first, end), end, numbers.getOrDefault(owner, (char) 0));
            first = end + 1;
        }
        shards = new String[numbers.size() + 1];
        numbers.forEach((shard, number) -> shards[number] = shard);
    }

    /** Null if the points must be searched. */
    @Nullable
    String ownerAt(long position) {
        return shards[stretches[(int) (position >>> shift)]];
    }
}
