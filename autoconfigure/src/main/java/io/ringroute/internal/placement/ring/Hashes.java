package io.ringroute.internal.placement.ring;

import com.dynatrace.hash4j.hashing.Hasher64;
import com.dynatrace.hash4j.hashing.Hashing;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/** The built-in hashes. */
public final class Hashes {

    /** Never updated: cloning it is cheaper than a provider look-up, and needs no state for each thread. */
    private static final MessageDigest MD5 = newMd5();

    /** Apart, so that a start that does not use it does not load it. */
    private static final class Xxh3 {
        static final Hasher64 HASHER = Hashing.xxh3_64();
    }

    private Hashes() {}

    public static long md5(byte[] bytes) {
        return ByteBuffer.wrap(md5Digest(bytes)).getLong();
    }

    public static long xxh3(byte[] bytes) {
        return Xxh3.HASHER.hashBytesToLong(bytes);
    }

    static byte[] md5Digest(byte[] bytes) {
        try {
            return ((MessageDigest) MD5.clone()).digest(bytes);
        } catch (CloneNotSupportedException providerCannotClone) {
            return newMd5().digest(bytes);
        }
    }

    public static byte[] utf8(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }

    public static byte[] littleEndian(int value) {
        return ByteBuffer.allocate(Integer.BYTES)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(value)
                .array();
    }

    private static MessageDigest newMd5() {
        try {
            return MessageDigest.getInstance("MD5");
        } catch (NoSuchAlgorithmException missing) {
            throw new IllegalStateException("This JVM has no MD5.", missing);
        }
    }
}
