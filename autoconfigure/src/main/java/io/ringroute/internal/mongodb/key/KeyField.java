package io.ringroute.internal.mongodb.key;

import io.ringroute.RoutingException;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.mongodb.bson.BsonOrder;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.bson.Paths;
import java.math.BigDecimal;
import java.math.MathContext;
import java.time.Instant;
import java.time.LocalDate;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.bson.BsonArray;
import org.bson.BsonBinary;
import org.bson.BsonBinarySubType;
import org.bson.BsonDateTime;
import org.bson.BsonDecimal128;
import org.bson.BsonDocument;
import org.bson.BsonDouble;
import org.bson.BsonInt64;
import org.bson.BsonObjectId;
import org.bson.BsonRegularExpression;
import org.bson.BsonString;
import org.bson.BsonValue;
import org.bson.UuidRepresentation;
import org.bson.types.Decimal128;
import org.bson.types.ObjectId;
import org.jspecify.annotations.Nullable;

/**
 * One stored field of a key: turns its BSON into key text and back. Values that the server holds equal, such as 7, 7L
 * and 7.0, get one text.
 */
public final class KeyField {

    private static final Pattern DATE = Pattern.compile("[+-]?\\d{4,8}-\\d\\d-\\d\\d");
    private static final int MAX_DECIMAL_DIGITS = 6145;

    private final String path;
    private final List<String> segments;
    private final KeyType type;
    private final UuidRepresentation uuids;

    /** How the entity's mapping stores the value with a given text; absent if there is no entity. */
    private final @Nullable Function<String, @Nullable BsonValue> mapping;

    /** For an enum, whose constants a converter may store as anything. */
    private final SortedMap<BsonValue, String> constants = new TreeMap<>(BsonOrder::compare);

    public KeyField(
            KeyDefinition.Field field,
            UuidRepresentation uuids,
            @Nullable Function<String, @Nullable BsonValue> mapping,
            List<String> constantNames) {
        this.path = field.path();
        this.segments = Paths.segments(path);
        this.type = field.type();
        this.uuids = uuids;
        this.mapping = mapping;
        constantNames.forEach(name -> forms(name).forEach(form -> constants.put(form, name)));
    }

    public String path() {
        return path;
    }

    public List<String> segments() {
        return segments;
    }

    /** An enum's constants may be stored as anything, and only the entity's mapping knows which is which. */
    public boolean needsItsEntity() {
        return type == KeyType.ENUM && mapping == null;
    }

    public KeyType type() {
        return type;
    }

    /** Null if the value is not one of the key's type. */
    public @Nullable String text(@Nullable BsonValue value) {
        if (value == null || !constants.isEmpty()) {
            return value == null ? null : constants.get(value);
        }
        String text = switch (value.getBsonType()) {
            case STRING -> value.asString().getValue();
            case SYMBOL -> value.asSymbol().getSymbol();
            case OBJECT_ID -> value.asObjectId().getValue().toHexString();
            case INT32, INT64 -> Long.toString(value.asNumber().longValue());
            case DOUBLE, DECIMAL128 -> whole(BsonOrder.exact(value));
            case BINARY -> uuid(value.asBinary());
            case DATE_TIME -> date(value.asDateTime().getValue());
            default -> null;
        };
        return text != null && ((type == KeyType.INTEGER && value.isInt64()) || type.accepts(text)) ? text : null;
    }

    /** The values with this text that the field may hold: one if an entity maps it, and none if it cannot hold it. */
    public List<BsonValue> forms(String text) {
        if (mapping != null) {
            BsonValue stored = mapping.apply(text);
            return stored == null ? List.of() : List.of(stored);
        }
        Set<BsonValue> forms = new LinkedHashSet<>(List.of(new BsonString(text)));
        if (KeyType.INTEGER.accepts(text)) {
            forms.addAll(numbers(new BigDecimal(text)));
        }
        if (KeyType.OBJECT_ID.accepts(text)) {
            forms.add(new BsonObjectId(new ObjectId(text)));
        }
        if (text.length() == 36 && KeyType.UUID.accepts(text)) {
            forms.add(new BsonBinary(UUID.fromString(text)));
            forms.add(new BsonBinary(
                    UUID.fromString(text),
                    uuids == UuidRepresentation.UNSPECIFIED ? UuidRepresentation.STANDARD : uuids));
        }
        String day = type == KeyType.YEAR_MONTH ? text + "-01" : text;
        if (DATE.matcher(day).matches() && KeyType.DATE.accepts(day)) {
            zones().forEach(zone -> forms.add(new BsonDateTime(
                    LocalDate.parse(day).atStartOfDay(zone).toInstant().toEpochMilli())));
        }
        return List.copyOf(forms);
    }

    /** A BSON number that is exactly this integer, if there is any. The server matches the other numeric types with it. */
    private static List<BsonValue> numbers(BigDecimal integer) {
        BigDecimal shortest = integer.stripTrailingZeros();
        double approximate = integer.doubleValue();
        if (integer.toBigInteger().bitLength() < Long.SIZE) {
            return List.of(new BsonInt64(integer.longValue()));
        } else if (shortest.precision() <= MathContext.DECIMAL128.getPrecision()
                && integer.precision() <= MAX_DECIMAL_DIGITS) {
            return List.of(new BsonDecimal128(new Decimal128(shortest)));
        }
        return Double.isFinite(approximate) && new BigDecimal(approximate).compareTo(integer) == 0
                ? List.of(new BsonDouble(approximate))
                : List.of();
    }

    /** Matches exactly the given values. A regular expression ignores collations, so it keeps "acme" from "ACME". */
    public BsonDocument condition(List<BsonValue> values, boolean collated) {
        if (values.size() == 1 && !(collated && values.get(0).isString())) {
            return Filters.equal(path, values.get(0));
        }
        if (values.size() == 1) {
            return new BsonDocument(
                    path, new BsonDocument("$eq", values.get(0)).append("$regex", exactly(values.get(0))));
        }
        return new BsonDocument(
                path,
                new BsonDocument(
                        "$in",
                        new BsonArray(values.stream()
                                .map(value -> collated && value.isString() ? exactly(value) : value)
                                .toList())));
    }

    /** A UUID asked for in another form than the stored one would match nothing, which is never what was meant. */
    void refuseOtherFormOfUuid(BsonValue asked) {
        if (type != KeyType.UUID || mapping == null || !(asked.isString() || asked.isBinary())) {
            return;
        }
        String text = text(asked);
        boolean looksLikeOne = asked.isBinary() ? asked.asBinary().getData().length == 16 : text != null;
        if (looksLikeOne && (text == null || !forms(text).contains(asked))) {
            throw new RoutingException(
                    "The key '" + path
                            + "' is a UUID, but the query gives it in another form than the stored one. Pass a java.util.UUID.");
        }
    }

    private static BsonRegularExpression exactly(BsonValue text) {
        return new BsonRegularExpression(text.asString()
                .getValue()
                .codePoints()
                .mapToObj(c ->
                        c < 128 && !Character.isLetterOrDigit(c) ? String.format("\\x%02x", c) : Character.toString(c))
                .collect(Collectors.joining("", "^", "\\z")));
    }

    private static @Nullable String whole(@Nullable BigDecimal number) {
        return number != null && number.stripTrailingZeros().scale() <= 0
                ? number.toBigInteger().toString()
                : null;
    }

    private @Nullable String uuid(BsonBinary binary) {
        if (binary.getData().length != 16) {
            return null;
        } else if (binary.getType() == BsonBinarySubType.UUID_STANDARD.getValue()) {
            return binary.asUuid().toString();
        }
        boolean legacy = binary.getType() == BsonBinarySubType.UUID_LEGACY.getValue()
                && uuids != UuidRepresentation.STANDARD
                && uuids != UuidRepresentation.UNSPECIFIED;
        return legacy ? binary.asUuid(uuids).toString() : null;
    }

    /** Spring Data stores a date as its midnight, in the JVM's zone or in UTC. */
    private @Nullable String date(long millis) {
        Instant instant = Instant.ofEpochMilli(millis);
        for (ZoneId zone : zones()) {
            LocalDate date = LocalDate.ofInstant(instant, zone);
            if (date.atStartOfDay(zone).toInstant().equals(instant)) {
                return type == KeyType.YEAR_MONTH && date.getDayOfMonth() == 1
                        ? YearMonth.from(date).toString()
                        : date.toString();
            }
        }
        return null;
    }

    private static List<ZoneId> zones() {
        return List.of(ZoneId.systemDefault(), ZoneOffset.UTC);
    }
}
