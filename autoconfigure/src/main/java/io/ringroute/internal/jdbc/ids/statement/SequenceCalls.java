package io.ringroute.internal.jdbc.ids.statement;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.ids.Counter;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Replaces nextval, currval, last_insert_id and their kin with parameters. Positions are indexes of tokens. */
record SequenceCalls(Numbering numbering, Tokens tokens) {

    private static final Set<String> FUNCTIONS = Set.of("nextval", "currval", "lastval", "setval");
    private static final Set<String> BLOCKS = Set.of("select", "update", "delete", "merge");
    private static final Set<String> CHANGES = Set.of("insert", "replace", "update", "merge");

    void replace() {
        for (int i = 0; i < tokens.size(); i++) {
            if (tokens.get(i).is(".") || tokens.get(i - 1).is(".")) {
                continue;
            }
            List<String> name = tokens.nameAt(i);
            int after = i + 2 * name.size() - 1;
            String function = name.isEmpty() ? "" : name.get(name.size() - 1).toLowerCase(Locale.ROOT);
            if (tokens.are(i + 1, "value", "for") && tokens.get(i + 3).isName()) {
                List<String> sequence = tokens.nameAt(i + 3);
                call(
                        function.equals("next") ? "nextval" : "currval",
                        sequence(sequence),
                        i,
                        i + 2 + 2 * sequence.size());
            } else if (FUNCTIONS.contains(function) && !tokens.get(after).is("(") && name.size() > 1) {
                call(function, sequence(name.subList(0, name.size() - 1)), i, after);
            } else if ((function.equals("lastval") || function.equals("last_insert_id"))
                    && tokens.are(after, "(", ")")) {
                latest(function, i, after + 2);
            } else if (tokens.are(i, "@", "@", "identity") || tokens.are(i, "@", "@", "last_insert_id")) {
                latest("", i, i + 3);
            } else if (FUNCTIONS.contains(function) && tokens.get(after).is("(")) {
                call(function, argument(function, after + 1), i, tokens.closing(after) + 1);
            } else if (function.equals("last_insert_id") && tokens.get(after).is("(")) {
                leftToServer();
            }
        }
    }

    private @Nullable Counter sequence(List<String> name) {
        return numbering.counters.ofSequence(name.get(name.size() - 1));
    }

    private @Nullable Counter argument(String function, int first) {
        int at = tokens.are(first, "cast", "(") ? first + 2 : first;
        if (tokens.are(at, "pg_get_serial_sequence", "(")
                && tokens.get(at + 2).value() instanceof String table
                && tokens.get(at + 4).value() instanceof String column) {
            return numbering.counters.ofColumn(table, column);
        } else if (tokens.get(at).value() instanceof String name
                && !tokens.get(at + 1).is("|")) {
            // H2 takes the schema as an argument of its own.
            return numbering.counters.ofSequence(
                    tokens.get(at + 1).is(",") && tokens.get(at + 2).value() instanceof String own ? own : name);
        } else if (tokens.isMySql() && tokens.get(at).isName()) {
            return sequence(tokens.nameAt(at));
        }
        throw new RoutingException("This statement does not name the sequence of its " + function
                + ", so its numbers cannot be kept unique over all shards. Write the name as a literal.");
    }

    private void leftToServer() {
        if (numbering.keys == Plan.Keys.NONE) {
            numbering.keys = Plan.Keys.UNLEASED;
        }
    }

    private void latest(String function, int start, int end) {
        Span call = span(start, end);
        // A column that is just this call keeps its label.
        boolean isItem = tokens.get(0).is("select")
                && tokens.get(start).depth() == 0
                && (start == 1 || tokens.get(start - 1).is(","))
                && end <= new Select(tokens, 0).endOfList()
                && (end == tokens.size()
                        || tokens.get(end).is(",")
                        || tokens.get(end).is("from"));
        String label = tokens.isMySql() ? "`" + call.of(tokens.text()).replace("`", "``") + "`" : function;
        numbering.edits.replace(
                call,
                "coalesce(",
                new Slot.Latest(null),
                ", ",
                call,
                isItem && !label.isEmpty() ? ") as " + label : ")");
        noteIfBare(function, start, end);
    }

    private void call(String function, @Nullable Counter counter, int start, int end) {
        if (counter == null || (numbering.fillsCopy && !numbering.fillsOther)) {
            if (function.equals("nextval") && !tokens.isMySql()) {
                leftToServer();
            }
            return;
        } else if (function.equals("setval")) {
            throw new RoutingException("setval would not move " + counter + ", whose ids are leased. Leases pass over"
                    + " the ids of imported rows by themselves. To begin at a higher id, use setval in a migration.");
        }
        List<Integer> repeating = function.equals("nextval") ? repeatingBlocksAround(start) : List.of();
        List<Object> pieces;
        if (!repeating.isEmpty()) {
            Select select = new Select(tokens, repeating.get(0));
            if (repeating.size() > 1
                    || !tokens.get(select.start()).is("select")
                    || start > select.endOfList()
                    || select.multipliesRows()
                    || IntStream.range(select.start() + 1, start)
                            .anyMatch(i -> tokens.get(i).is("select"))
                    || (counter.step() > 1 && escapes(start))) {
                throw Numbering.refusal(
                        counter,
                        "it may call nextval any number of times",
                        "Select the values first, and send them as the parameters of a batch.");
            }
            pieces = numbering.run(counter, tokens, select.rows());
        } else {
            Slot slot = function.equals("nextval")
                    ? new Slot.Next(counter, null, 0, escapes(start))
                    : new Slot.Latest(counter);
            pieces = isWholeValue(start, end) ? List.of(slot) : Numbering.typed(tokens, slot);
            noteIfBare(function, start, end);
        }
        if (function.equals("nextval") && !tokens.isMySql()) {
            numbering.keys = Plan.Keys.SERVER;
        }
        numbering.edits.replace(span(start, end), pieces.toArray());
    }

    private boolean escapes(int call) {
        return IntStream.range(0, call)
                .noneMatch(i -> CHANGES.contains(tokens.get(i).word()));
    }

    /** A plain parameter there lets the statement be routed by it. */
    private boolean isWholeValue(int start, int end) {
        return tokens.get(0).is("insert")
                && tokens.get(start).depth() == 1
                && tokens.get(tokens.find(0, Set.of("values", "select"))).is("values")
                && (tokens.get(start - 1).is("(") || tokens.get(start - 1).is(","))
                && (tokens.get(end).is(")") || tokens.get(end).is(","));
    }

    /** The keywords of the statements and subqueries around a token that may evaluate it more than once, innermost first. */
    private List<Integer> repeatingBlocksAround(int index) {
        List<Integer> blocks = new ArrayList<>();
        int depth = tokens.get(index).depth();
        boolean found = false;
        for (int i = index - 1; i >= 0; i--) {
            Token token = tokens.get(i);
            found &= token.depth() >= depth;
            depth = Math.min(depth, token.depth());
            if (!found
                    && token.depth() == depth
                    && BLOCKS.contains(token.word())
                    && !tokens.get(i - 1).is("then")) {
                found = true;
                boolean once = switch (token.word()) {
                    case "select" -> new Select(tokens, i).hasOneRow();
                    case "merge" -> Inserts.mergesOneRow(tokens, i);
                    default -> token.is("update") && updatesOneRow(i);
                };
                if (!once) {
                    blocks.add(i);
                }
            }
        }
        return blocks;
    }

    /** Whether the WHERE compares each column of a unique index with a value, and has nothing but AND between its terms. */
    private boolean updatesOneRow(int update) {
        int where = tokens.find(update, Set.of("where"));
        int set = tokens.find(update, Set.of("set"));
        List<String> table = tokens.nameAt(update + 1);
        if (where < 0
                || set == update + 1
                || set > update + 2 * table.size() + 2
                || tokens.find(update, Set.of("from", "or", "xor", "|", "between")) > 0) {
            return false;
        }
        Set<String> equal = new HashSet<>();
        for (int i = where; i > 0; i = tokens.find(i + 1, Set.of("and"))) {
            List<String> column = tokens.nameAt(i + 1);
            int sign = i + 2 * column.size();
            Token next = tokens.get(sign + 2);
            if (!column.isEmpty()
                    && tokens.get(sign).is("=")
                    && tokens.get(sign + 1).value() != null
                    && (next.is("and")
                            || next.is("returning")
                            || next.depth() < tokens.get(update).depth())) {
                equal.add(tokens.syntax().columns().ofWritten(column.get(column.size() - 1)));
            }
        }
        return numbering.catalog.find(table).uniqueIndexes().stream().anyMatch(equal::containsAll);
    }

    /** A statement that only selects the call needs no shard. */
    private void noteIfBare(String function, int start, int end) {
        boolean wrapped = start == 2 && tokens.get(1).is("(") && tokens.get(end).is(")");
        int alias = wrapped ? end + 1 : end;
        alias = tokens.get(alias).is("as") ? alias + 1 : alias;
        int last = tokens.are(tokens.size() - 2, "from", "dual") ? tokens.size() - 2 : tokens.size();
        if ((start == 1 || wrapped)
                && Set.of("select", "call", "values").contains(tokens.get(0).word())
                && (alias == last || (alias == last - 1 && tokens.get(alias).isName()))) {
            numbering.label = alias < last
                    ? Table.unquoted(span(alias, last).of(tokens.text()))
                    : tokens.syntax().engine() == Engine.POSTGRESQL
                            ? function
                            : span(start, end).of(tokens.text());
        }
    }

    private Span span(int start, int end) {
        return tokens.get(start).span().to(tokens.get(end - 1).span());
    }
}
