package io.ringroute.internal.placement.format;

import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Text in lines of URL-encoded words, each line named by its first word. */
final class Lines {

    private static final String ABSENT = "~";

    /** UTF-8 has no form for half of a surrogate pair, so a half is written in the three bytes that its number would take. */
    private static final Pattern LONE_SURROGATE = Pattern.compile("%ED%([AB][0-9A-F])%([89AB][0-9A-F])");

    /** The words after a line's name. */
    record Line(List<String> words) {

        String text(int index) {
            return decode(words.get(index));
        }

        long number(int index) {
            return Long.parseLong(words.get(index));
        }

        @Nullable
        String optional(int index) {
            return words.get(index).equals(ABSENT) ? null : text(index);
        }
    }

    /** Collects lines in order. */
    static final class Writer {

        private final StringBuilder out = new StringBuilder();

        void line(String name, @Nullable Object... words) {
            out.append(name);
            for (Object word : words) {
                out.append(' ').append(word == null ? ABSENT : encode(word.toString()));
            }
            out.append('\n');
        }

        String text() {
            return out.toString();
        }
    }

    private final Map<String, List<Line>> byName = new HashMap<>();

    Lines(String text) {
        text.lines()
                .map(line -> List.of(line.split(" ", -1)))
                .forEach(words -> byName.computeIfAbsent(words.get(0), name -> new ArrayList<>())
                        .add(new Line(words.subList(1, words.size()))));
    }

    Stream<Line> all(String name) {
        return byName.getOrDefault(name, List.of()).stream();
    }

    Line one(String name) {
        return all(name).findFirst().orElseThrow();
    }

    private static String encode(String word) {
        if (word.chars().noneMatch(unit -> Character.isSurrogate((char) unit))) {
            return URLEncoder.encode(word, StandardCharsets.UTF_8);
        }
        return word.codePoints()
                .mapToObj(point -> Character.getType(point) == Character.SURROGATE
                        ? String.format("%%ED%%%02X%%%02X", 0x80 | ((point >> 6) & 0x3F), 0x80 | (point & 0x3F))
                        : URLEncoder.encode(Character.toString(point), StandardCharsets.UTF_8))
                .collect(Collectors.joining());
    }

    private static String decode(String word) {
        return URLDecoder.decode(
                LONE_SURROGATE
                        .matcher(word)
                        .replaceAll(half -> Character.toString(0xD000
                                | ((Integer.parseInt(half.group(1), 16) & 0x3F) << 6)
                                | (Integer.parseInt(half.group(2), 16) & 0x3F))),
                StandardCharsets.UTF_8);
    }
}
