package io.ringroute.internal.placement;

import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Text in lines of URL-encoded words, each line named by its first word. */
final class Lines {

    private static final String ABSENT = "~";

    /** The words after a line's name. */
    record Line(List<String> words) {

        String text(int index) {
            return URLDecoder.decode(words.get(index), StandardCharsets.UTF_8);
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
                out.append(' ')
                        .append(word == null ? ABSENT : URLEncoder.encode(word.toString(), StandardCharsets.UTF_8));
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
}
