package io.ringroute.internal.mongodb.bson;

import java.util.List;
import java.util.stream.Stream;
import org.bson.BsonValue;
import org.jspecify.annotations.Nullable;

/** Dotted paths into documents. */
public final class Paths {

    private Paths() {}

    public static List<String> segments(String path) {
        return List.of(path.split("\\.", -1));
    }

    public static String root(String path) {
        int dot = path.indexOf('.');
        return dot < 0 ? path : path.substring(0, dot);
    }

    /** Whether the first path is the second, or leads to it. */
    public static boolean covers(String outer, String inner) {
        return inner.startsWith(outer) && (inner.length() == outer.length() || inner.charAt(outer.length()) == '.');
    }

    public static boolean overlap(String one, String other) {
        return covers(one, other) || covers(other, one);
    }

    /** Given the value at {@code outer}, the value at the path {@code inner} that it covers. Arrays are not entered. */
    public static @Nullable BsonValue descend(BsonValue value, String outer, String inner) {
        BsonValue found = value;
        if (outer.length() < inner.length()) {
            for (String segment : segments(inner.substring(outer.length() + 1))) {
                found = found != null && found.isDocument() ? found.asDocument().get(segment) : null;
            }
        }
        return found;
    }

    /** Every value that the path may lead to. Arrays are entered, both by position and element by element. */
    public static Stream<BsonValue> leaves(BsonValue value, List<String> segments) {
        if (value.isArray()) {
            Stream<BsonValue> each = value.asArray().stream().flatMap(element -> leaves(element, segments));
            int position =
                    !segments.isEmpty() && segments.get(0).matches("\\d{1,9}") ? Integer.parseInt(segments.get(0)) : -1;
            return position < 0 || position >= value.asArray().size()
                    ? each
                    : Stream.concat(each, leaves(value.asArray().get(position), segments.subList(1, segments.size())));
        } else if (segments.isEmpty()) {
            return Stream.of(value);
        }
        BsonValue inner = value.isDocument() ? value.asDocument().get(segments.get(0)) : null;
        return inner == null ? Stream.empty() : leaves(inner, segments.subList(1, segments.size()));
    }

    /** Removes a path as an excluding projection does, through arrays too. */
    public static void remove(BsonValue value, List<String> segments) {
        if (value.isArray()) {
            value.asArray().forEach(element -> remove(element, segments));
        } else if (value.isDocument() && segments.size() == 1) {
            value.asDocument().remove(segments.get(0));
        } else if (value.isDocument() && value.asDocument().containsKey(segments.get(0))) {
            remove(value.asDocument().get(segments.get(0)), segments.subList(1, segments.size()));
        }
    }
}
