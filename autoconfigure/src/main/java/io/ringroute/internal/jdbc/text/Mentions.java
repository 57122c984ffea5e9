package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import java.util.List;
import java.util.regex.Pattern;

/** See {@link Reading#mentions}. The text may be one that cannot even be cut into tokens. */
record Mentions(List<Relation> relations) {

    private static final int MAX_NAMES = 200;
    private static final Pattern NAME = Pattern.compile(
            "(?i)(?:\\b(?:from|join|into|update|table|only|exists|on|using|truncate|copy|references|handler)\\b|,)"
                    + "(?=[\\s(]{0,80}+((?:[\\p{L}_\"`][\\p{L}\\w$\"`]{0,130}+\\.?){1,3}+))");

    static Mentions in(String text, SqlCatalog catalog) {
        return new Mentions(NAME.matcher(text)
                .results()
                .map(found -> found.group(1))
                .distinct()
                .limit(MAX_NAMES)
                .map(name -> catalog.find(List.of(name.split("\\."))))
                .filter(relation -> relation.kind() != Relation.Kind.MISSING)
                .distinct()
                .toList());
    }
}
