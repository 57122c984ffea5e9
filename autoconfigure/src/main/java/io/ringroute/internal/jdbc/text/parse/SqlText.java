package io.ringroute.internal.jdbc.text.parse;

import java.util.Arrays;

/** A statement's text, and where its parameters are. */
public final class SqlText {

    private final String text;
    private final int[] markers;

    public SqlText(Tokens tokens) {
        text = tokens.text();
        markers = tokens.all().stream()
                .filter(token -> token.type() == Token.Type.PARAMETER)
                .mapToInt(Token::start)
                .toArray();
    }

    public String text() {
        return text;
    }

    public int parameterCount() {
        return markers.length;
    }

    /** The number of parameters before an offset. */
    public int parametersBefore(int offset) {
        int found = Arrays.binarySearch(markers, offset);
        return found < 0 ? -found - 1 : found;
    }
}
