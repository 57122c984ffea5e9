package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.relational.merge.Unmergeable;
import java.math.BigInteger;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The end of a query: its order by clause, and which of its rows it asks for.
 *
 * @param start the tail's first token, which is the query's end if there is no tail
 * @param rangeStart the same for what follows the order by clause
 */
record Tail(int start, int rangeStart, List<Term> order, RowRange range) {

    private static final Set<String> RANGE = Set.of("limit", "offset", "fetch");

    /** @param nullsFirst null for the database's own place */
    record Term(Range value, boolean ascending, @Nullable Boolean nullsFirst) {}

    static Tail of(SelectText text, Range query) {
        int rangeStart = text.find(query, RANGE);
        int start = Math.min(rangeStart, text.find(query, Set.of("order")));
        List<Term> order = text.list(new Range(start + 2, rangeStart)).stream()
                .map(term -> term(text, term))
                .toList();
        return new Tail(start, rangeStart, order, range(text, new Range(rangeStart, query.to())));
    }

    static Term term(SelectText text, Range term) {
        int end = term.to();
        Boolean nullsFirst = null;
        if (text.is(end - 2, "nulls")) {
            nullsFirst = text.is(end - 1, "first");
            end -= 2;
        }
        boolean descending = text.is(end - 1, "desc");
        end -= descending || text.is(end - 1, "asc") ? 1 : 0;
        return new Term(text.bare(new Range(term.from(), end)), !descending, nullsFirst);
    }

    private static RowRange range(SelectText text, Range clauses) {
        if (clauses.isEmpty()) {
            return RowRange.WHOLE;
        }
        RowRange.Count offset = RowRange.WHOLE.offset();
        RowRange.Count limit = RowRange.WHOLE.limit();
        for (Range clause : text.split(new Range(clauses.from() + 1, clauses.to()), RANGE)) {
            int from = clause.from();
            int to = clause.to();
            if (text.is(from - 1, "offset")) {
                offset = count(text, new Range(from, text.find(clause, Set.of("row", "rows"))), 0);
            } else if (text.is(from - 1, "limit")) {
                List<Range> counts = text.list(clause);
                offset = counts.size() > 1 ? count(text, counts.get(0), 0) : offset;
                limit = count(text, counts.get(counts.size() - 1), RowRange.ALL);
            } else if (!text.is(to - 1, "only") || text.is(to - 3, "percent")) {
                throw Unmergeable.because("fetches a percentage of its rows, or rows with their ties");
            } else {
                limit = clause.size() == 3 ? run -> 1 : count(text, new Range(from + 1, to - 2), RowRange.ALL);
            }
        }
        return new RowRange(offset, limit);
    }

    private static RowRange.Count count(SelectText text, Range written, long absent) {
        Range value = text.bare(written);
        if (text.tokens.are(value.from(), "cast", "(")
                && text.is(value.from() + 3, "as")
                && text.is(value.to() - 1, ")")
                && text.group(value.from() + 1).to() == value.to()) {
            value = new Range(value.from() + 2, value.from() + 3);
        }
        Token token = text.tokens.get(value.from());
        if (value.size() == 1 && token.type() == Token.Type.PARAMETER) {
            int index = text.indexOf(value.from());
            boolean nullIsNone = text.engine == Engine.POSTGRESQL;
            return run -> {
                Object given = run.parameters.get(index);
                return given == null && nullIsNone ? absent : rows(given);
            };
        }
        long rows = token.is("all") ? absent : rows(value.size() == 1 ? token.value() : null);
        return run -> rows;
    }

    private static long rows(@Nullable Object count) {
        if (count instanceof Number && count.toString().matches("\\d+")) {
            return new BigInteger(count.toString())
                    .min(BigInteger.valueOf(RowRange.ALL))
                    .longValue();
        }
        throw Unmergeable.because("has a limit or an offset that is no count of rows");
    }
}
