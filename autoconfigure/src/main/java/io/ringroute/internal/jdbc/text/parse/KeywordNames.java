package io.ringroute.internal.jdbc.text.parse;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Finds the names that JSqlParser takes for keywords of some other database, such as {@code number} or {@code settings}. A
 * word is a candidate if the catalog or the statement has it as a name, and the parser does not take it for one.
 */
final class KeywordNames {

    private static final int MAX_NAMES = 200;
    private static final int MAX_CANDIDATES = 6;

    /** For all further attempts together. */
    private static final int MAX_TOKENS = 200_000;

    private static final Set<String> BEFORE_TABLES = Set.of("from", "join", "update", "into", "using", "table");
    private static final Set<String> AFTER_TABLES = Set.of("select", "where", "set", "by", "values", "returning");

    private KeywordNames() {}

    /**
     * The statement with some candidates marked as names, the fewest first. So a true keyword stays one, though a column that
     * must always be quoted, such as {@code left}, has its name.
     */
    static Iterable<Tokens> readingsOf(Tokens tokens, SqlCatalog catalog) {
        List<String> words = namesIn(tokens, catalog).stream()
                .limit(MAX_NAMES)
                .filter(word -> !isTakenForName(word, tokens))
                .limit(MAX_CANDIDATES)
                .toList();
        return () -> IntStream.range(1, 1 << words.size())
                .boxed()
                .sorted(Comparator.comparingInt(Integer::bitCount))
                .limit(Math.max(1, MAX_TOKENS / tokens.size()))
                .map(bits -> marked(
                        tokens,
                        IntStream.range(0, words.size())
                                .filter(i -> (bits >> i & 1) == 1)
                                .mapToObj(words::get)
                                .collect(Collectors.toSet())))
                .iterator();
    }

    /** The bare words that are tables, those tables' columns, aliases after AS, or qualifiers. */
    private static Set<String> namesIn(Tokens tokens, SqlCatalog catalog) {
        Set<String> names = new LinkedHashSet<>();
        Set<List<String>> tables = new LinkedHashSet<>();
        boolean amongTables = false;
        for (int i = 0; i < tokens.size(); i++) {
            Token token = tokens.get(i);
            String before = tokens.get(i - 1).word();
            amongTables = BEFORE_TABLES.contains(before) || (amongTables && !AFTER_TABLES.contains(token.word()));
            if (token.isName()
                    && amongTables
                    && (BEFORE_TABLES.contains(before) || before.equals(",") || before.equals("("))) {
                tables.add(tokens.nameAt(i));
            }
            if (before.equals("as") || tokens.get(i + 1).is(".") || tokens.are(i + 1, "as", "(")) {
                names.add(wordOf(token, tokens));
            }
        }
        for (List<String> name : tables.stream().limit(MAX_NAMES).toList()) {
            Relation table = catalog.find(name);
            if (table.kind() != Relation.Kind.MISSING) {
                Stream.concat(name.stream(), table.columns().stream().map(Relation.Column::name))
                        .forEach(each -> names.add(each.toLowerCase(Locale.ROOT)));
            }
        }
        names.retainAll(
                tokens.all().stream().map(token -> wordOf(token, tokens)).collect(Collectors.toSet()));
        names.remove("");
        return names;
    }

    private static String wordOf(Token token, Tokens tokens) {
        return token.type() == Token.Type.WORD ? token.span().of(tokens.text()).toLowerCase(Locale.ROOT) : "";
    }

    private static boolean isTakenForName(String word, Tokens statement) {
        return Stream.of(
                        "select #, max(#), t.#, #.c, 1 as # from #, t # where # = 1 and 1 = # order by #",
                        "update # set # = # + 1",
                        "insert into # (#) values (1)")
                .map(sample -> sample.replace("#", word))
                .allMatch(sample ->
                        new BoundedParser(sample, Tokens.of(sample, statement.syntax())).wholeStatement() != null);
    }

    private static Tokens marked(Tokens tokens, Set<String> names) {
        return new Tokens(
                tokens.text(),
                tokens.syntax(),
                tokens.all().stream()
                        .map(token -> names.contains(wordOf(token, tokens))
                                ? new Token(
                                        Token.Type.KEYWORD_NAME, token.start(), token.end(), "", token.depth(), null)
                                : token)
                        .toList());
    }
}
