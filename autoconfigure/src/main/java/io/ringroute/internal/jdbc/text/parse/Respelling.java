package io.ringroute.internal.jdbc.text.parse;

import io.ringroute.internal.jdbc.Engine;
import java.util.Arrays;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * The copy of a statement that JSqlParser is given; the server never sees it. The copy has no comments or line breaks, its
 * strings are harmless, and what JSqlParser would misread or reject is spelled in a way that means the same for routing.
 */
final class Respelling {

    /** In a quoted name, a character that JSqlParser would act on is moved to this block of private characters. */
    private static final char PRIVATE = '\uE000';

    private static final Set<String> BEFORE_TABLE =
            Set.of("from", "join", "update", "into", "using", "table", ",", "(");
    private static final Set<String> HINTS = Set.of("use", "force", "ignore");

    private final Tokens tokens;
    private final String[] shown;
    private final int[] offsets;
    private final StringBuilder copy = new StringBuilder();

    Respelling(Tokens tokens) {
        this.tokens = tokens;
        shown = new String[tokens.size()];
        offsets = new int[tokens.size()];
        Arrays.setAll(shown, i -> plain(tokens.get(i)));
        for (int i = 0; i < shown.length; i++) {
            if (!shown[i].isEmpty()) {
                respell(i);
            }
        }
        for (int i = 0; i < shown.length; i++) {
            Token token = tokens.get(i);
            Token before = tokens.get(i - 1);
            // JSqlParser takes "--" and "//" for comments.
            if (before.end() < token.start() || ((token.is("-") || token.is("/")) && before.is(token.word()))) {
                copy.append(' ');
            }
            offsets[i] = copy.length();
            copy.append(shown[i]);
        }
    }

    String text() {
        return copy.toString();
    }

    /** The index of the token that a character of the copy comes from. */
    int tokenAt(int offset) {
        int found = Arrays.binarySearch(offsets, offset);
        int index = found < 0 ? Math.max(0, -found - 2) : found;
        while (index + 1 < offsets.length && offsets[index + 1] <= offset) {
            index++;
        }
        return index;
    }

    boolean isLeftOut(int index) {
        return index >= 0 && index < shown.length && shown[index].isBlank();
    }

    /** A name from the tree, as the statement writes it. */
    static String written(String name) {
        StringBuilder written = new StringBuilder(name.length());
        name.chars().forEach(c -> written.append((char) (c >= PRIVATE && c < PRIVATE + 0x80 ? c - PRIVATE : c)));
        return written.toString();
    }

    private String plain(Token token) {
        String text = token.span().of(tokens.text());
        return switch (token.type()) {
            case STRING -> " '" + (token.value() instanceof String value ? hidden(value) : token.start()) + "' ";
            case QUOTED_NAME -> {
                if (!written(text).equals(text)) {
                    throw new UnreadableException("a name has a private-use character");
                }
                String content = text.substring(1, text.length() - 1);
                yield text.startsWith("[")
                        ? '"' + hidden(content.replace("]]", "]").replace("\"", "\"\"")) + '"'
                        : text.charAt(0) + hidden(content) + text.charAt(0);
            }
            case KEYWORD_NAME ->
                tokens.isMySql()
                        ? '`' + text + '`'
                        : '"' + tokens.syntax().columns().ofWritten(text) + '"';
            case PARAMETER -> "? ";
            case WORD, NUMBER, SYMBOL -> text;
        };
    }

    private static String hidden(String content) {
        StringBuilder hidden = new StringBuilder(content.length());
        content.chars().forEach(c -> hidden.append((char) (c < ' ' || "'\"`\\.@".indexOf(c) >= 0 ? PRIVATE + c : c)));
        return hidden.toString();
    }

    private void respell(int i) {
        Token next = tokens.get(i + 1);
        switch (tokens.get(i).word()) {
            case "{" -> jdbcEscape(i);
            case "??" -> show(i, next.is("|") || next.is("&") ? i + 1 : i, " @> ");
            case "table" -> {
                if (next.isName() && !tokens.get(i - 1).is("as")) {
                    shown[i] = "select * from";
                }
            }
            case "only" -> {
                if (tokens.syntax().engine() == Engine.POSTGRESQL
                        && BEFORE_TABLE.contains(tokens.get(i - 1).word())) {
                    if (!next.isName()) {
                        throw new UnreadableException("ONLY is not followed by a table's name");
                    }
                    shown[i] = "";
                }
            }
            case "replace" -> shown[i] = i == 0 ? "insert" : shown[i];
            case "is" -> truthOfComparison(i);
            case "merge" -> mergeByKey(i);
            case "delete" -> deleteUsing(i);
            default -> {
                if (tokens.isMySql()) {
                    respellMySql(i);
                }
            }
        }
    }

    private void respellMySql(int i) {
        if (tokens.are(i, "|", "|") && !tokens.syntax().pipesConcatenate()) {
            show(i, i + 1, " or ");
        } else if (tokens.are(i, "&", "&")) {
            show(i, i + 1, " and ");
        } else if (tokens.are(i, "lock", "in", "share", "mode")) {
            show(i, i + 2, "for");
            shown[i + 3] = "share";
        } else if (tokens.get(i).is("mod") && isOperand(tokens.get(i + 1))) {
            shown[i] = "%";
        } else if (tokens.get(i).is("binary")
                && isOperand(tokens.get(i + 1))
                && !Set.of("as", "set", "collate", "like")
                        .contains(tokens.get(i - 1).word())) {
            shown[i] = " ~";
        } else if (isHint(tokens, i)) {
            show(i, tokens.closing(tokens.find(i, Set.of("("))), " ");
        }
    }

    private static boolean isOperand(Token token) {
        return token.type() != Token.Type.SYMBOL;
    }

    /** {@code a = b is not true} is shown as {@code a = b + 0}, from which nothing follows either. */
    private void truthOfComparison(int is) {
        int last = tokens.get(is + 1).is("not") ? is + 2 : is + 1;
        int operand = is - 1;
        while (tokens.get(operand - 1).is(".")) {
            operand -= 2;
        }
        if (Set.of("true", "false", "unknown").contains(tokens.get(last).word())
                && Set.of("=", "<", ">").contains(tokens.get(operand - 1).word())) {
            show(is, last, "+");
            shown[last] = "0";
        }
    }

    /** Whether one of MySQL's index hints or lists of partitions begins here. */
    static boolean isHint(Tokens tokens, int i) {
        Token next = tokens.get(i + 1);
        return tokens.are(i, "partition", "(")
                || (HINTS.contains(tokens.get(i).word())
                        && (next.is("index") || next.is("key"))
                        && IntStream.rangeClosed(i + 2, i + 5)
                                .anyMatch(each -> tokens.get(each).is("(")));
    }

    private void jdbcEscape(int i) {
        int close = tokens.closing(i);
        switch (tokens.get(close).is("}") ? tokens.get(i + 1).word() : "") {
            case "fn" -> {
                show(i, i + 1, "(");
                shown[close] = ")";
            }
            case "d", "t", "ts" -> {
                shown[i] = "(";
                shown[i + 1] = tokens.get(i + 1).is("d") ? "date" : "timestamp";
                shown[close] = ")";
            }
            case "escape", "oj" -> {
                show(i, tokens.get(i + 1).is("oj") ? i + 1 : i, " ");
                shown[close] = " ";
            }
            default -> throw new UnreadableException("it has a JDBC escape that is not read");
        }
    }

    /** H2's {@code merge into t key (id) values ...} is an insert that replaces. */
    private void mergeByKey(int i) {
        if (i == 0 && tokens.find(i, Set.of("using")) < 0) {
            shown[i] = "insert";
            int key = tokens.find(i, Set.of("key"));
            if (key > 0 && tokens.get(key + 1).is("(")) {
                show(key, tokens.closing(key + 1), " ");
            }
        }
    }

    /** JSqlParser takes no joins after USING, and no {@code t.*} among the tables to delete from. */
    private void deleteUsing(int i) {
        int from = tokens.find(i, Set.of("from"));
        int using = from < 0 ? -1 : tokens.find(from, Set.of("using", "join", "where"));
        boolean hasUsing = tokens.get(using).is("using");
        if (tokens.isMySql()) {
            for (int each = i; each < (hasUsing ? using : from); each++) {
                if (tokens.are(each, ".", "*")) {
                    show(each, each + 1, " ");
                }
            }
            if (hasUsing) {
                shown[from] = " ";
                shown[using] = "from";
            }
        } else if (hasUsing && tokens.find(using, Set.of("join")) > 0) {
            shown[using] = ",";
        }
    }

    private void show(int first, int last, String text) {
        Arrays.fill(shown, first, Math.min(last + 1, shown.length), "");
        shown[first] = text;
    }
}
