package io.ringroute.internal.mongodb.bson;

import io.ringroute.RoutingException;
import io.ringroute.internal.key.KeyText;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Arrays;
import java.util.Iterator;
import java.util.Map;
import org.bson.BsonBinary;
import org.bson.BsonDocument;
import org.bson.BsonRegularExpression;
import org.bson.BsonValue;
import org.bson.types.Decimal128;
import org.jspecify.annotations.Nullable;

/** The server's order of BSON values, without a collation. */
public final class BsonOrder {

    private BsonOrder() {}

    public static int compare(BsonValue left, BsonValue right) {
        int byType = Integer.compare(rank(left), rank(right));
        if (byType != 0) {
            return byType;
        }
        return switch (left.getBsonType()) {
            case INT32, INT64, DOUBLE, DECIMAL128 -> compareNumbers(left, right);
            case STRING, SYMBOL -> KeyText.compareAsUtf8(text(left), text(right));
            case DOCUMENT -> compareDocuments(left.asDocument(), right.asDocument());
            case ARRAY -> Arrays.compare(elements(left), elements(right), BsonOrder::compare);
            case BINARY -> compareBinaries(left.asBinary(), right.asBinary());
            case OBJECT_ID -> left.asObjectId().compareTo(right.asObjectId());
            case BOOLEAN -> left.asBoolean().compareTo(right.asBoolean());
            case DATE_TIME -> left.asDateTime().compareTo(right.asDateTime());
            case TIMESTAMP ->
                Long.compareUnsigned(
                        left.asTimestamp().getValue(), right.asTimestamp().getValue());
            case REGULAR_EXPRESSION ->
                KeyText.compareAsUtf8(source(left.asRegularExpression()), source(right.asRegularExpression()));
            case JAVASCRIPT ->
                KeyText.compareAsUtf8(
                        left.asJavaScript().getCode(), right.asJavaScript().getCode());
            case MIN_KEY, MAX_KEY, NULL, UNDEFINED, END_OF_DOCUMENT -> 0;
            case DB_POINTER, JAVASCRIPT_WITH_SCOPE ->
                throw new RoutingException("Values of the deprecated type " + left.getBsonType()
                        + " cannot be ordered across shards. Add the partition key to the query.");
        };
    }

    /** The exact value of a number, or null for NaN and the infinities. */
    public static @Nullable BigDecimal exact(BsonValue number) {
        if (number.isDouble()) {
            double value = number.asDouble().getValue();
            return Double.isFinite(value) ? new BigDecimal(value) : null;
        } else if (number.isDecimal128()) {
            Decimal128 value = number.asDecimal128().getValue();
            // Through text, because bigDecimalValue() rejects a negative zero.
            return value.isFinite() ? new BigDecimal(value.toString()) : null;
        }
        return BigDecimal.valueOf(number.asNumber().longValue());
    }

    public static boolean isNumber(BsonValue value) {
        return value.isNumber() || value.isDecimal128();
    }

    private static int rank(BsonValue value) {
        return switch (value.getBsonType()) {
            case MIN_KEY -> 0;
            case UNDEFINED, END_OF_DOCUMENT -> 1;
            case NULL -> 2;
            case INT32, INT64, DOUBLE, DECIMAL128 -> 3;
            case STRING, SYMBOL -> 4;
            case DOCUMENT -> 5;
            case ARRAY -> 6;
            case BINARY -> 7;
            case OBJECT_ID -> 8;
            case BOOLEAN -> 9;
            case DATE_TIME -> 10;
            case TIMESTAMP -> 11;
            case REGULAR_EXPRESSION -> 12;
            case DB_POINTER -> 13;
            case JAVASCRIPT -> 14;
            case JAVASCRIPT_WITH_SCOPE -> 15;
            case MAX_KEY -> 16;
        };
    }

    private static int compareNumbers(BsonValue left, BsonValue right) {
        if ((left.isInt32() || left.isInt64()) && (right.isInt32() || right.isInt64())) {
            return Long.compare(left.asNumber().longValue(), right.asNumber().longValue());
        }
        BigDecimal a = left.isDouble() && right.isDouble() ? null : exact(left);
        BigDecimal b = a == null ? null : exact(right);
        if (a != null && b != null) {
            // Against a decimal, the server rounds a double to 34 digits. No integer is that long.
            return a.round(MathContext.DECIMAL128).compareTo(b.round(MathContext.DECIMAL128));
        }
        double x = approximate(left);
        double y = approximate(right);
        return Double.isNaN(x) || Double.isNaN(y)
                ? Boolean.compare(!Double.isNaN(x), !Double.isNaN(y))
                : Double.compare(x + 0.0, y + 0.0);
    }

    /** A finite decimal becomes 0, since it is compared only with an infinity or NaN here and must not overflow to infinity. */
    private static double approximate(BsonValue number) {
        if (!number.isDecimal128()) {
            return number.asNumber().doubleValue();
        }
        Decimal128 value = number.asDecimal128().getValue();
        return value.isFinite() ? 0 : value.doubleValue();
    }

    private static int compareDocuments(BsonDocument left, BsonDocument right) {
        Iterator<Map.Entry<String, BsonValue>> a = left.entrySet().iterator();
        Iterator<Map.Entry<String, BsonValue>> b = right.entrySet().iterator();
        while (a.hasNext() && b.hasNext()) {
            Map.Entry<String, BsonValue> x = a.next();
            Map.Entry<String, BsonValue> y = b.next();
            int order = Integer.compare(rank(x.getValue()), rank(y.getValue()));
            order = order != 0 ? order : KeyText.compareAsUtf8(x.getKey(), y.getKey());
            order = order != 0 ? order : compare(x.getValue(), y.getValue());
            if (order != 0) {
                return order;
            }
        }
        return Boolean.compare(a.hasNext(), b.hasNext());
    }

    private static int compareBinaries(BsonBinary left, BsonBinary right) {
        int order = Integer.compare(left.getData().length, right.getData().length);
        order = order != 0 ? order : Byte.compareUnsigned(left.getType(), right.getType());
        return order != 0 ? order : Arrays.compareUnsigned(left.getData(), right.getData());
    }

    private static BsonValue[] elements(BsonValue array) {
        return array.asArray().getValues().toArray(BsonValue[]::new);
    }

    private static String text(BsonValue value) {
        return value.isString() ? value.asString().getValue() : value.asSymbol().getSymbol();
    }

    private static String source(BsonRegularExpression regex) {
        return regex.getPattern() + '\0' + regex.getOptions();
    }
}
