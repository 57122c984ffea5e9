package io.ringroute.internal.jdbc.text.parse;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.Syntax;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** The tokens of one statement, without comments. Their offsets are in the whole text. */
public record Tokens(String text, Syntax syntax, List<Token> all) {

    public static final int MAX_LENGTH = 4_000_000;
    public static final int MAX_TOKENS = 500_000;
    public static final int MAX_DEPTH = 200;

    private static final Token NOTHING = new Token(Token.Type.SYMBOL, 0, 0, "", -1, null);

    /**
     * Each statement of a script, of any size and however odd, with only the parameters of what is within parentheses. This
     * is for finding mistakes, and proves nothing about what the script does.
     */
    public static List<Tokens> outlinesOf(String script, Syntax syntax) {
        return statementsOf(script, syntax, true);
    }

    /** Each statement of the text that is not empty. */
    public static List<Tokens> statementsOf(String text, Syntax syntax) {
        if (text.length() > MAX_LENGTH) {
            throw new UnreadableException("it is longer than " + MAX_LENGTH + " characters");
        }
        return statementsOf(text, syntax, false);
    }

    private static List<Tokens> statementsOf(String text, Syntax syntax, boolean outline) {
        List<Token> all = new Lexer(text, syntax, outline).tokens();
        List<Tokens> statements = new ArrayList<>();
        int first = 0;
        for (int i = 0; i <= all.size(); i++) {
            if (i == all.size() || all.get(i).is(";")) {
                if (i > first) {
                    statements.add(new Tokens(text, syntax, all.subList(first, i)));
                }
                first = i + 1;
            }
        }
        return statements;
    }

    /** The tokens of a text that must be one statement, apart from what jOOQ puts around a select with GROUP_CONCAT. */
    public static Tokens of(String text, Syntax syntax) {
        List<Tokens> statements = statementsOf(text, syntax);
        if (isWrappedByJooq(statements)) {
            return statements.get(2);
        } else if (statements.size() > 1) {
            throw new UnreadableException("it holds several statements");
        }
        return statements.isEmpty() ? new Tokens(text, syntax, List.of()) : statements.get(0);
    }

    private static boolean isWrappedByJooq(List<Tokens> statements) {
        return statements.size() == 4
                && statements.get(0).isMySql()
                && statements.get(0).spells("set @ t = @ @ group_concat_max_len")
                && statements.get(1).spells("set @ @ group_concat_max_len = 4294967295")
                && Set.of("select", "with", "(")
                        .contains(statements.get(2).get(0).word())
                && statements.get(3).spells("set @ @ group_concat_max_len = @ t");
    }

    private boolean spells(String words) {
        return all.stream()
                .map(token -> token.span().of(text))
                .collect(Collectors.joining(" "))
                .equalsIgnoreCase(words);
    }

    static boolean isMySql(Syntax syntax) {
        return syntax.engine() == Engine.MARIADB || syntax.engine() == Engine.MYSQL;
    }

    public boolean isMySql() {
        return isMySql(syntax);
    }

    public int size() {
        return all.size();
    }

    /** Outside the statement, a token that matches nothing. */
    public Token get(int index) {
        return index < 0 || index >= all.size() ? NOTHING : all.get(index);
    }

    public Tokens from(int index) {
        return new Tokens(text, syntax, all.subList(index, all.size()));
    }

    public Span span() {
        return get(0).span().to(get(size() - 1).span());
    }

    /** Whether these words stand in a row from the index on. */
    public boolean are(int index, String... words) {
        for (int i = 0; i < words.length; i++) {
            if (!get(index + i).is(words[i])) {
                return false;
            }
        }
        return true;
    }

    /** The index of the first token that begins at or after the offset. */
    public int indexAt(int offset) {
        int low = 0;
        for (int high = all.size(); low < high; ) {
            int middle = (low + high) >>> 1;
            if (all.get(middle).start() < offset) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    public List<Token> in(Span span) {
        return all.subList(indexAt(span.start()), indexAt(span.end()));
    }

    /** A part of a text with no parameters, where a question mark is an operator that PostgreSQL's driver wants doubled. */
    public String withMarksDoubled(Span span) {
        StringBuilder doubled = new StringBuilder(span.of(text));
        int added = 0;
        for (Token token : in(span)) {
            if (token.type() == Token.Type.PARAMETER) {
                doubled.insert(token.start() - span.start() + added++, '?');
            }
        }
        return doubled.toString();
    }

    /** The index of the token that closes the parenthesis at this index. */
    public int closing(int index) {
        int close = index + 1;
        while (get(close).depth() > get(index).depth()) {
            close++;
        }
        return close;
    }

    /** The index of the first of the words from this index on, at its depth and within its parentheses; or -1. */
    public int find(int index, Set<String> words) {
        int depth = get(index).depth();
        for (int i = index; i < size() && get(i).depth() >= depth; i++) {
            if (get(i).depth() == depth && words.contains(get(i).word())) {
                return i;
            }
        }
        return -1;
    }

    /** The parts, as written, of the dotted name that begins at the index. It takes {@code 2 * size - 1} tokens. */
    public List<String> nameAt(int index) {
        List<String> parts = new ArrayList<>();
        for (int i = index; get(i).isName() && (i == index || get(i - 1).is(".")); i += 2) {
            parts.add(get(i).span().of(text));
        }
        return parts;
    }
}
