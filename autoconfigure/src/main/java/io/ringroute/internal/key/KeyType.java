package io.ringroute.internal.key;

import java.math.BigInteger;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.YearMonth;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The kinds of value that can be a key. The names are part of the stored topology's format. */
public enum KeyType {
    STRING,
    INTEGER,
    UUID,
    ENUM,
    OBJECT_ID,
    DATE,
    YEAR_MONTH,
    /** A key path given in configuration, whose values have no declared type. */
    UNTYPED;

    public static final String SUPPORTED =
            "Use a String, an integer, a UUID, an enum, an ObjectId, a LocalDate or a YearMonth.";

    private static final Set<Class<?>> INTEGERS = Set.of(
            byte.class,
            short.class,
            int.class,
            long.class,
            Byte.class,
            Short.class,
            Integer.class,
            Long.class,
            BigInteger.class);
    private static final Pattern OBJECT_ID_TEXT = Pattern.compile("[0-9a-f]{24}");

    public static @Nullable KeyType of(Class<?> type) {
        if (type == String.class) {
            return STRING;
        } else if (INTEGERS.contains(type)) {
            return INTEGER;
        } else if (type == java.util.UUID.class) {
            return UUID;
        } else if (Enum.class.isAssignableFrom(type)) {
            return ENUM;
        } else if (type == LocalDate.class) {
            return DATE;
        } else if (type == YearMonth.class) {
            return YEAR_MONTH;
        }
        // By name, so that the resolver works without the MongoDB driver.
        return type.getName().equals("org.bson.types.ObjectId") ? OBJECT_ID : null;
    }

    /** Whether some value of this type has exactly this text: {@code 007} is no integer's. */
    public boolean accepts(String text) {
        try {
            return switch (this) {
                case STRING, ENUM, UNTYPED -> true;
                case OBJECT_ID -> OBJECT_ID_TEXT.matcher(text).matches();
                case INTEGER -> isInteger(text);
                case UUID -> java.util.UUID.fromString(text).toString().equals(text);
                case DATE -> LocalDate.parse(text).toString().equals(text);
                case YEAR_MONTH -> YearMonth.parse(text).toString().equals(text);
            };
        } catch (IllegalArgumentException | DateTimeException malformed) {
            return false;
        }
    }

    /** The decimal form: no plus sign, no leading zero and no minus zero. */
    private static boolean isInteger(String text) {
        int first = text.startsWith("-") ? 1 : 0;
        for (int i = first; i < text.length(); i++) {
            if (text.charAt(i) < '0' || text.charAt(i) > '9') {
                return false;
            }
        }
        return text.length() > first && (text.charAt(first) != '0' || text.length() == 1);
    }

    /** Orders two accepted texts as their values are ordered. */
    public int compare(String left, String right) {
        return switch (this) {
            case INTEGER -> new BigInteger(left).compareTo(new BigInteger(right));
            case DATE -> LocalDate.parse(left).compareTo(LocalDate.parse(right));
            case YEAR_MONTH -> YearMonth.parse(left).compareTo(YearMonth.parse(right));
            default -> KeyText.compareAsUtf8(left, right);
        };
    }
}
