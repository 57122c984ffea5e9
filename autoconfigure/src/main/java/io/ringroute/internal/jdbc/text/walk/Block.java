package io.ringroute.internal.jdbc.text.walk;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.parse.ParsedSql;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import net.sf.jsqlparser.statement.Statement;
import org.jspecify.annotations.Nullable;

/** One SELECT, INSERT, UPDATE, DELETE or MERGE, without those nested in it. */
public final class Block {

    /**
     * One column that a SET assigns.
     *
     * @param column of a table, also where the statement names a view
     * @param value null unless it is simple. In an upsert, the proposed row is a source of the kind NEW_ROW.
     * @param conflict null outside an upsert; else the sets of columns on which rows can conflict
     */
    public record Assignment(
            Term.ColumnOf column,
            @Nullable Term value,
            @Nullable List<Set<String>> conflict) {}

    /**
     * A row of VALUES, or all the rows that a select or a merge inserts.
     *
     * @param span the row's parentheses, if it is a row of an insert's VALUES
     */
    public record NewRow(Source source, @Nullable Span span) {}

    private static final Set<String> AFTER_WHERE = Set.of(
            "group", "having", "window", "qualify", "order", "limit", "offset", "fetch", "for", "lock", "returning");

    final ParsedSql sql;
    final Statement node;
    final Span span;
    final @Nullable Relation view;
    final List<Source> sources = new ArrayList<>();
    final List<Assignment> assignments = new ArrayList<>();
    final List<NewRow> newRows = new ArrayList<>();
    final List<@Nullable Term> outputs = new ArrayList<>();

    final List<List<Term>> windows = new ArrayList<>();

    @Nullable
    Query query;

    @Nullable
    List<Term> groups;

    @Nullable
    Span where;

    Fact condition = Fact.NOTHING;
    boolean distinct;
    boolean comparesRows;
    boolean replaces;

    Block(ParsedSql sql, Statement node, Span span, @Nullable Relation view) {
        this.sql = sql;
        this.node = node;
        this.span = span;
        this.view = view;
    }

    /** The statement that it is in, or the view's definition. */
    public ParsedSql sql() {
        return sql;
    }

    /** A PlainSelect, Values, Insert, Update, Delete or Merge. {@code TABLE t} is given as a PlainSelect. */
    public Statement node() {
        return node;
    }

    public Span span() {
        return span;
    }

    /** The view that the statement names and whose definition this block is from, at any depth; or null. */
    public @Nullable Relation view() {
        return view;
    }

    /** Its target, and then the items of its FROM. */
    public List<Source> sources() {
        return sources;
    }

    public List<Assignment> assignments() {
        return assignments;
    }

    public List<NewRow> newRows() {
        return newRows;
    }

    /** What a column of its result is, if that is simple. */
    public @Nullable Term output(int position) {
        return position < outputs.size() ? outputs.get(position) : null;
    }

    public int width() {
        return outputs.size();
    }

    /** Null for the statement's own INSERT, UPDATE, DELETE or MERGE. */
    public @Nullable Query query() {
        return query;
    }

    /** The columns that it groups by; empty if it may aggregate without them; null if it does not aggregate. */
    public @Nullable List<Term> groups() {
        return groups;
    }

    /** False for DISTINCT ON, which is among the {@link #windows}. */
    public boolean isDistinct() {
        return distinct;
    }

    /** Whether a window function, DISTINCT ON or the like makes one row's result depend on other rows. */
    public boolean comparesRows() {
        return comparesRows;
    }

    /** For each of its own windows, DISTINCT ON and the like, columns that are equal in all rows that it compares. */
    public List<List<Term>> windows() {
        return windows;
    }

    /** Whether this Insert stands for a REPLACE, or for H2's MERGE with no USING. */
    public boolean replaces() {
        return replaces;
    }

    /** The condition after WHERE, of a select, an update or a delete. */
    public @Nullable Span where() {
        return where;
    }

    /** The offset at which a WHERE would go, if there is none. */
    public int whereOffset() {
        Tokens tokens = sql.tokens();
        List<Token> own = tokens.in(span);
        int from = sources.stream()
                .filter(source -> source.item != null)
                .mapToInt(
                        source -> sql.span(Objects.requireNonNull(source.item)).end())
                .max()
                .orElse(span.start());
        for (int i = 1; i < own.size(); i++) {
            Token token = own.get(i);
            if (token.start() >= from
                    && token.depth() == own.get(0).depth()
                    && AFTER_WHERE.contains(token.word())
                    && beginsClause(tokens, tokens.indexAt(token.start()))) {
                return own.get(i - 1).end();
            }
        }
        return span.end();
    }

    /** Some of the keywords are not reserved everywhere, and FOR is also in NEXT VALUE FOR and in index hints. */
    private static boolean beginsClause(Tokens tokens, int index) {
        Token before = tokens.get(index - 1);
        return (before.type() != Token.Type.SYMBOL || Set.of(")", "]", "}", "*").contains(before.word()))
                && !Set.of("set", "on", "and", "or", "as").contains(before.word())
                && !tokens.get(index + 1).is("=")
                && !tokens.are(index - 2, "next", "value");
    }
}
