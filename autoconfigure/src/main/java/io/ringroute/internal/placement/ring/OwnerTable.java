package io.ringroute.internal.placement.ring;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A ring in three bytes for each point, so that even a large one stays in the processor's cache. A position's first bits
 * pick a stretch of about four points. Each point keeps its next few bits, and its owner's number. That settles all but
 * a few look-ups in a hundred.
 */
final class OwnerTable {
    private static final int LOG_OF_POINTS_IN_STRETCH = 2;

    private static final int LONGEST_SCAN = 16;

    private final int[] firstOfStretch;

    /** In the ring's order: the bits of the position that follow its stretch, and then the owner. The first point repeats at the end. */
    private final char[] points;

    private final String[] shards;
    private final int stretchBits;
    private final int ownerBits;

    /** @param owners of each point */
    OwnerTable(PointIndex index, String[] owners) {
        Map<String, Integer> numbers = new LinkedHashMap<>();
        for (String owner : owners) {
            numbers.putIfAbsent(owner, numbers.size());
        }
        shards = numbers.keySet().toArray(String[]::new);
        ownerBits = bitsFor(shards.length);
        stretchBits = Math.max(1, bitsFor(owners.length) - LOG_OF_POINTS_IN_STRETCH);
        firstOfStretch = new int[(1 << stretchBits) + 1];
        points = new char[owners.length + 1];
        for (int point = 0; point < owners.length; point++) {
            firstOfStretch[stretchOf(index.position(point)) + 1]++;
            points[point] =
                    (char) (detailOf(index.position(point)) | Objects.requireNonNull(numbers.get(owners[point])));
        }
        points[owners.length] = points[0];
        for (int stretch = 1; stretch < firstOfStretch.length; stretch++) {
            firstOfStretch[stretch] += firstOfStretch[stretch - 1];
        }
    }

    /** Null if the position is too close to a point to tell. */
    @Nullable
    String ownerAt(long position) {
        int stretch = stretchOf(position);
        int detail = detailOf(position);
        int point = firstOfStretch[stretch];
        int end = firstOfStretch[stretch + 1];
        // A user's hash may crowd a stretch, and too many shards leave no bits for the position.
        if (end - point > LONGEST_SCAN || ownerBits >= Character.SIZE) {
            return null;
        }
        while (point < end && points[point] < detail) {
            point++;
        }
        int owner = points[point] & ((1 << ownerBits) - 1);
        return (point < end && points[point] - owner == detail) ? null : shards[owner];
    }

    private int stretchOf(long position) {
        return (int) (position >>> (Long.SIZE - stretchBits));
    }

    private int detailOf(long position) {
        return (int) ((position << stretchBits) >>> (Long.SIZE - Character.SIZE)) & -(1 << ownerBits);
    }

    private static int bitsFor(int count) {
        return Integer.SIZE - Integer.numberOfLeadingZeros(count - 1);
    }
}
