package io.ringroute.internal.jdbc.move.table;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A statement or a part of one, with its parameters. A list among those is sent as an array of text. */
public record Sql(String text, List<@Nullable Object> values) {

    public static final Sql ALWAYS = of("1 = 1");
    private static final Sql NEVER = of("1 = 0");

    /** Joins texts and other parts. */
    public static Sql of(Object... parts) {
        StringBuilder text = new StringBuilder();
        List<@Nullable Object> values = new ArrayList<>();
        for (Object part : parts) {
            if (part instanceof Sql sql) {
                text.append(sql.text);
                values.addAll(sql.values);
            } else {
                text.append(part);
            }
        }
        return new Sql(text.toString(), values);
    }

    public static Sql with(String text, @Nullable Object... values) {
        return new Sql(text, Arrays.asList(values));
    }

    public static Sql join(String separator, List<Sql> parts) {
        return of(parts.stream()
                .flatMap(part -> Stream.of(separator, part))
                .skip(1)
                .toArray());
    }

    public static Sql anyOf(List<Sql> conditions) {
        return conditions.isEmpty() ? NEVER : of("(", join(" or ", conditions), ")");
    }

    public static <T> String list(List<T> items, Function<T, String> text) {
        return items.stream().map(text).collect(Collectors.joining(", "));
    }
}
