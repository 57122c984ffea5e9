package io.ringroute.internal.placement.ring;

/** Searches sorted unsigned positions in constant time, through a table of where each prefix begins. */
final class PointIndex {

    private final long[] positions;
    private final int[] firstOfPrefix;
    private final int shift;

    PointIndex(long[] sortedPositions) {
        positions = sortedPositions;
        int bits = Math.max(1, Integer.SIZE - Integer.numberOfLeadingZeros(positions.length - 1));
        shift = Long.SIZE - bits;
        firstOfPrefix = new int[(1 << bits) + 1];
        int point = 0;
        for (int prefix = 0; prefix < firstOfPrefix.length; prefix++) {
            while (point < positions.length && positions[point] >>> shift < prefix) {
                point++;
            }
            firstOfPrefix[prefix] = point;
        }
    }

    /** The index of the first point at or after the position, or {@link #size()} if there is none. */
    int ceiling(long position) {
        int prefix = (int) (position >>> shift);
        int low = firstOfPrefix[prefix];
        int high = firstOfPrefix[prefix + 1];
        // A prefix has about one point, but a user's hash may crowd them, so this is not a scan.
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (Long.compareUnsigned(positions[middle], position) < 0) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    long position(int index) {
        return positions[index];
    }

    int size() {
        return positions.length;
    }
}
