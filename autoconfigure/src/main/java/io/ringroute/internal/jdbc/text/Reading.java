package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.catalog.Syntax;
import io.ringroute.internal.jdbc.catalog.Syntax.Folding;
import io.ringroute.internal.jdbc.text.parse.SqlText;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.parse.UnreadableException;
import io.ringroute.internal.jdbc.text.walk.Block;
import io.ringroute.internal.jdbc.text.walk.Source;
import io.ringroute.internal.jdbc.text.walk.SyntaxTree;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import net.sf.jsqlparser.statement.insert.Insert;
import org.jspecify.annotations.Nullable;

/**
 * What routing needs to know of one text, under one version of the catalog. It does not change once it is made, and any
 * thread may use it. It keeps no syntax tree alive.
 */
public final class Reading {

    static final KeyFinder.Found NO_KEYS = new KeyFinder.Found(null, KeyCondition.ANY);

    private final String text;
    private final SqlCatalog catalog;
    private final Map<Class<?>, Object> derived = new ConcurrentHashMap<>(2);
    private final Set<String> functions = new HashSet<>();
    private StatementKind kind = StatementKind.UNREADABLE;
    private @Nullable String problem;
    private @Nullable SqlText sql;
    private List<TableUse> tables = List.of();
    private List<NewRow> newRows = List.of();
    private List<KeyChange> keyChanges = List.of();
    private List<ServerNumbered> numbered = List.of();
    private boolean tied;
    private boolean selectTied;
    private boolean writes;
    private boolean writesInCte;
    private boolean locks;
    private boolean limitsRows;
    private boolean returnsRows;
    private boolean skipsRows;
    private boolean lasting = true;
    private volatile WeakReference<@Nullable SyntaxTree> tree = new WeakReference<>(null);

    private Reading(String text, SqlCatalog catalog) {
        this.text = text;
        this.catalog = catalog;
    }

    /** Reads the text now. {@link Readings} does so once for each text. */
    public static Reading of(String text, SqlCatalog catalog) {
        try {
            Reading reading = new Reading(text, catalog);
            reading.read(Tokens.of(text, catalog.syntax()));
            return reading;
        } catch (UnreadableException unreadable) {
            Reading reading = new Reading(text, catalog);
            reading.problem = unreadable.getMessage();
            reading.lasting = unreadable.isLasting();
            return reading;
        } catch (StackOverflowError tooDeep) {
            Reading reading = new Reading(text, catalog);
            reading.problem = "it is nested too deeply for the thread's stack";
            reading.lasting = false;
            return reading;
        }
    }

    private void read(Tokens tokens) {
        kind = StatementKind.of(tokens);
        sql = new SqlText(tokens);
        switch (kind) {
            case SELECT, INSERT, UPDATE, DELETE, MERGE, EXPLAIN -> read(parse(tokens));
            case TRUNCATE, LOCK -> tables = listed(tokens);
            case DDL, CALL, SESSION, UNREADABLE -> {}
        }
        writes = tables.stream().anyMatch(TableUse::isWritten);
        locks = kind == StatementKind.LOCK;
        boolean distinctOn = false;
        for (int i = 0; i < tokens.size(); i++) {
            Token token = tokens.get(i);
            locks |= tokens.are(i, "lock", "in")
                    || (token.is("for")
                            && Set.of("update", "share", "no", "key")
                                    .contains(tokens.get(i + 1).word()));
            // After these a name is an alias with its columns, a type or a keyword; but a call may follow DISTINCT ON
            // (...).
            distinctOn |= tokens.are(i, "distinct", "on");
            boolean mayBeCall = (distinctOn || !tokens.get(i - 1).is(")"))
                    && !tokens.get(i - 1).is("as");
            if (token.isName() && tokens.get(i + 1).is("(") && mayBeCall) {
                functions.add(Folding.IGNORED.ofWritten(token.span().of(text)));
            } else if (tokens.are(i, "next", "value", "for")) {
                functions.add("nextval");
            } else if (token.is("@") && !tokens.get(i - 1).is("@")) {
                boolean system = tokens.get(i + 1).is("@");
                List<String> name = tokens.nameAt(system ? i + 2 : i + 1);
                if (!name.isEmpty()) {
                    functions.add((system ? "@@" : "@") + Folding.IGNORED.ofWritten(name.get(name.size() - 1)));
                }
            }
        }
    }

    private SyntaxTree parse(Tokens tokens) {
        SyntaxTree parsed = new SyntaxTree(
                kind == StatementKind.EXPLAIN ? tokens.from(StatementKind.explained(tokens)) : tokens, catalog);
        tree = new WeakReference<>(parsed);
        return parsed;
    }

    private void read(SyntaxTree parsed) {
        Tokens tokens = parsed.sql().tokens();
        Ties ties = new Ties(parsed);
        List<TableUse> uses = new ArrayList<>();
        List<NewRow> rows = new ArrayList<>();
        List<KeyChange> changes = new ArrayList<>();
        for (Block block : parsed.blocks()) {
            Writes own = new Writes(ties, block);
            List<NewRow> ownRows = own.newRows();
            rows.addAll(ownRows);
            changes.addAll(own.keyChanges());
            if (!ownRows.isEmpty()) {
                uses.add(inserted(ownRows, block.sources().get(0)));
            }
            for (Source source : block.sources()) {
                Relation table = source.relation();
                boolean spread = ties.spread().contains(source);
                if (table != null && source.kind() == Source.Kind.TABLE && (spread || !TableUse.isSpread(table))) {
                    uses.add(new TableUse(
                            table, block.view(), source.isWritten(), false, spread ? ties.keysOf(source) : NO_KEYS));
                }
            }
        }
        changes.sort(Comparator.comparing(KeyChange::kind));
        tables = List.copyOf(uses);
        newRows = List.copyOf(rows);
        keyChanges = List.copyOf(changes);
        numbered = parsed.blocks().stream()
                .flatMap(block -> ServerNumbered.in(block).stream())
                .toList();
        tied = ties.holdThroughout();
        selectTied = ties.holdInSelectOfInsert();
        writesInCte = parsed.blocks().stream()
                .anyMatch(block -> block.view() == null
                        && !parsed.top().branches().contains(block)
                        && block.sources().stream().anyMatch(Source::isWritten));
        skipsRows = parsed.blocks().stream()
                .anyMatch(block -> block.node() instanceof Insert insert
                        && (insert.isModifierIgnore()
                                || insert.getConflictAction() != null
                                || insert.getDuplicateAction() != null
                                || block.replaces()));
        returnsRows = tokens.find(0, Set.of("returning")) >= 0;
        limitsRows = parsed.top().isLimited()
                || ((kind == StatementKind.UPDATE || kind == StatementKind.DELETE)
                        && tokens.find(0, Set.of("order", "limit", "fetch", "top")) >= 0);
    }

    private static TableUse inserted(List<NewRow> rows, Source target) {
        NewRow first = rows.get(0);
        boolean alike = rows.stream().allMatch(row -> Objects.equals(row.keyed(), first.keyed()));
        KeyCondition any =
                KeyCondition.any(rows.stream().map(row -> row.keys.condition()).toList());
        return new TableUse(
                first.table(),
                target.kind() == Source.Kind.VIEW ? target.relation() : null,
                true,
                true,
                new KeyFinder.Found(first.keyed(), alike ? any : KeyCondition.ANY));
    }

    /** The tables of a TRUNCATE or a LOCK: the name after the keywords, and each one after a comma. */
    private List<TableUse> listed(Tokens tokens) {
        List<TableUse> uses = new ArrayList<>();
        for (int i = 0; i >= 0; i = tokens.find(i, Set.of(","))) {
            do {
                i++;
            } while (Set.of("table", "tables", "only").contains(tokens.get(i).word()));
            List<String> name = tokens.nameAt(i);
            Relation table = name.isEmpty() ? null : catalog.find(name);
            if (table == null || table.kind() == Relation.Kind.VIEW) {
                throw new UnreadableException("it does not list tables by their names");
            }
            uses.add(new TableUse(table, null, kind == StatementKind.TRUNCATE, false, NO_KEYS));
        }
        return List.copyOf(uses);
    }

    public String text() {
        return text;
    }

    public Syntax syntax() {
        return catalog.syntax();
    }

    public StatementKind kind() {
        return kind;
    }

    /** Why it is UNREADABLE, as a clause that can follow "because". It holds no literal of the text. */
    public String problem() {
        return Objects.requireNonNull(problem, "The statement is readable");
    }

    /** For {@code Edits}. Not of an UNREADABLE text. */
    public SqlText sql() {
        return Objects.requireNonNull(sql, problem);
    }

    /** Each use of a table, with views replaced by their tables. Empty for DDL, CALL, SESSION and UNREADABLE. */
    public List<TableUse> tables() {
        return tables;
    }

    /**
     * Whether each row that the statement's own block selects, changes or inserts is made of spread rows of one shard.
     * Running it on each shard then gives each such row once. The block's own grouping, DISTINCT, windows, order and limit
     * are left to the caller. True with no spread table; false for a union, and for an insert of VALUES.
     */
    public boolean isTied() {
        return tied;
    }

    /** As {@link #isTied}, for the select of an insert taken by itself. */
    public boolean isSelectTied() {
        return selectTied;
    }

    /** The table to whose new row the server gives an id in this execution, or null. */
    public @Nullable Relation numberedByServer(Parameters parameters) {
        for (ServerNumbered each : numbered) {
            if (each.happens(parameters)) {
                return each.table();
            }
        }
        return null;
    }

    /** The rows that it inserts into spread tables, in the order of the text. */
    public List<NewRow> newRows() {
        return newRows;
    }

    /** The assignments that can change a stored row's key in this execution, the gravest first. */
    public List<KeyChange> keyChanges(Parameters parameters) {
        return keyChanges.isEmpty()
                ? keyChanges
                : keyChanges.stream().filter(each -> each.happens(parameters)).toList();
    }

    /** Whether any of its {@link #tables} is written. */
    public boolean writes() {
        return writes;
    }

    /** Whether a common table expression writes, which it does wherever any text with that WITH clause is sent. */
    public boolean writesInCte() {
        return writesInCte;
    }

    /** Whether it has FOR UPDATE, FOR SHARE or the like anywhere. */
    public boolean locks() {
        return locks;
    }

    /** Whether the statement's own select has a limit or an offset, or its update or delete has an ORDER BY or a limit. */
    public boolean limitsRows() {
        return limitsRows;
    }

    /** Whether it is DML with RETURNING. */
    public boolean returnsRows() {
        return returnsRows;
    }

    /** Whether an insert may skip, update or replace a row instead, so that its count says little about which rows are new. */
    public boolean skipsRows() {
        return skipsRows;
    }

    /** In lower case: each word before a parenthesis, keywords too, and each {@code @variable} and {@code @@setting}. */
    public Set<String> functions() {
        return Collections.unmodifiableSet(functions);
    }

    /**
     * A guess for a text whose {@link #tables} are not read: the tables and views whose names stand where a table's could.
     * It is good for refusing, and never for choosing a shard.
     */
    public List<Relation> mentions() {
        return derived(Mentions.class, reading -> Mentions.in(text, catalog)).relations();
    }

    /** As {@link #mentions}, but only the names that the words before them leave in no doubt. */
    public List<TableUse> evidentTables() {
        return derived(Mentions.class, reading -> Mentions.in(text, catalog)).evident();
    }

    /** As {@link #evidentTables}, for the bodies of the stored functions that it or its views call, and of its triggers, by their labels. */
    public Map<String, List<TableUse>> tablesOfFunctions() {
        return derived(FunctionTables.class, reading -> FunctionTables.of(reading, catalog))
                .byFunction();
    }

    /** Whether the text has this name, in lower case, before a parenthesis. NEXT VALUE FOR counts as {@code nextval}. */
    public boolean calls(String function) {
        return functions.contains(function);
    }

    /**
     * The tree of a select or of DML, which is parsed again if it has been collected. Keep what you make of it with
     * {@link #derived}, and do not keep the tree.
     */
    public SyntaxTree tree() {
        SyntaxTree kept = tree.get();
        return kept != null ? kept : parse(Tokens.of(text, catalog.syntax()));
    }

    /** Makes something of this reading once, such as a filtered text or a plan, and keeps it for as long as the reading. */
    public <T> T derived(Class<T> type, Function<Reading, T> maker) {
        Object kept = derived.get(type);
        if (kept == null) {
            T made = maker.apply(this);
            kept = Objects.requireNonNullElse(derived.putIfAbsent(type, made), made);
        }
        return type.cast(kept);
    }

    /** False if another thread might read the text better. */
    boolean isLasting() {
        return lasting;
    }

    /** Roughly its bytes, with room for what is derived from it. */
    long weight() {
        long values = tables.stream()
                        .mapToLong(use -> use.keys.condition().size())
                        .sum()
                + keyChanges.stream().mapToLong(change -> change.before.size()).sum();
        return 1500 + 6L * text.length() + 60 * values + 200L * (tables.size() + newRows.size() + functions.size());
    }
}
