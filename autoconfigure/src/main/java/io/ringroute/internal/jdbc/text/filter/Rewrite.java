package io.ringroute.internal.jdbc.text.filter;

import io.ringroute.internal.jdbc.text.parse.ParsedSql;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.parse.UnreadableException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;

/**
 * Replacements in one text, which may lie within each other. New SQL is made of <i>pieces</i>: a String, a key part, a list
 * of pieces, or a {@link Span}, which stands for that part of the text with the replacements inside it.
 */
final class Rewrite {

    private record Replacement(Span span, int number) {}

    /** The words that can follow a whole condition or value. */
    private static final Set<String> ENDS = Set.of("""
            , ) } as cross delete except fetch for from full group having inner intersect into join left limit lock minus \
            natural offset on order qualify returning right set straight_join union when where window""".split(" "));

    private final ParsedSql sql;
    private final List<Object> pieces = new ArrayList<>();

    /** An outer one comes first. Of two with the same span, the later is the outer. */
    private final NavigableSet<Replacement> replacements = new TreeSet<>(
            Comparator.comparingInt((Replacement each) -> each.span().start())
                    .thenComparingInt(each -> -each.span().end())
                    .thenComparingInt(each -> -each.number()));

    Rewrite(ParsedSql sql) {
        this.sql = sql;
    }

    static List<Object> sql(Object... pieces) {
        return List.of(pieces);
    }

    static List<Object> join(String separator, List<?> items) {
        List<Object> joined = new ArrayList<>();
        for (Object item : items) {
            joined.add(joined.isEmpty() ? item : sql(separator, item));
        }
        return joined;
    }

    void replace(Span span, Object... with) {
        replacements.add(new Replacement(span, pieces.size()));
        pieces.add(List.of(with));
    }

    /** Where a condition or a value is. Wrapping only a part of one would change its meaning, so its ends are checked. */
    Span whole(Object expression) {
        Span span = sql.span(expression);
        Tokens tokens = sql.tokens();
        int after = tokens.indexAt(span.end());
        Token before = tokens.get(tokens.indexAt(span.start()) - 1);
        if (!Set.of("on", "where", "=", ",", "(").contains(before.word())
                || (after < tokens.size() && !ENDS.contains(tokens.get(after).word()))) {
            throw new UnreadableException(
                    "the end of its expression at character " + (span.start() + 1) + " is in doubt");
        }
        return span;
    }

    /** Flat pieces, in which a span is plain text. */
    List<Object> render(Span span) {
        List<Object> flat = new ArrayList<>();
        render(span, new HashSet<>(), flat);
        return flat;
    }

    private void render(Object piece, Set<Replacement> open, List<Object> flat) {
        if (piece instanceof List<?> several) {
            several.forEach(each -> render(each, open, flat));
        } else if (piece instanceof Span span) {
            int done = span.start();
            for (Replacement each : replacements.subSet(firstAt(span.start()), firstAt(span.end()))) {
                if (each.span().start() >= done && span.contains(each.span()) && open.add(each)) {
                    flat.add(new Span(done, each.span().start()));
                    render(pieces.get(each.number()), open, flat);
                    open.remove(each);
                    done = each.span().end();
                }
            }
            flat.add(new Span(done, span.end()));
        } else {
            flat.add(piece);
        }
    }

    private static Replacement firstAt(int offset) {
        return new Replacement(new Span(offset, Integer.MAX_VALUE), 0);
    }
}
