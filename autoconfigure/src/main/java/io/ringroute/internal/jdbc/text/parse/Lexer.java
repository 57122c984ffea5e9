package io.ringroute.internal.jdbc.text.parse;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.Syntax;
import java.math.BigDecimal;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds where comments, strings and quoted names begin and end, by the server's rules. JSqlParser has one set of rules for
 * all servers, so it could take for a comment what the server runs.
 */
final class Lexer {

    private static final Pattern NUMBER =
            Pattern.compile("0x\\p{XDigit}++|0b[01]++|(?:\\d++(?:\\.\\d*+)?|\\.\\d++)(?:[eE][-+]?\\d++)?");
    private static final Pattern DOLLAR_QUOTE = Pattern.compile("\\$(?:[\\p{L}_][\\p{L}\\w]*+)?\\$");
    private static final Set<String> PLAIN_PREFIXES = Set.of("", "n", "e", "_utf8mb4");

    private final String text;
    private final Syntax syntax;
    private final boolean outline;
    private final boolean mySql;
    private final boolean postgres;
    private final List<Token> tokens = new ArrayList<>();
    private final Deque<String> open = new ArrayDeque<>();
    private int at;
    private int parameters;

    /** @param outline see {@link Tokens#outlinesOf} */
    Lexer(String text, Syntax syntax, boolean outline) {
        this.outline = outline;
        this.text = text;
        this.syntax = syntax;
        mySql = Tokens.isMySql(syntax);
        postgres = syntax.engine() == Engine.POSTGRESQL;
    }

    List<Token> tokens() {
        for (skipBlanks(); at < text.length(); skipBlanks()) {
            int start = at;
            char c = text.charAt(at);
            if (startsString(c)) {
                string(start, "");
            } else if (c == '"' || (c == '`' && !postgres) || (c == '[' && syntax.engine() == Engine.SQL_SERVER)) {
                quoted(c == '[' ? ']' : c, false, new StringBuilder());
                add(Token.Type.QUOTED_NAME, start, "", null);
            } else if (isDigit(c) || (c == '.' && isDigit(peek(1)) && !touchesName())) {
                number();
            } else if (c == '$') {
                dollarString();
            } else if (isWordPart(c)) {
                word();
            } else if (c == '?') {
                questionMark();
            } else if (c < ' ' || c == '\\' || c == '`' || c == 0x7f) {
                unexpected("a character that is no part of SQL", at++);
            } else {
                at++;
                add(Token.Type.SYMBOL, start, String.valueOf(c).intern(), null);
            }
        }
        return tokens;
    }

    private void skipBlanks() {
        while (at < text.length()) {
            char c = text.charAt(at);
            if (c == ' ' || (c >= '\t' && c <= '\r')) {
                at++;
            } else if ((c == '-' && peek(1) == '-' && (!mySql || peek(2) <= ' ' || peek(2) == 0x7f))
                    || (c == '#' && mySql)
                    || (c == '/' && peek(1) == '/' && syntax.engine() == Engine.H2)) {
                while (at < text.length() && peek(0) != '\n' && (mySql || peek(0) != '\r')) {
                    at++;
                }
            } else if (c == '/' && peek(1) == '*') {
                blockComment();
            } else {
                return;
            }
        }
    }

    private void blockComment() {
        int start = at;
        if (mySql && (peek(2) == '!' || (peek(2) == 'M' && peek(3) == '!'))) {
            unexpected("a comment that the server may run", start);
        }
        at += 2;
        for (int depth = 1; depth > 0; ) {
            if (at >= text.length()) {
                unexpected("a comment with no end", start);
                return;
            } else if (text.startsWith("*/", at)) {
                depth--;
                at += 2;
            } else if (!mySql && text.startsWith("/*", at)) {
                if (syntax.engine() == Engine.OTHER) {
                    unexpected("a comment within a comment", at);
                }
                depth++;
                at += 2;
            } else {
                at++;
            }
        }
    }

    private void word() {
        int start = at;
        while (isWordPart(peek(0))) {
            // Servers disagree on whether such a character is a space or a part of the name.
            if (peek(0) > 0x7f && !Character.isLetterOrDigit(peek(0)) && !isMark(peek(0))) {
                unexpected("an unusual character outside quotes", at);
            }
            at++;
        }
        String word = text.substring(start, at).toLowerCase(Locale.ROOT);
        if (word.contains("$$") || (peek(0) == '\'' && (word.equals("q") || word.equals("nq")))) {
            unexpected("a kind of quoting that is not read", start);
        } else if (!mySql && word.equals("u") && peek(0) == '&' && (peek(1) == '\'' || peek(1) == '"')) {
            if (peek(1) == '"') {
                unexpected("a name with Unicode escapes", start);
            }
            at++;
            string(start, "u&");
        } else if (peek(0) == '\'' && !after(".") && isStringPrefix(word)) {
            string(start, word);
        } else {
            add(Token.Type.WORD, start, after(".") ? "" : word, null);
        }
    }

    private boolean isStringPrefix(String word) {
        return switch (word) {
            case "n", "x", "b" -> true;
            case "e" -> postgres;
            case "_binary", "_utf8", "_utf8mb3", "_utf8mb4", "_latin1", "_ascii" -> mySql;
            default -> false;
        };
    }

    private void string(int start, String prefix) {
        boolean escapes = prefix.equals("e") || (syntax.backslashEscapes() && !prefix.equals("u&"));
        StringBuilder content = new StringBuilder();
        boolean certain = true;
        int end;
        do { // Strings that follow each other are one string.
            certain &= quoted(peek(0), escapes, content);
            end = at;
            skipBlanks();
        } while (startsString(peek(0)));
        at = end;
        Object value = prefix.equals("x") ? bytes(content.toString()) : null;
        add(Token.Type.STRING, start, "", certain && PLAIN_PREFIXES.contains(prefix) ? content.toString() : value);
    }

    /** Passes a quoted text, and says whether the content is what the server takes it for. */
    private boolean quoted(char close, boolean escapes, StringBuilder content) {
        int start = at++;
        boolean certain = true;
        while (at < text.length()) {
            char c = text.charAt(at++);
            if (c == '\\' && escapes) {
                certain &= "\\'\"".indexOf(peek(0)) >= 0;
                content.append(peek(0));
                at++;
            } else if (c != close) {
                content.append(c);
            } else if (peek(0) == close) {
                content.append(close);
                at++;
            } else {
                return certain;
            }
        }
        unexpected("a quotation with no end", start);
        at = text.length();
        return false;
    }

    private void dollarString() {
        int start = at;
        Matcher quote = DOLLAR_QUOTE.matcher(text).region(at, text.length());
        int end = !mySql && quote.lookingAt() && (postgres || quote.end() == at + 2)
                ? text.indexOf(quote.group(), quote.end())
                : -1;
        if (end < 0) {
            unexpected("a $ that begins no string", at++);
            add(Token.Type.SYMBOL, start, "$", null);
            return;
        }
        at = end + quote.group().length();
        add(Token.Type.STRING, start, "", text.substring(quote.end(), end));
    }

    private void number() {
        int start = at;
        Matcher number = NUMBER.matcher(text).region(at, text.length());
        at = number.lookingAt() ? number.end() : at;
        if (isWordPart(peek(0))) {
            unexpected("a number that runs into a word", start);
        }
        String digits = number.group();
        Object value = null;
        if (digits.length() <= 18 && digits.chars().allMatch(Lexer::isDigit)) {
            value = Long.valueOf(digits);
        } else if (digits.length() <= 80 && digits.chars().allMatch(c -> isDigit(c) || c == '.')) {
            value = new BigDecimal(digits);
        }
        add(Token.Type.NUMBER, start, "", value);
    }

    private void questionMark() {
        int start = at++;
        if (postgres && peek(0) == '?') { // The driver's way to write the operator.
            at++;
            add(Token.Type.SYMBOL, start, "??", null);
        } else if (isDigit(peek(0))) {
            unexpected("a numbered parameter", start);
        } else {
            add(Token.Type.PARAMETER, start, "", ++parameters);
        }
    }

    private void add(Token.Type type, int start, String word, @Nullable Object value) {
        if (word.equals(")") || word.equals("]") || word.equals("}")) {
            while ("case".equals(open.peek())) {
                open.pop();
            }
            open.poll();
        } else if (word.equals("end") && "case".equals(open.peek())) {
            open.pop();
        }
        boolean opens = word.equals("(")
                || word.equals("[")
                || word.equals("{")
                || (word.equals("case") && !after("as") && !after("end"));
        if (!outline || type == Token.Type.PARAMETER || !"(".equals(open.peekLast())) {
            tokens.add(new Token(type, start, at, word, open.size(), value));
        }
        if (opens) {
            open.push(word);
        }
        if (!outline && open.size() > Tokens.MAX_DEPTH) {
            throw new UnreadableException("it is nested more than " + Tokens.MAX_DEPTH + " deep");
        } else if (!outline && tokens.size() > Tokens.MAX_TOKENS) {
            throw new UnreadableException("it has more than " + Tokens.MAX_TOKENS + " tokens");
        }
    }

    private boolean after(String word) {
        return !tokens.isEmpty() && tokens.get(tokens.size() - 1).is(word);
    }

    private boolean touchesName() {
        Token last = tokens.isEmpty() ? null : tokens.get(tokens.size() - 1);
        return last != null && last.isName() && last.end() == at;
    }

    private boolean startsString(char c) {
        return c == '\'' || (c == '"' && !syntax.doubleQuotedNames());
    }

    private char peek(int ahead) {
        return at + ahead < text.length() ? text.charAt(at + ahead) : '\0';
    }

    private static byte @Nullable [] bytes(String hex) {
        return hex.length() % 2 == 0 && hex.chars().allMatch(HexFormat::isHexDigit)
                ? HexFormat.of().parseHex(hex)
                : null;
    }

    private static boolean isMark(char c) {
        return Character.getType(c) == Character.NON_SPACING_MARK
                || Character.getType(c) == Character.COMBINING_SPACING_MARK;
    }

    private static boolean isDigit(int c) {
        return c >= '0' && c <= '9';
    }

    private static boolean isWordPart(char c) {
        return c > 0x7f || c == '_' || c == '$' || Character.isLetterOrDigit(c);
    }

    private void unexpected(String what, int offset) {
        if (!outline) {
            throw new UnreadableException("it has " + what + " at character " + (offset + 1));
        }
    }
}
