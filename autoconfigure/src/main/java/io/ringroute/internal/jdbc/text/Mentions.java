package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** See {@link Reading#mentions}. The text may be one that cannot even be cut into tokens. */
record Mentions(List<Relation> relations, List<TableUse> evident) {

    private static final int MAX_NAMES = 200;
    private static final String NAME = "(?=[\\s(]{0,80}+((?:[\\p{L}_\"`][\\p{L}\\w$\"`]{0,130}+\\.?){1,3}+))";
    private static final Pattern POSSIBLE = Pattern.compile(
            "(?i)(?:\\b(?:from|join|into|update|table|only|exists|on|using|truncate|copy|references|handler)\\b|,)"
                    + NAME);

    /** These pass over strings and comments, which match with no name. */
    private static final String SKIPPED = "(?is)'[^']*+'|--\\s[^\\n]*+|/\\*(?!M?!).{0,1000}?\\*/|";

    private static final Pattern READ =
            Pattern.compile(SKIPPED + "\\b(?:distinct\\s++from\\b|(?:from|join)\\b" + NAME + ")");
    private static final Pattern WRITTEN = Pattern.compile(SKIPPED
            + "\\b(?:key\\s++update\\b|(?:into|update|delete\\s++from|truncate(?:\\s++table)?+)\\b" + NAME + ")");

    static Mentions in(String text, SqlCatalog catalog) {
        return new Mentions(
                after(POSSIBLE, text, catalog).toList(),
                Stream.concat(
                                after(WRITTEN, text, catalog).map(table -> use(table, true)),
                                after(READ, text, catalog).map(table -> use(table, false)))
                        .toList());
    }

    private static TableUse use(Relation table, boolean written) {
        return new TableUse(table, null, written, false, Reading.NO_KEYS);
    }

    private static Stream<Relation> after(Pattern words, String text, SqlCatalog catalog) {
        return words.matcher(text)
                .results()
                .map(found -> found.group(1))
                .filter(Objects::nonNull)
                .distinct()
                .limit(MAX_NAMES)
                .map(name -> catalog.find(List.of(name.split("\\."))))
                .filter(relation -> relation.kind() != Relation.Kind.MISSING)
                .distinct();
    }
}
