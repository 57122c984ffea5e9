package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.relational.merge.Unmergeable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Plans a select whose groups span shards. Each shard aggregates its own rows in the <em>part</em>, and the finishing
 * select groups those partial rows again.
 *
 * <pre>
 * select lower(name), avg(price) * 2, count(distinct sku) from sale group by 1 having count(*) > 9
 *
 * part:   select lower(name) as c1, sum(price) as c2, count(price) as c3, sku as c4, count(*) as c5
 *         from sale group by c1, c4
 * finish: select c1, sum(c2) / sum(c3) * 2, count(distinct c4) from (all shards' rows)
 *         group by c1 having sum(c5) > 9
 * </pre>
 *
 * Whatever names a column and has no aggregate in it is computed by the shards, and the rest by the finishing select.
 */
final class GroupPlanner {

    private static final Set<String> BEFORE_OPERAND =
            Set.of("(", ",", "=", "<", ">", "and", "or", "when", "then", "else");
    private static final Set<String> AFTER_OPERAND = Set.of(
            ")", ",", "=", "<", ">", "!", "and", "or", "then", "when", "else", "end", "is", "in", "between", "like");

    private final Clauses select;
    private final SelectText text;
    private final PartialRows part = new PartialRows();
    private final Map<List<String>, Fragment> aggregates = new HashMap<>();
    private final List<PartialRows.Column> keys = new ArrayList<>();
    private final List<Range> computed = new ArrayList<>();
    private final boolean sortedOutside;

    /** @param sortedOutside see {@link BoundRows#output} */
    GroupPlanner(Clauses select, boolean sortedOutside) {
        this.select = select;
        this.sortedOutside = sortedOutside;
        text = select.text;
        refuseOuterAggregates();
        select.groups.forEach(group -> keys.add(part.addKey(text.cut(group), Origin.of(select.columnOf(group)))));
    }

    Fragment plan() {
        List<Fragment> items = new ArrayList<>();
        List<Fragment> stars = new ArrayList<>();
        for (int i = 0; i < select.items.size(); i++) {
            Clauses.Item item = select.items.get(i);
            if (!item.isStar()) {
                items.add(output(item, i));
            } else if (stars.isEmpty() || select.items.get(i - 1).isStar()) {
                items.addAll(stars.isEmpty() ? List.of(part.starColumns()) : List.of());
                stars.add(text.cut(item.value()));
            } else {
                throw Unmergeable.because("groups its rows, and selects something between two stars");
            }
        }
        Fragment having = select.having.isEmpty() ? Fragment.EMPTY : Fragment.of(" having ", finished(select.having));
        List<Fragment> order = select.order().stream().map(this::sortTerm).toList();
        Fragment check = select.requireScalar(
                computed, Fragment.join(", ", computed.stream().map(text::cut).toList()), Fragment.EMPTY);
        Fragment table = part.table(text.tokens.isMySql(), keys);
        part.complete(Fragment.of(check, select.with), stars, text.cut(select.filtered));
        return Fragment.of(
                select.distinct ? "select distinct " : "select ",
                Fragment.join(", ", items),
                " from ",
                table,
                Fragment.clause("group by", keys),
                having,
                Fragment.clause("order by", order),
                select.tail.range().clause());
    }

    private Fragment output(Clauses.Item item, int index) {
        Fragment value = finished(item.value());
        return Fragment.of(
                sortedOutside && value instanceof PartialRows.Column column ? column.unlessEnum() : value,
                " as ",
                item.name() < 0 ? "rr_item" + index : text.written(item.name()));
    }

    private Fragment sortTerm(Tail.Term term) {
        long position = select.positionOf(term.value());
        int item = position > 0 ? (int) Math.min(position, Integer.MAX_VALUE) - 1 : select.itemSortedBy(term.value());
        boolean numbered = item >= 0 && item < select.items.size() && !select.starBefore(item + 1);
        if (position > 0 && !numbered) {
            throw Unmergeable.because("sorts groups by a position that is none of its named columns");
        }
        Fragment value = finished(item >= 0 ? select.items.get(item).value() : term.value());
        if (value instanceof PartialRows.Column column) {
            value = column.sorted();
        } else if (numbered) {
            value = Fragment.of(item + 1);
        }
        return Fragment.of(value, SortKey.direction(term.ascending(), term.nullsFirst()));
    }

    /** The expression as the finishing select computes it. */
    private Fragment finished(Range value) {
        Fragment whole = fromShards(value);
        return whole != null ? whole : text.cut(value, token -> operandAt(token, value));
    }

    /** Null unless the shards compute the whole expression. */
    private @Nullable Fragment fromShards(Range value) {
        for (int i = 0; i < keys.size(); i++) {
            if (select.isSame(select.groups.get(i), value)) {
                return keys.get(i);
            }
        }
        if (!namesColumn(value)
                || text.own(value).anyMatch(i -> Aggregate.isAt(text, i) || select.aliasAt(i) != null)) {
            return null;
        }
        computed.add(value);
        return part.addDependent(text.cut(value), Origin.of(select.columnOf(value)));
    }

    private boolean namesColumn(Range value) {
        List<Range> gathered =
                value.indexes().filter(text::isGathered).mapToObj(text::group).toList();
        return text.namesIn(value).stream()
                .anyMatch(name -> !text.isDeclaredIn(name, value)
                        && gathered.stream()
                                .noneMatch(query -> query.contains(name.range().from())));
    }

    /** What stands in the finishing select for an operand that begins at this token; null to keep the token. */
    private SelectText.@Nullable Replacement operandAt(int token, Range within) {
        if (Aggregate.isAt(text, token)) {
            Aggregate call = Aggregate.at(text, token);
            List<String> signature = text.signature(call.whole());
            return new SelectText.Replacement(
                    aggregates.computeIfAbsent(signature, unused -> combined(call)),
                    call.whole().to());
        }
        Clauses.Item alias = select.aliasAt(token);
        if (alias != null) {
            return new SelectText.Replacement(Fragment.of("(", finished(alias.value()), ")"), token + 1);
        }
        Range operand = operand(token, within);
        Fragment value = operand == null ? null : fromShards(operand);
        if (operand != null && value == null && text.opensQuery(token)) {
            value = text.cut(operand);
        }
        return operand == null || value == null ? null : new SelectText.Replacement(value, operand.to());
    }

    /** A group's expression, a call, a column, or anything in parentheses or a CASE, if one begins here. */
    private @Nullable Range operand(int token, Range within) {
        for (Range group : select.groups) {
            Range same = new Range(token, token + group.size());
            if (same.to() <= within.to()
                    && (token == within.from() || BEFORE_OPERAND.contains(text.word(token - 1)))
                    && (same.to() == within.to() || AFTER_OPERAND.contains(text.word(same.to())))
                    && select.isSame(group, same)) {
                return same;
            }
        }
        SelectText.Name name = text.nameAt(token);
        if (name != null) {
            return name.range();
        } else if (text.is(token, "case") || (text.opensQuery(token) && !isListAt(token))) {
            return text.group(token);
        } else if (text.is(token, "(")
                && !isListAt(token)
                && text.list(text.group(token).inside()).size() == 1) {
            return text.group(token);
        }
        int open = token + 2 * text.tokens.nameAt(token).size() - 1;
        return open > token && text.is(open, "(") && isListAt(open) && !isOperator(open - 1)
                ? new Range(token, text.group(open).to())
                : null;
    }

    /** Whether the parenthesis holds a function's arguments, or what IN or ANY compares with, and so is no value. */
    private boolean isListAt(int open) {
        return text.tokens.get(open - 1).isName()
                && !Set.of(
                                "and", "or", "not", "when", "then", "else", "case", "between", "like", "select",
                                "having", "by")
                        .contains(text.word(open - 1));
    }

    private boolean isOperator(int token) {
        return Set.of("in", "any", "some", "all").contains(text.word(token));
    }

    private Fragment combined(Aggregate call) {
        String function = call.function();
        boolean selfCombining = Aggregate.SELF_COMBINING.contains(function);
        if (!selfCombining && !Set.of("count", "sum", "avg").contains(function)) {
            throw Unmergeable.because("uses the aggregate " + function);
        } else if (call.distinct() && !countsOnlyKeys()) {
            return overDistinctValues(call);
        }
        Fragment filter =
                call.filter().isEmpty() ? Fragment.EMPTY : Fragment.of(" filter (where ", text.cut(call.filter()), ")");
        if (text.tokens.isMySql() && mayDivide(call)) {
            Fragment value = text.cut(call.arguments());
            return function.equals("avg")
                    ? Fragment.of(
                            "(",
                            part.withHiddenDigits("sum", Fragment.of("sum(", value, ")")),
                            " / nullif(",
                            part.count(Fragment.of("count(", value, ")")),
                            ", 0))")
                    : part.withHiddenDigits(function, text.cut(call.whole()));
        }
        return switch (function) {
            case "count" -> part.count(text.cut(call.whole()));
            case "sum" -> part.sum(text.cut(call.whole()));
            case "avg" -> part.average(text.engine, text.cut(call.arguments()), filter);
            default -> Fragment.of(function, "(", part.add(text.cut(call.whole())), ")");
        };
    }

    /** Whether its value may be a quotient. What is summed may also be one that a view or a derived table has computed. */
    private boolean mayDivide(Aggregate call) {
        boolean sums = Set.of("sum", "avg").contains(call.function());
        return (sums || Set.of("min", "max").contains(call.function()))
                && (call.arguments().indexes().anyMatch(i -> text.is(i, "/") || text.is(i, "avg"))
                        || (sums
                                && text.namesIn(call.arguments()).stream()
                                        .anyMatch(name -> Origin.of(name.column()) == null)));
    }

    /** Each key is on one shard, so counts of keys add up, unless another distinct value splits the shards' groups. */
    private boolean countsOnlyKeys() {
        return text.own(select.whole)
                .filter(i -> Aggregate.isAt(text, i))
                .mapToObj(i -> Aggregate.at(text, i))
                .filter(Aggregate::distinct)
                .allMatch(call -> call.function().equals("count") && select.isWholeKey(values(call)));
    }

    private List<Range> values(Aggregate call) {
        Range all = text.bare(call.arguments());
        return text.list(text.isParenthesized(all) && !text.opensQuery(all.from()) ? all.inside() : all);
    }

    /** The shards group by the values too, so that the finishing select sees each of them. */
    private Fragment overDistinctValues(Aggregate call) {
        boolean row = text.list(call.arguments()).size() < values(call).size();
        if (row && !call.filter().isEmpty()) {
            throw Unmergeable.because("counts distinct rows of values under a filter");
        }
        List<PartialRows.Column> values = values(call).stream()
                .map(value -> part.addKey(
                        call.filter().isEmpty()
                                ? text.cut(value)
                                : Fragment.of("case when ", text.cut(call.filter()), " then ", text.cut(value), " end"),
                        null))
                .toList();
        return Fragment.of(
                call.function(), "(distinct ", row ? "(" : "", Fragment.join(", ", values), row ? "))" : ")");
    }

    /** In a subquery, an aggregate of this select's columns is this select's, which a shard would compute alone. */
    private void refuseOuterAggregates() {
        for (Range query : text.queriesIn(select.whole)) {
            query.indexes().filter(i -> Aggregate.isAt(text, i)).forEach(i -> {
                Collection<SelectText.Name> names = text.namesIn(text.group(i + 1));
                if (!names.isEmpty() && names.stream().allMatch(name -> select.isOwnColumn(name.range()))) {
                    throw Unmergeable.because("aggregates its rows inside a subquery");
                }
            });
        }
    }
}
