package io.ringroute.internal.mongodb.bson;

import java.nio.charset.StandardCharsets;
import org.bson.BsonBinaryReader;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.RawBsonDocument;
import org.bson.io.ByteBufferBsonInput;
import org.jspecify.annotations.Nullable;

/**
 * Reads a string as it was written. The driver writes a lone surrogate as three bytes and reads those back as U+FFFD,
 * which as a key or an id would name another document.
 */
public final class StoredText {

    private static final char REPLACEMENT = 0xFFFD;

    private StoredText() {}

    /** The field's value, or null if there is none. */
    public static @Nullable BsonValue field(BsonDocument document, String name) {
        BsonValue value = document.get(name);
        if (!(document instanceof RawBsonDocument raw
                && value instanceof BsonString text
                && text.getValue().indexOf(REPLACEMENT) >= 0)) {
            return value;
        }
        ByteBufferBsonInput input = new ByteBufferBsonInput(raw.getByteBuffer());
        try (BsonBinaryReader reader = new BsonBinaryReader(input)) {
            reader.readStartDocument();
            while (!reader.readName().equals(name)) {
                reader.skipValue();
            }
            byte[] bytes = new byte[input.readInt32() - 1];
            input.readBytes(bytes);
            return new BsonString(decode(bytes));
        }
    }

    private static String decode(byte[] bytes) {
        StringBuilder text = new StringBuilder();
        int from = 0;
        for (int i = 0; i + 2 < bytes.length; i++) {
            if (bytes[i] == (byte) 0xED && (bytes[i + 1] & 0xE0) == 0xA0 && (bytes[i + 2] & 0xC0) == 0x80) {
                text.append(new String(bytes, from, i - from, StandardCharsets.UTF_8))
                        .append((char) (0xD000 | ((bytes[i + 1] & 0x3F) << 6) | (bytes[i + 2] & 0x3F)));
                from = i + 3;
            }
        }
        return text.append(new String(bytes, from, bytes.length - from, StandardCharsets.UTF_8))
                .toString();
    }
}
