package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.text.Reading;
import io.ringroute.internal.jdbc.text.StatementKind;
import io.ringroute.internal.jdbc.text.TableUse;
import io.ringroute.internal.jdbc.text.parse.Edits;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.parse.UnreadableException;
import io.ringroute.internal.jdbc.text.walk.Block;
import io.ringroute.internal.jdbc.text.walk.Query;
import io.ringroute.internal.jdbc.text.walk.Source;
import io.ringroute.internal.relational.merge.Unmergeable;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Chooses how a select is merged.
 *
 * <p>A select whose rows each come from one shard is a {@link StreamedPlan}. Any other is rewritten so that one shard can
 * answer it, over rows that are gathered from all. A union's branches, and nested queries that depend on no outer row, are
 * rewritten in the same way, each by itself. What remains must be tied by the key, or else is gathered as {@link WholeTables}.
 */
final class Planner {

    /** Each costs a reading of the text and a statement on every shard. */
    private static final int MAX_NESTED = 64;

    private final Reading reading;
    private final SqlCatalog catalog;
    private final SelectText text;
    private final Range whole;
    private int readings;

    /** The tables of the select that was refused because nothing ties them. */
    private List<Source> untied = List.of();

    private Planner(Reading reading, SqlCatalog catalog, IntUnaryOperator parameters) {
        this.reading = reading;
        this.catalog = catalog;
        text = new SelectText(reading.tree(), parameters);
        whole = new Range(0, text.tokens.size());
    }

    static Plan plan(Reading reading, SqlCatalog catalog) {
        Engine engine = catalog.syntax().engine();
        if (engine == Engine.SQL_SERVER || engine == Engine.OTHER) {
            throw Unmergeable.because("is SQL for a server other than PostgreSQL, MariaDB, MySQL and H2");
        } else if (reading.kind() != StatementKind.SELECT || reading.writes()) {
            throw Unmergeable.because("is no plain select");
        } else if (reading.locks()) {
            throw Unmergeable.because("locks its rows");
        } else if (Tokens.statementsOf(reading.text(), catalog.syntax()).size() > 1) {
            throw Unmergeable.because(
                    "is wrapped in SET statements, which jOOQ leaves out with Settings.withRenderGroupConcatMaxLenSessionVariable(false)");
        } else if (reading.calls("nextval")) {
            throw Unmergeable.because("takes numbers from a sequence");
        }
        try {
            Planner planner = new Planner(reading, catalog, IntUnaryOperator.identity());
            return (reading.isTied()
                            ? planner
                            : planner.inlined(Inliner.commonTables(planner.text, planner::readsShards)))
                    .planWithViews();
        } catch (UnreadableException unreadable) {
            throw Unmergeable.because("cannot be read: " + unreadable.getMessage());
        } catch (Unmergeable refusal) {
            throw refusal.naming(reading.tables().stream()
                    .filter(TableUse::isSpread)
                    .map(use -> use.table().toString())
                    .distinct()
                    .toList());
        }
    }

    /** The rows of a view can be gathered only once its definition stands in the text. */
    private Plan planWithViews() {
        try {
            return plan();
        } catch (Unmergeable refusal) {
            Planner without = reading.isTied() ? this : inlined(Inliner.views(text));
            if (without.equals(this)) {
                return planWithWholeTables(refusal);
            }
            return without.inlined(Inliner.commonTables(without.text, without::readsShards))
                    .planWithViews();
        }
    }

    private Plan planWithWholeTables(Unmergeable refusal) {
        if (untied.isEmpty()) {
            throw refusal;
        }
        WholeTables tables = new WholeTables(text);
        Plan plan = inlined(tables.asDerived(untied)).planWithViews();
        plan = plan instanceof WholeTablesPlan marked ? marked.plan() : plan;
        if (plan instanceof FinishedPlan finished) {
            // The columns keep the labels of the text as it was written.
            plan = new FinishedPlan(new Planner(reading, catalog, text.parameters).shape(), finished.finish());
        }
        return new WholeTablesPlan(plan, tables.identified());
    }

    private Planner inlined(Edits.@Nullable Edited edited) {
        return edited == null
                ? this
                : new Planner(
                        read(edited.text()),
                        catalog,
                        index -> text.parameters.applyAsInt(
                                (Integer) edited.parameters().get(index - 1)));
    }

    private Plan plan() {
        if (whole.indexes().anyMatch(i -> text.tokens.are(i, ":", "="))) {
            throw Unmergeable.because("assigns a variable");
        }
        Range query = outermost();
        Tail tail = Tail.of(text, query);
        Fragment shape = shape();
        if (isPlainSelect(query) && gatherNested(query)) {
            Clauses select = new Clauses(text, query);
            return select.isRowByRow()
                    ? new RowPlanner(select).plan()
                    : new FinishedPlan(shape, new GroupPlanner(select, false).plan());
        }
        Plan union = isPlainSelect(query) ? null : streamedUnion(query, tail);
        return union != null ? union : new FinishedPlan(shape, finished(query));
    }

    private Range outermost() {
        Range query = whole;
        while (text.isParenthesized(query)) {
            query = query.inside();
        }
        return query;
    }

    /** The select cut to no rows. To be called before anything is gathered. */
    private Fragment shape() {
        Range query = outermost();
        return Fragment.of(text.cut(new Range(query.from(), Tail.of(text, query).rangeStart())), " limit 0");
    }

    private boolean isPlainSelect(Range query) {
        return !text.is(query.from(), "(") && text.find(query, SelectText.SET_OPERATORS) == query.to();
    }

    /** The query as one shard can answer it. */
    private Fragment finished(Range query) {
        if (!isPlainSelect(query)) {
            Tail tail = Tail.of(text, query);
            if (text.queriesIn(new Range(tail.start(), query.to())).stream().anyMatch(this::readsShards)) {
                throw Unmergeable.because("sorts a union by a subquery");
            }
            Map<Integer, SelectText.Replacement> branches = new HashMap<>();
            for (Range branch : branchesOf(query, tail)) {
                Fragment own = Fragment.of("(", finished(text.isParenthesized(branch) ? branch.inside() : branch), ")");
                branches.put(branch.from(), new SelectText.Replacement(own, branch.to()));
            }
            return text.cut(query, branches::get);
        } else if (!gatherNested(query)) {
            return text.cut(query);
        }
        Clauses select = new Clauses(text, query);
        if (!select.isRowByRow()) {
            return new GroupPlanner(select, isSortedOutside(query)).plan();
        }
        RowPlanner rows = new RowPlanner(select);
        StreamedPlan plan = rows.plan();
        boolean oneRowWillDo = text.is(query.from() - 2, "exists")
                && text.group(query.from() - 1).inside().equals(query);
        return (oneRowWillDo ? plan.firstRow() : plan).gathered(rows.untyped(), isSortedOutside(query));
    }

    private List<Range> branchesOf(Range query, Tail tail) {
        return text.split(new Range(query.from(), tail.start()), SelectText.SET_OPERATORS).stream()
                .map(branch -> text.is(branch.from(), "all") || text.is(branch.from(), "distinct")
                        ? new Range(branch.from() + 1, branch.to())
                        : branch)
                .toList();
    }

    /** Whether the query is a derived table of a select that has an order by clause. */
    private boolean isSortedOutside(Range query) {
        Block block = text.blockAt(query.from());
        Query own = block == null ? null : block.query();
        return own != null
                && own.branches().size() == 1
                && own.uses().stream().anyMatch(use -> use.kind() == Source.Kind.DERIVED)
                && IntStream.range(query.to(), whole.to()).anyMatch(i -> text.is(i, "order"));
    }

    /**
     * Gathers as few of a select's nested queries as will tie the rest.
     *
     * @return whether the select still reads the shards' own rows
     */
    private boolean gatherNested(Range select) {
        if (select.equals(whole) && reading.isTied()) {
            // The only partitioned table may have been in a common table expression that nothing used.
            return readsShards(reading);
        }
        List<Range> gathered = independentIn(select);
        Reading rest = read(select, gathered);
        if (!rest.isTied()) {
            // A table that is alone in its select is as simple as it can be made.
            untied = new WholeTables(text)
                    .in(select, gathered).stream().filter(use -> !isAlone(use)).toList();
            throw Unmergeable.because(
                    "has a join or a correlated subquery whose rows neither a foreign key nor the key ties to the others, or keeps rows that have no match in a partitioned table");
        }
        for (Deque<Range> untried = new ArrayDeque<>(gathered); !untried.isEmpty(); ) {
            Range query = untried.remove();
            List<Range> inner = independentIn(query.inside());
            List<Range> fewer = Stream.concat(gathered.stream().filter(each -> !each.equals(query)), inner.stream())
                    .toList();
            Reading trial = read(select, fewer);
            if (trial.isTied() && readsShards(trial)) {
                gathered = fewer;
                rest = trial;
                untried.addAll(inner);
            }
        }
        for (Range query : gathered) {
            if (!text.isGathered(query.from())) {
                text.gather(query, Fragment.of("(", finished(query.inside()), ")"));
            }
        }
        return readsShards(rest);
    }

    private boolean isAlone(Source use) {
        Range select = text.range(use.block().span());
        return use.block().sources().size() == 1 && text.queriesIn(select).isEmpty() && !text.isCorrelated(select);
    }

    /** The outermost nested queries that read the shards' rows and name no column of an outer one. */
    private List<Range> independentIn(Range range) {
        List<Range> found = new ArrayList<>();
        for (Range query : text.queriesIn(range)) {
            if (text.isCorrelated(query)) {
                found.addAll(independentIn(query.inside()));
            } else if (readsShards(query)) {
                found.add(query);
            }
        }
        return found;
    }

    /** Null unless the union only joins the rows of its branches, or also drops all repeats. */
    private @Nullable Plan streamedUnion(Range query, Tail tail) {
        Range rows = new Range(query.from(), tail.start());
        List<Range> branches = branchesOf(query, tail);
        Set<String> operators = branches.stream()
                .skip(1)
                .map(branch -> text.tokens.are(branch.from() - 2, "union", "all")
                        ? "union all"
                        : text.word(branch.from() - (text.is(branch.from() - 1, "distinct") ? 2 : 1)))
                .collect(Collectors.toSet());
        if (!operators.equals(Set.of("union")) && !operators.equals(Set.of("union all"))) {
            return null;
        }
        List<Clauses> selects = new ArrayList<>();
        for (Range written : branches) {
            Range branch = text.isParenthesized(written) ? written.inside() : written;
            Reading own = read(branch, List.of());
            Clauses select =
                    isPlainSelect(branch) && own.isTied() && readsShards(own) ? new Clauses(text, branch) : null;
            if (select == null
                    || select.distinct
                    || select.distinctOn
                    || select.tail.start() < branch.to()
                    || !select.isRowByRow()) {
                return null;
            }
            selects.add(select);
        }
        List<SortKey> order = new ArrayList<>();
        for (Tail.Term term : tail.order()) {
            Clauses first = selects.get(0);
            long position = Math.max(first.positionOf(term.value()), first.itemNamed(term.value()) + 1);
            if (position == 0 || position > first.items.size() || first.starBefore((int) position)) {
                return null;
            }
            order.add(new SortKey((int) position, term.ascending(), term.nullsFirst()));
        }
        List<Fragment> checks =
                selects.stream().map(select -> new RowPlanner(select).check()).toList();
        return new StreamedPlan(
                Fragment.of(Fragment.join("", checks), text.cut(rows)),
                0,
                order,
                operators.contains("union"),
                tail.range());
    }

    private boolean readsShards(Range query) {
        return readsShards(read(query, List.of()));
    }

    private static boolean readsShards(Reading query) {
        return query.tables().stream().anyMatch(TableUse::isSpread);
    }

    /** Reads a query by itself, without some of those nested in it. */
    private Reading read(Range query, List<Range> without) {
        return read(text.without(query, without));
    }

    private Reading read(String sql) {
        if (++readings > 4 * MAX_NESTED) {
            throw Unmergeable.because("has more than about " + MAX_NESTED + " subqueries and branches of unions");
        }
        Reading part = Reading.of(sql, catalog);
        if (part.kind() == StatementKind.UNREADABLE) {
            throw Unmergeable.because("has a part that cannot be read: " + part.problem());
        }
        return part;
    }
}
