package io.ringroute.internal.jdbc.move.table;

import io.ringroute.internal.jdbc.Table;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** Matches names as a mapping writes them, with or without quotes, to those in a database's catalog. */
final class SqlNames {

    private SqlNames() {}

    static <T> Optional<T> find(Collection<T> all, Function<T, String> nameOf, String written) {
        String bare = Table.unquoted(written);
        boolean quoted = !bare.equals(written);
        List<String> spellings =
                quoted ? List.of(bare) : List.of(bare.toLowerCase(Locale.ROOT), bare.toUpperCase(Locale.ROOT), bare);
        return Stream.concat(
                        spellings.stream()
                                .flatMap(spelling -> all.stream()
                                        .filter(each -> nameOf.apply(each).equals(spelling))),
                        all.stream().filter(each -> nameOf.apply(each).equalsIgnoreCase(bare)))
                .findFirst();
    }
}
