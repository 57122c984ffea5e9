package io.ringroute.internal.jdbc.ids.statement;

import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** The clauses of the SELECT whose keyword is at {@code start}, as indexes of tokens. */
record Select(Tokens tokens, int start) {

    private static final Set<String> SET_OPERATORS = Set.of("union", "intersect", "except", "minus");
    private static final Set<String> AFTER_WHERE =
            Set.of("group", "having", "window", "qualify", "order", "limit", "offset", "fetch", "for", "lock", "into");
    private static final Set<String> RESHAPING =
            Set.of("distinct", "distinctrow", "top", "order", "limit", "offset", "fetch");

    /** PostgreSQL's functions that make several rows of one in a select list. */
    private static final Pattern SET_RETURNING = Pattern.compile(
            "unnest|generate_\\w+|\\w+_to_table|regexp_matches|jsonb?_(array_elements|each|object_keys|path_query)(_text)?");

    /** Just after the query that begins at the index, with its set operations. */
    static int endOfQuery(Tokens tokens, int start) {
        int depth = tokens.get(start).depth();
        int end = start;
        while (tokens.get(end).depth() > depth
                || (tokens.get(end).depth() == depth
                        && !tokens.get(end).is("returning")
                        && !tokens.are(end, "on", "conflict")
                        && !tokens.are(end, "on", "duplicate"))) {
            end++;
        }
        return end;
    }

    private int first(Set<String> words, int end) {
        return IntStream.range(start, end)
                .filter(i -> tokens.get(i).depth() == tokens.get(start).depth()
                        && words.contains(tokens.get(i).word())
                        && !(tokens.get(i).is("from") && tokens.get(i - 1).is("distinct"))
                        && !(tokens.get(i).is("distinct") && i > start + 1)
                        && !(tokens.get(i).is("for") && tokens.get(i - 1).is("value"))
                        && !(tokens.get(i).is("group") && tokens.get(i - 1).is("within")))
                .findFirst()
                .orElse(end);
    }

    int end() {
        return first(SET_OPERATORS, endOfQuery(tokens, start));
    }

    int endOfWhere() {
        return first(AFTER_WHERE, end());
    }

    int endOfList() {
        return first(Set.of("from", "where"), endOfWhere());
    }

    /** Its FROM and WHERE, which have at least as many rows as it numbers. */
    Span rows() {
        return tokens.get(endOfList()).span().to(tokens.get(endOfWhere() - 1).span());
    }

    boolean hasOneRow() {
        int from = endOfList();
        boolean dual = tokens.get(from + 1).is("dual")
                && (from + 2 == endOfWhere() || tokens.get(from + 2).is("where"));
        return (!tokens.get(from).is("from") || dual) && !multipliesRows();
    }

    boolean multipliesRows() {
        return IntStream.range(start, endOfList())
                .anyMatch(i -> tokens.get(i + 1).is("(")
                        && SET_RETURNING.matcher(tokens.get(i).word()).matches());
    }

    /** Whether one more item in its list numbers just the rows of the query, in their order. */
    boolean takesAnItem() {
        return !isCombined() && first(RESHAPING, end()) == end() && !multipliesRows();
    }

    boolean isCombined() {
        return end() < endOfQuery(tokens, start);
    }
}
