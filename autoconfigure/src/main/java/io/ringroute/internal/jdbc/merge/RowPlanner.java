package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.walk.Term;
import io.ringroute.internal.relational.merge.Unmergeable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Plans a select whose every row comes from one shard, by adding the values that it sorts by to its columns. */
final class RowPlanner {

    private final Clauses select;
    private final SelectText text;
    private final List<Fragment> added = new ArrayList<>();
    private final Map<Integer, @Nullable Origin> origins = new HashMap<>();
    private final List<SortKey> order = new ArrayList<>();

    RowPlanner(Clauses select) {
        this.select = select;
        text = select.text;
        for (int i = 0; i < select.block.width(); i++) {
            origins.put(i + 1, Origin.of(select.block.output(i)));
        }
        select.order()
                .forEach(term -> order.add(new SortKey(positionOf(term.value()), term.ascending(), term.nullsFirst())));
    }

    StreamedPlan plan() {
        Range modifiers =
                new Range(select.whole.from(), select.items.get(0).whole().from());
        Fragment rows = Fragment.of(text.cut(modifiers), " ", columns(), " ", text.cut(select.body));
        if (select.distinctOn) {
            // Its own order picks the rows, and must begin with the terms of the DISTINCT ON as they are written.
            Range picking = new Range(select.tail.start(), select.tail.rangeStart());
            rows = Fragment.of("select * from (", rows, " ", text.cut(picking), ") rr_picked");
        }
        Fragment statement = Fragment.of(check(), Origin.noting(origins), select.with, rows);
        return new StreamedPlan(statement, added.size(), List.copyOf(order), select.distinct, select.tail.range());
    }

    /** Refuses the select if it turns out to aggregate all its rows. It adds no text. */
    Fragment check() {
        List<Range> values = Stream.concat(
                        select.items.stream().map(Clauses.Item::value),
                        Stream.concat(select.order().stream().map(Tail.Term::value), Stream.of(select.having)))
                .toList();
        Fragment having = select.having.isEmpty()
                ? Fragment.EMPTY
                : Fragment.of(" having (", text.cut(select.having), ") is null or 1 = 1");
        return select.groups.isEmpty() ? select.requireScalar(values, columns(), having) : Fragment.EMPTY;
    }

    private Fragment columns() {
        List<Object> list = new ArrayList<>();
        list.add(text.cut(new Range(select.items.get(0).whole().from(), select.from.from())));
        for (int i = 0; i < added.size(); i++) {
            list.add(Fragment.of(added.get(i), " as ", SortKey.ADDED, i + 1));
        }
        return Fragment.join(", ", list);
    }

    /** The items that have no type until a union gives them one, by their positions. */
    Map<Integer, Fragment> untyped() {
        Map<Integer, Fragment> untyped = new HashMap<>();
        for (int i = 0; i < select.items.size() && !select.starBefore(i + 1); i++) {
            Range value = select.items.get(i).value();
            Token token = text.tokens.get(value.from());
            if (value.size() == 1 && (token.is("null") || token.type() == Token.Type.STRING)) {
                untyped.put(i + 1, text.cut(value));
            }
        }
        return untyped;
    }

    private int positionOf(Range term) {
        if (select.positionOf(term) > 0) {
            return (int) Math.min(Integer.MAX_VALUE, select.positionOf(term));
        }
        int item = select.itemSortedBy(term);
        if (item >= 0 && !select.starBefore(item + 1)) {
            return item + 1;
        }
        Fragment starred = item >= 0 ? text.cut(select.items.get(item).value()) : columnOfStar(term);
        if (starred == null && select.distinct && !isMadeOfItems(term)) {
            throw Unmergeable.because("sorts distinct values by something that it does not select");
        }
        added.add(starred != null ? starred : text.cut(term, this::spelledOut));
        origins.put(
                -added.size(),
                Origin.of(select.columnOf(item >= 0 ? select.items.get(item).value() : term)));
        return -added.size();
    }

    private SelectText.@Nullable Replacement spelledOut(int token) {
        Clauses.Item item = select.aliasAt(token);
        return item == null
                ? null
                : new SelectText.Replacement(Fragment.of("(", text.cut(item.value()), ")"), token + 1);
    }

    /** In {@code select a.* from a, b order by id}, the name is that of the selected column, though both tables have one. */
    private @Nullable Fragment columnOfStar(Range term) {
        if (term.size() != 1 || select.isOwnColumn(term) || text.nameAt(term.from()) == null) {
            return null;
        }
        List<Clauses.Item> stars =
                select.items.stream().filter(Clauses.Item::isStar).toList();
        Range star = stars.size() == 1 ? stars.get(0).value() : null;
        boolean isSelected = selectedColumns().anyMatch(column -> {
            Relation table = column.source().relation();
            return table != null
                    && column.position() < table.columns().size()
                    && table.columns().get(column.position()).name().equals(text.folded(term.from()));
        });
        return star != null && isSelected
                ? Fragment.of(text.cut(new Range(star.from(), star.to() - 1)), text.cut(term))
                : null;
    }

    private boolean isMadeOfItems(Range term) {
        return text.own(term).noneMatch(i -> Aggregate.isAt(text, i))
                && !text.namesIn(term).isEmpty()
                && text.namesIn(term).stream()
                        .allMatch(name -> select.aliasAt(name.range().from()) != null
                                || selectedColumns().anyMatch(column -> column.equals(name.column())));
    }

    private Stream<Term.ColumnOf> selectedColumns() {
        return IntStream.range(0, select.block.width())
                .mapToObj(select.block::output)
                .filter(Term.ColumnOf.class::isInstance)
                .map(Term.ColumnOf.class::cast);
    }
}
