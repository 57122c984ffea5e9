package io.ringroute.internal.placement.ring;

import com.dynatrace.hash4j.hashing.Hasher32;
import com.dynatrace.hash4j.hashing.Hashing;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/** The layout of DocumentDB's Java client: a key belongs to the last point at or before its position. */
final class DocumentDbJavaRing implements Ring {

    private static final Hasher32 MURMUR = Hashing.murmur3_32();

    private final PointIndex index;
    private final String[] owners;

    DocumentDbJavaRing(List<String> links, int virtualNodes) {
        SortedMap<Long, String> points = new TreeMap<>(Long::compareUnsigned);
        for (String link : links) {
            byte[] input = Hashes.utf8(link);
            for (int i = 0; i < virtualNodes; i++) {
                int hash = MURMUR.hashBytesToInt(input);
                points.put(mirrored(hash), link);
                input = Hashes.littleEndian(hash);
            }
        }
        index = new PointIndex(
                points.keySet().stream().mapToLong(Long::longValue).toArray());
        owners = points.values().toArray(String[]::new);
    }

    @Override
    public String ownerOf(String key) {
        return owners[index.ceiling(mirrored(MURMUR.hashBytesToInt(Hashes.utf8(key)))) % owners.length];
    }

    /** On the mirrored ring, "last at or before" is the index's "first at or after". */
    private static long mirrored(int hash) {
        return (long) ~hash << Integer.SIZE;
    }
}
