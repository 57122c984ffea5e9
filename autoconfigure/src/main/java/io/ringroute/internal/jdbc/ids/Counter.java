package io.ringroute.internal.jdbc.ids;

import io.ringroute.internal.jdbc.Table;
import java.util.List;
import java.util.Locale;
import org.springframework.util.StringUtils;

/**
 * One series of ids over all shards, which stands in for the counter that each shard has of its own.
 *
 * @param name its name in the ledger, which is a stored format
 * @param columns those that it fills. For a sequence that no column is known to draw from, one with no table.
 * @param indexed those of them whose highest value is cheap to find
 * @param max the largest id that all of them hold
 * @param step the sequence's increment: a caller of nextval may take each value for that many ids
 */
public record Counter(String name, List<GeneratedIds> columns, List<GeneratedIds> indexed, long max, long step) {

    /** JavaScript's numbers are exact below this. */
    private static final long EXACT = 1L << 53;

    static String nameOf(GeneratedIds ids) {
        if (ids.source() instanceof GeneratedIds.Sequence sequence) {
            return nameOfSequence(sequence.name());
        }
        return ids.source() instanceof GeneratedIds.Counted counted
                ? "table " + Table.unquoted(counted.name()).toLowerCase(Locale.ROOT)
                : "column " + bare(ids.table()) + "." + bare(ids.column());
    }

    static String nameOfSequence(String written) {
        return "sequence " + bare(written);
    }

    /** A name without schema, quotes or case. Two counters that differ only in those become one, which is safe. */
    static String bare(String written) {
        return Table.unquoted(StringUtils.unqualify(written)).toLowerCase(Locale.ROOT);
    }

    /** The first number that is no id, for a counter that has come so far. Data may have been past 2^53 before. */
    long end(long next) {
        return Math.min(max, next <= EXACT ? EXACT - 1 : Long.MAX_VALUE - 1) + 1;
    }

    /** An id that is assigned below this moves the counter past it. A higher one would use up most of what is left. */
    long reach(long next) {
        return next + Math.max(0, end(next) - next) / 2;
    }

    @Override
    public String toString() {
        return "the " + name;
    }
}
