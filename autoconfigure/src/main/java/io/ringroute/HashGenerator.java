package io.ringroute;

import io.ringroute.internal.placement.ring.Hashes;

/** Maps bytes to a position on the ring. It must be thread-safe, and give the same answer in every process. */
@FunctionalInterface
public interface HashGenerator {

    /** The first 8 bytes of the MD5 digest, big-endian. This is the default. */
    HashGenerator MD5 = Hashes::md5;

    /** The 64-bit XXH3 with seed 0, which is faster. */
    HashGenerator XXH3 = Hashes::xxh3;

    /**
     * Hashes bytes.
     *
     * @param bytes the UTF-8 of a key or of a point's name
     * @return the position, read as an unsigned number
     */
    long hash(byte[] bytes);
}
