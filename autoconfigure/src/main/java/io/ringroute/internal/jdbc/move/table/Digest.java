package io.ringroute.internal.jdbc.move.table;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** 128 bits that stand for a row's values. Digests add up, so that rows can be compared in any order. */
public record Digest(long high, long low) {

    public static final Digest NONE = new Digest(0, 0);

    public static Digest of(DbTable table, List<@Nullable Object> row) {
        MessageDigest sha = sha256();
        for (int i = 0; i < row.size(); i++) {
            if (!table.columns.get(i).computed()) {
                feed(sha, row.get(i));
            }
        }
        ByteBuffer bytes = ByteBuffer.wrap(sha.digest());
        return new Digest(bytes.getLong(), bytes.getLong());
    }

    /** One of 65,536 groups of rows. Only the rows of groups whose sums differ need a closer look. */
    public int bucket() {
        return (int) low & 0xFFFF;
    }

    public Digest plus(Digest other) {
        return new Digest(high + other.high, low + other.low);
    }

    /** Each value comes after its length, so that no two rows feed the same bytes. */
    private static void feed(MessageDigest sha, @Nullable Object value) {
        if (value instanceof Object[] array) {
            feedLength(sha, -2 - array.length);
            Arrays.stream(array).forEach(element -> feed(sha, element));
        } else if (value == null) {
            feedLength(sha, -1);
        } else {
            byte[] bytes = value instanceof byte[] raw ? raw : value.toString().getBytes(StandardCharsets.UTF_8);
            feedLength(sha, bytes.length);
            sha.update(bytes);
        }
    }

    private static void feedLength(MessageDigest sha, int length) {
        sha.update(ByteBuffer.allocate(Integer.BYTES).putInt(length).array());
    }

    private static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException impossible) {
            throw new IllegalStateException(impossible);
        }
    }
}
