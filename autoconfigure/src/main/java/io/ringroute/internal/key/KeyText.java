package io.ringroute.internal.key;

import io.ringroute.RoutingException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The text of a key, which is all that placement sees of it. This is a storage format. */
public final class KeyText {

    public static final char SEPARATOR = '\u001F';
    public static final int MAX_BYTES = 2048;
    public static final int MAX_PARTS = 3;

    private static final int MAX_QUOTED = 80;

    private KeyText() {}

    /** The text of a single value, or of a list or array of composite parts. */
    public static String of(@Nullable Object key) {
        return key instanceof String text ? text : join(partsOf(key));
    }

    public static List<String> partsOf(@Nullable Object key) {
        List<?> parts =
                key instanceof Object[] array ? Arrays.asList(array) : key instanceof List<?> list ? list : null;
        if (parts == null) {
            return List.of(ofPart(key));
        }
        if (parts.isEmpty() || parts.size() > MAX_PARTS) {
            throw new RoutingException(
                    "A key has 1 to " + MAX_PARTS + " parts, but this one has " + parts.size() + ".");
        }
        return parts.stream().map(KeyText::ofPart).toList();
    }

    public static String ofPart(@Nullable Object value) {
        if (value instanceof String text) {
            return text;
        } else if (value instanceof Enum<?> constant) {
            return constant.name();
        } else if (value == null) {
            throw new RoutingException("A partition key may not be null.");
        } else if (KeyType.of(value.getClass()) == null) {
            throw new RoutingException(
                    "A " + value.getClass().getName() + " cannot be a partition key. " + KeyType.SUPPORTED);
        }
        return value.toString();
    }

    public static String join(List<String> parts) {
        if (parts.size() == 1) {
            return parts.get(0);
        }
        for (String part : parts) {
            if (part.indexOf(SEPARATOR) >= 0) {
                throw new RoutingException("A part of a composite key may not contain U+001F, which joins the parts: "
                        + quote(part) + ".");
            }
        }
        return String.join(String.valueOf(SEPARATOR), parts);
    }

    public static boolean isTooLong(String text) {
        // A UTF-16 unit takes at most three bytes, so short texts need no encoding.
        return text.length() > MAX_BYTES / 3
                && (text.length() > MAX_BYTES || text.getBytes(StandardCharsets.UTF_8).length > MAX_BYTES);
    }

    /** Code point order, which unlike {@link String#compareTo} is also the order of the UTF-8 bytes. */
    public static int compareAsUtf8(String left, String right) {
        int common = Math.min(left.length(), right.length());
        for (int i = 0; i < common; i++) {
            if (left.charAt(i) != right.charAt(i)) {
                return Integer.compare(left.codePointAt(i), right.codePointAt(i));
            }
        }
        return Integer.compare(left.length(), right.length());
    }

    /** Users' text for a message: quoted, short and on one line. */
    public static String quote(String text) {
        return "'" + printable(text.length() > MAX_QUOTED ? text.substring(0, MAX_QUOTED) + "..." : text) + "'";
    }

    /** Escapes whatever could start a new line in a log. */
    public static String printable(String text) {
        int plain = 0;
        while (plain < text.length() && !breaksLine(text.charAt(plain))) {
            plain++;
        }
        if (plain == text.length()) {
            return text;
        }
        StringBuilder escaped = new StringBuilder();
        text.chars()
                .forEach(c ->
                        escaped.append(breaksLine((char) c) ? String.format("\\u%04x", c) : Character.toString(c)));
        return escaped.toString();
    }

    private static boolean breaksLine(char c) {
        return (c < ' ' || c > '~') && (Character.isISOControl(c) || c == 0x2028 || c == 0x2029);
    }
}
