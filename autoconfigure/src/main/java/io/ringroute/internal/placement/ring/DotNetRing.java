package io.ringroute.internal.placement.ring;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.ToIntFunction;

/** The layout of DocumentDB's .NET client, whose positions are whole 128-bit MD5 digests. */
final class DotNetRing implements Ring {

    private static final int MIXER = 1566083941;

    private record Point(long high, long low, String link) {}

    private final Point[] points;
    private final PointIndex index;

    DotNetRing(List<String> links, int virtualNodes, ToIntFunction<String> stringHash) {
        List<Point> all = new ArrayList<>();
        for (String link : links) {
            byte[] digest = Hashes.littleEndian(stringHash.applyAsInt(link));
            for (int i = 0; i < virtualNodes; i++) {
                digest = Hashes.md5Digest(digest);
                ByteBuffer halves = ByteBuffer.wrap(digest);
                all.add(new Point(halves.getLong(), halves.getLong(), link));
            }
        }
        all.sort(Comparator.comparing(Point::high, Long::compareUnsigned)
                .thenComparing(Point::low, Long::compareUnsigned)
                .thenComparing(Point::link));
        points = all.toArray(Point[]::new);
        index = new PointIndex(all.stream().mapToLong(Point::high).toArray());
    }

    @Override
    public String ownerOf(String key) {
        ByteBuffer digest = ByteBuffer.wrap(Hashes.md5Digest(Hashes.utf8(key)));
        long high = digest.getLong();
        long low = digest.getLong();
        int at = index.ceiling(high);
        while (at < points.length && points[at].high() == high && Long.compareUnsigned(points[at].low(), low) < 0) {
            at++;
        }
        return points[at % points.length].link();
    }

    static int stringHash64(String text) {
        int[] accumulators = {5381, 5381};
        for (int i = 0; i < text.length() && text.charAt(i) != 0; i++) {
            accumulators[i % 2] = (accumulators[i % 2] * 33) ^ text.charAt(i);
        }
        return accumulators[0] + accumulators[1] * MIXER;
    }

    static int stringHash32(String text) {
        int[] accumulators = {0x15051505, 0x15051505};
        for (int i = 0; i < text.length(); i += 2) {
            int word = text.charAt(i) | (i + 1 < text.length() ? text.charAt(i + 1) << 16 : 0);
            int turn = (i / 2) % 2;
            accumulators[turn] = (accumulators[turn] * 33 + (accumulators[turn] >> 27)) ^ word;
        }
        return accumulators[0] + accumulators[1] * MIXER;
    }
}
