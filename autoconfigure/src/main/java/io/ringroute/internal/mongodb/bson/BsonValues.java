package io.ringroute.internal.mongodb.bson;

import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.bson.BsonBinary;
import org.bson.BsonDocument;
import org.bson.BsonDocumentReader;
import org.bson.BsonDocumentWrapper;
import org.bson.BsonInt32;
import org.bson.BsonInt64;
import org.bson.BsonNull;
import org.bson.BsonObjectId;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.Document;
import org.bson.RawBsonDocument;
import org.bson.UuidRepresentation;
import org.bson.codecs.DecoderContext;
import org.bson.codecs.configuration.CodecConfigurationException;
import org.bson.codecs.configuration.CodecRegistry;
import org.bson.conversions.Bson;
import org.bson.types.ObjectId;
import org.jspecify.annotations.Nullable;

/** Converts between the application's objects and BSON, as the driver would with the same codecs. */
public final class BsonValues {

    private static final DecoderContext DECODING = DecoderContext.builder().build();

    private BsonValues() {}

    public static BsonDocument document(Object value, CodecRegistry codecs) {
        return value instanceof Bson bson
                ? bson.toBsonDocument(BsonDocument.class, codecs)
                : BsonDocumentWrapper.asBsonDocument(value, codecs);
    }

    public static BsonValue of(@Nullable Object value, CodecRegistry codecs) {
        if (value instanceof String text) {
            return new BsonString(text);
        } else if (value instanceof ObjectId id) {
            return new BsonObjectId(id);
        } else if (value instanceof Integer number) {
            return new BsonInt32(number);
        } else if (value instanceof Long number) {
            return new BsonInt64(number);
        }
        return value instanceof BsonValue bson
                ? bson
                : document(new Document("v", value), codecs).get("v", BsonNull.VALUE);
    }

    /** The value at a path, without encoding more of the document than that. Null if it is missing. */
    public static @Nullable BsonValue at(Object document, List<String> path, CodecRegistry codecs) {
        Object value = document;
        for (int i = 0; i < path.size() && value != null; i++) {
            Object holder = value instanceof Map<?, ?> ? value : of(value, codecs);
            value = holder instanceof RawBsonDocument raw
                    ? StoredText.field(raw, path.get(i))
                    : holder instanceof Map<?, ?> map ? map.get(path.get(i)) : null;
        }
        return value == null ? null : of(value, codecs);
    }

    public static Object decode(BsonDocument document, Class<?> type, CodecRegistry codecs) {
        return document instanceof RawBsonDocument raw
                ? raw.decode(codecs.get(type))
                : codecs.get(type).decode(new BsonDocumentReader(document), DECODING);
    }

    public static @Nullable Object decodeValue(BsonValue value, Class<?> type, CodecRegistry codecs) {
        if (value.isNull()) {
            return null;
        }
        BsonDocumentReader reader = new BsonDocumentReader(new BsonDocument("v", value));
        reader.readStartDocument();
        reader.readName();
        return codecs.get(type).decode(reader, DECODING);
    }

    public static RawBsonDocument raw(BsonDocument document) {
        return document instanceof RawBsonDocument raw
                ? raw
                : new RawBsonDocument(document, new org.bson.codecs.BsonDocumentCodec());
    }

    /** How these codecs write a UUID. The driver does not say, so this tries each way. */
    public static UuidRepresentation uuidRepresentation(CodecRegistry codecs) {
        UUID sample = new UUID(0x0102030405060708L, 0x090a0b0c0d0e0f10L);
        try {
            BsonValue written = of(sample, codecs);
            return Stream.of(UuidRepresentation.values())
                    .filter(way -> way != UuidRepresentation.UNSPECIFIED && written.equals(new BsonBinary(sample, way)))
                    .findFirst()
                    .orElse(UuidRepresentation.UNSPECIFIED);
        } catch (CodecConfigurationException notConfigured) {
            return UuidRepresentation.UNSPECIFIED;
        }
    }

    /** Whether the value, or any value nested in it, passes the test. */
    public static boolean contains(BsonValue value, Predicate<BsonValue> test) {
        if (value.isArray() || value.isDocument()) {
            for (BsonValue nested :
                    value.isArray() ? value.asArray() : value.asDocument().values()) {
                if (contains(nested, test)) {
                    return true;
                }
            }
        }
        return test.test(value);
    }
}
