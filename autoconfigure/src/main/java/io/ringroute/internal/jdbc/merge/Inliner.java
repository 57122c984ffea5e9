package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.parse.Edits;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.SqlText;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.walk.Query;
import io.ringroute.internal.jdbc.text.walk.Source;
import io.ringroute.internal.relational.merge.Unmergeable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import net.sf.jsqlparser.schema.Table;
import org.jspecify.annotations.Nullable;

/** Writes common table expressions and views as derived tables, which the {@link Planner} can gather one by one. */
final class Inliner {

    private static final int MAX_PIECES = 20_000;

    private static final Set<String> VOLATILE = Set.of(
            "random",
            "rand",
            "uuid",
            "uuid_short",
            "uuidv4",
            "uuidv7",
            "gen_random_uuid",
            "random_uuid",
            "clock_timestamp",
            "sysdate",
            "limit",
            "fetch",
            "tablesample");

    /** @param head its name and any list of columns */
    private record CommonTable(Range head, Range body) {}

    private final SelectText text;
    private final List<CommonTable> tables = new ArrayList<>();

    /** By their first tokens: the ends of the WITH clauses, and the names that stand for common tables. */
    private final Map<Integer, Integer> clauses = new HashMap<>();

    private final Map<Integer, Source> uses = new HashMap<>();
    private final List<Object> pieces = new ArrayList<>();
    private final Set<CommonTable> written = new HashSet<>();
    private final Predicate<Range> readsShards;

    private Inliner(SelectText text, Predicate<Range> readsShards) {
        this.text = text;
        this.readsShards = readsShards;
    }

    /** Null if the text has none. A WITH remains only around a single use, to name columns or to recur. */
    static Edits.@Nullable Edited commonTables(SelectText text, Predicate<Range> readsShards) {
        Inliner inliner = new Inliner(text, readsShards);
        for (int i = 0; i < text.tokens.size(); i++) {
            if (text.is(i, "with") && (i == 0 || text.is(i - 1, "("))) {
                inliner.readClause(i);
            }
        }
        if (inliner.tables.isEmpty()) {
            return null;
        }
        sources(text, Source.Kind.CTE)
                .forEach(use -> inliner.uses.put(text.range(nameOf(text, use)).from(), use));
        inliner.write(new Range(0, text.tokens.size()));
        return new Edits(new SqlText(text.tokens))
                .replace(text.tokens.span(), inliner.pieces.toArray())
                .build();
    }

    /** Null if the text names none. The views within those views stay. */
    static Edits.@Nullable Edited views(SelectText text) {
        Edits edits = new Edits(new SqlText(text.tokens));
        boolean any = false;
        for (Source use : sources(text, Source.Kind.VIEW)) {
            Relation view = Objects.requireNonNull(use.relation());
            if (view.kind() == Relation.Kind.VIEW) {
                any = true;
                Tokens definition = Tokens.of(Objects.requireNonNull(view.definition()), text.tokens.syntax());
                String select = "(" + definition.withMarksDoubled(definition.span()) + ")";
                // The others' definitions name each column.
                if (text.engine == Engine.H2 || text.engine == Engine.MYSQL) {
                    select = "(select * from " + select + " rr_view"
                            + view.columns().stream()
                                    .map(Relation.Column::sql)
                                    .collect(Collectors.joining(", ", "(", "))"));
                }
                edits.replace(nameOf(text, use), select, aliasOf(text, use));
            }
        }
        return any ? edits.build() : null;
    }

    private static List<Source> sources(SelectText text, Source.Kind kind) {
        return text.tree.blocks().stream()
                .filter(block -> block.view() == null)
                .flatMap(block -> block.sources().stream())
                .filter(source -> source.kind() == kind)
                .toList();
    }

    private static Span nameOf(SelectText text, Source use) {
        return text.tree.sql().nameSpan((Table) Objects.requireNonNull(use.item()));
    }

    /** What the derived table needs to be known by the same name. */
    private static String aliasOf(SelectText text, Source use) {
        return Objects.requireNonNull(use.item()).getAlias() != null
                ? " "
                : " " + text.written(text.range(nameOf(text, use)).to() - 1) + " ";
    }

    private void readClause(int with) {
        int at = text.is(with + 1, "recursive") ? with + 1 : with;
        do {
            int as = text.tokens.find(at + 1, Set.of("as"));
            Range body = text.group(text.tokens.find(as, Set.of("(")));
            tables.add(new CommonTable(new Range(at + 1, as), body));
            at = body.to();
        } while (text.is(at, ","));
        clauses.put(with, at);
    }

    private void write(Range range) {
        int copied = text.tokens.get(range.from()).start();
        for (int i = range.from(); i < range.to(); i++) {
            Source use = uses.get(i);
            Integer end = clauses.get(i);
            if (use != null || end != null) {
                pieces.add(new Span(copied, text.tokens.get(i).start()));
                if (end != null) {
                    i = end - 1;
                } else if (use != null) {
                    writeUse(use, i);
                }
                copied = text.tokens.get(i).end();
            }
        }
        pieces.add(new Span(copied, text.tokens.get(range.to() - 1).end()));
    }

    private void writeUse(Source use, int token) {
        Query query = Objects.requireNonNull(use.query());
        int first = text.range(query.branches().get(0).span()).from();
        CommonTable table = tables.stream()
                .filter(each -> each.body.contains(first))
                .reduce((outer, inner) -> inner)
                .orElseThrow(() -> Unmergeable.because("has a common table expression that is not read"));
        if (table.body.contains(token)) {
            pieces.add(text.written(token));
            return;
        }
        boolean recurs = uses.entrySet().stream()
                .anyMatch(other -> table.body.contains(other.getKey())
                        && query.equals(other.getValue().query()));
        check(table, query, recurs);
        if (table.head.size() == 1 && !recurs) {
            write(table.body);
        } else {
            pieces.add(recurs ? "(with recursive " : "(with ");
            write(table.head);
            pieces.add(" as ");
            write(table.body);
            pieces.add(" select * from " + text.written(token) + ")");
        }
        pieces.add(aliasOf(text, use));
    }

    private void check(CommonTable table, Query query, boolean recurs) {
        String obstacle = null;
        if (pieces.size() > MAX_PIECES) {
            obstacle = "is used too often";
        } else if (query.isOpaque() && (!recurs || readsShards.test(table.body) || usesOther(table, query))) {
            obstacle = "is recursive, and reads partitioned tables or other such expressions";
        } else if (text.isCorrelated(table.body)) {
            obstacle = "names a column of an outer query";
        } else if (!written.add(table) && table.body.indexes().anyMatch(i -> VOLATILE.contains(text.word(i)))) {
            obstacle = "is used twice, and has a limit or a random value that could differ between the uses";
        }
        if (obstacle != null) {
            throw Unmergeable.because("has a common table expression that " + obstacle);
        }
    }

    private boolean usesOther(CommonTable table, Query own) {
        return uses.entrySet().stream()
                .anyMatch(use -> table.body.contains(use.getKey())
                        && !own.equals(use.getValue().query()));
    }
}
