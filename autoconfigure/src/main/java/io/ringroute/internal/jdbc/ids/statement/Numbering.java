package io.ringroute.internal.jdbc.ids.statement;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.ids.Counter;
import io.ringroute.internal.jdbc.ids.Counters;
import io.ringroute.internal.jdbc.text.parse.Edits;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.SqlText;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.parse.UnreadableException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Makes the {@link Plan} of one text. It goes by tokens and not by a syntax tree, because it also sees each of Hibernate's
 * inserts, and must number those that the parser cannot read.
 */
final class Numbering {

    /** Statements that only name a sequence or describe an insert. */
    private static final Set<String> DDL = Set.of("create", "alter", "drop", "grant", "revoke", "comment", "show");

    private static final Set<String> CHANGES = Set.of("insert", "update", "delete", "merge");

    final Counters counters;
    final SqlCatalog catalog;
    final Edits edits;
    final List<Slot.Given> given = new ArrayList<>();
    Plan.Keys keys = Plan.Keys.NONE;

    /** Whether the statement inserts into a table that each shard has a copy of. */
    boolean fillsCopy;

    /** Whether it inserts into any other. */
    boolean fillsOther;

    @Nullable
    String label;

    private final SqlText sql;

    private Numbering(SqlText sql, Counters counters, SqlCatalog catalog) {
        this.sql = sql;
        this.counters = counters;
        this.catalog = catalog;
        edits = new Edits(sql);
    }

    /** Null if the text has nothing to do with ids. */
    static @Nullable Plan planOf(String text, Counters counters, SqlCatalog catalog) {
        List<Tokens> statements;
        try {
            statements = Tokens.statementsOf(text, catalog.syntax());
        } catch (UnreadableException unreadable) {
            refuseIfDrawn(text, counters, "it cannot be read: " + unreadable.getMessage());
            return null;
        }
        Numbering numbering = new Numbering(new SqlText(whole(text, statements, catalog)), counters, catalog);
        for (Tokens tokens : statements) {
            if (tokens.get(0).is("do") || tokens.get(0).is("prepare") || tokens.are(0, "execute", "immediate")) {
                refuseIfDrawn(tokens.span().of(text), counters, "the server runs it as a program");
            } else if (!DDL.contains(tokens.get(0).word())) {
                numbering.fillsCopy = false;
                numbering.fillsOther = false;
                new Inserts(numbering, tokens).number();
                new SequenceCalls(numbering, tokens).replace();
            }
        }
        return numbering.plan(statements.size() == 1);
    }

    private static Tokens whole(String text, List<Tokens> statements, SqlCatalog catalog) {
        return new Tokens(
                text,
                catalog.syntax(),
                statements.stream().flatMap(tokens -> tokens.all().stream()).toList());
    }

    private static void refuseIfDrawn(String text, Counters counters, String reason) {
        Counter counter = counters.drawnBy(text);
        if (counter != null) {
            throw refusal(counter, reason, "Send its inserts as plain statements, or give the ids yourself.");
        }
    }

    static RoutingException refusal(Counter counter, String reason, String remedy) {
        return new RoutingException("This statement draws from " + counter
                + ", and cannot be given ids that are unique over all shards, because " + reason + ". " + remedy);
    }

    private @Nullable Plan plan(boolean single) {
        Edits.Edited edited = edits.build();
        List<Plan.Hole> holes = new ArrayList<>();
        List<Integer> positions = new ArrayList<>();
        for (Object parameter : edited.parameters()) {
            int position = holes.size() + positions.size() + 1;
            if (parameter instanceof Slot slot) {
                holes.add(new Plan.Hole(slot, position));
            } else {
                positions.add(position);
            }
        }
        if (holes.isEmpty() && given.isEmpty() && keys != Plan.Keys.UNLEASED) {
            return null;
        }
        String text = edited.text();
        List<Token> markers = whole(text, Tokens.statementsOf(text, catalog.syntax()), catalog).all().stream()
                .filter(token -> token.type() == Token.Type.PARAMETER)
                .toList();
        List<String> pieces = new ArrayList<>();
        int done = 0;
        for (Plan.Hole hole : holes) {
            Token marker = markers.get(hole.position() - 1);
            pieces.add(text.substring(done, marker.start()));
            done = marker.end();
        }
        pieces.add(text.substring(done));
        return new Plan(text, pieces, holes, List.copyOf(given), positions, keys, single ? label : null);
    }

    /**
     * The pieces of an expression that gives each row of a select an id. The rows are counted first, and the statement
     * fails with an overflow if it then has more rows than ids.
     *
     * @param counted the pieces of the count's FROM and WHERE
     */
    List<Object> run(Counter counter, Tokens tokens, Object... counted) {
        Edits count = new Edits(sql);
        Span all = new Span(0, sql.text().length());
        if (tokens.get(0).is("with")) {
            int main = tokens.find(0, Set.of("select", "insert", "update", "delete", "merge"));
            if (tokens.all().subList(0, Math.max(main, 0)).stream().anyMatch(token -> CHANGES.contains(token.word()))) {
                throw refusal(
                        counter,
                        "its rows cannot be counted without running its WITH, which writes",
                        "Split it into separate statements.");
            }
            count.insert(0, new Span(tokens.get(0).start(), tokens.get(main).start()));
        }
        Edits.Edited query =
                count.insert(0, "select count(*) ").replace(all, counted).build();
        Plan.Count rows = new Plan.Count(
                query.text(),
                query.parameters().stream().map(Integer.class::cast).toList());
        String open = tokens.isMySql() ? "" : "cast(";
        String close = tokens.isMySql() ? "" : " as bigint)";
        return List.of(
                "(" + open,
                new Slot.Run(counter, rows),
                close + " + case when row_number() over () <= " + open,
                new Slot.RunLength(),
                close + " then row_number() over () else " + Long.MAX_VALUE + " * (2 + row_number() over ()) end)");
    }

    /** A parameter that stands anywhere but as the whole value of a column, and so needs a type. */
    static List<Object> typed(Tokens tokens, Slot slot) {
        return tokens.isMySql() ? List.of(slot) : List.of("cast(", slot, " as bigint)");
    }
}
