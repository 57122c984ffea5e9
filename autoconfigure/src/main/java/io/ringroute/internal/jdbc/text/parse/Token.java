package io.ringroute.internal.jdbc.text.parse;

import org.jspecify.annotations.Nullable;

/**
 * One token, as the server would cut it from the text.
 *
 * @param word a keyword or bare name in lower case, or a symbol's character; empty for every other token, and for a word
 *     after a dot, which is always a name
 * @param depth the number of parentheses, brackets and CASEs around it. Those marks have the depth of what is outside.
 * @param value a literal's String, Long, BigDecimal or byte[], or null if in doubt; a parameter's index, from 1
 */
public record Token(
        Type type,
        int start,
        int end,
        String word,
        int depth,
        @Nullable Object value) {

    /** The kinds of token. */
    public enum Type {
        WORD,
        /** A bare name that JSqlParser must be shown in quotes. */
        KEYWORD_NAME,
        QUOTED_NAME,
        STRING,
        NUMBER,
        PARAMETER,
        SYMBOL
    }

    public boolean is(String keywordOrSymbol) {
        return word.equals(keywordOrSymbol);
    }

    public boolean isName() {
        return type == Type.WORD || type == Type.KEYWORD_NAME || type == Type.QUOTED_NAME;
    }

    public Span span() {
        return new Span(start, end);
    }
}
