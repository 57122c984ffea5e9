package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.walk.Block;
import io.ringroute.internal.jdbc.text.walk.Term;
import io.ringroute.internal.relational.merge.Unmergeable;
import java.sql.ResultSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.sf.jsqlparser.statement.select.AllColumns;
import net.sf.jsqlparser.statement.select.PlainSelect;
import net.sf.jsqlparser.statement.select.SelectItem;
import org.jspecify.annotations.Nullable;

/** One SELECT, cut into its clauses. What no merge can reproduce is refused here. */
final class Clauses {

    /**
     * An item of the select list.
     *
     * @param name the token of its alias, or of the name that the database gives it; or -1
     */
    record Item(Range whole, Range value, int name, boolean isStar) {}

    final SelectText text;
    final Block block;

    /** Any WITH clause, with which each statement that is made of this select must begin. */
    final Fragment with;

    final Range whole;
    final boolean distinct;

    final boolean distinctOn;
    final List<Item> items = new ArrayList<>();

    /** The FROM clause; that and the WHERE clause; and those and all others before the tail. */
    final Range from;

    final Range filtered;
    final Range body;
    final List<Range> groups = new ArrayList<>();
    final Range having;
    final Tail tail;

    Clauses(SelectText text, Range query) {
        this.text = text;
        int select = text.find(query, Set.of("select"));
        Block found = text.blockAt(select);
        if (found == null) {
            throw Unmergeable.because("is no plain select");
        }
        block = found;
        whole = new Range(select, query.to());
        with = Fragment.of(text.cut(new Range(query.from(), select)), " ");
        distinct = block.isDistinct();
        distinctOn = text.tokens.are(select + 1, "distinct", "on");
        ((PlainSelect) block.node()).getSelectItems().forEach(item -> items.add(item(item)));
        int listEnd = items.get(items.size() - 1).whole().to();
        Span where = block.where();
        int filterEnd = Math.min(query.to(), text.tokens.indexAt(where == null ? block.whereOffset() : where.end()));
        filterEnd = text.find(new Range(listEnd, Math.max(listEnd, filterEnd)), SelectText.SET_OPERATORS);
        from = new Range(listEnd, where == null ? filterEnd : text.range(where).from() - 1);
        filtered = new Range(listEnd, filterEnd);
        tail = Tail.of(text, new Range(filterEnd, query.to()));
        body = new Range(listEnd, tail.start());
        int havingStart = text.find(new Range(filterEnd, tail.start()), Set.of("having"));
        having = new Range(havingStart + 1, tail.start());
        if (filterEnd < havingStart && !text.tokens.are(filterEnd, "group", "by")) {
            throw Unmergeable.because("has a " + text.word(filterEnd).toUpperCase(Locale.ROOT) + " clause");
        }
        refuseWhatComparesRows(
                new Range(select, distinctOn ? select : items.get(0).whole().from()));
        addGroups(new Range(filterEnd + 2, havingStart));
        if (!block.windows().stream().allMatch(columns -> text.ties.areOnOneShard(block, columns))
                || (!block.windows().isEmpty() && !isRowByRow())) {
            throw Unmergeable.because(
                    distinctOn
                            ? "has a DISTINCT ON or a window function over several keys' rows"
                            : "has a window function over several keys' rows");
        }
    }

    private Item item(SelectItem<?> item) {
        Range written = text.range(text.tree.sql().span(item));
        int last = written.to() - 1;
        if (item.getAlias() != null) {
            return new Item(
                    written,
                    text.bare(new Range(written.from(), text.is(last - 1, "as") ? last - 1 : last)),
                    last,
                    false);
        }
        Range value = text.bare(written);
        SelectText.Name column = text.nameAt(value.from());
        int name = column != null && column.range().equals(value) ? value.to() - 1 : -1;
        if (text.engine == Engine.POSTGRESQL && isCall(value) && !text.is(value.from(), "cast")) {
            name = value.from();
        }
        return new Item(written, value, name, item.getExpression() instanceof AllColumns);
    }

    private boolean isCall(Range value) {
        return text.tokens.get(value.from()).isName() && text.isParenthesized(new Range(value.from() + 1, value.to()));
    }

    private void refuseWhatComparesRows(Range modifiers) {
        Set<String> harmless = Set.of(
                "select",
                "all",
                "distinct",
                "distinctrow",
                "straight_join",
                "high_priority",
                "sql_cache",
                "sql_no_cache",
                "sql_small_result",
                "sql_big_result",
                "sql_buffer_result");
        modifiers.indexes().filter(i -> !harmless.contains(text.word(i))).forEach(i -> {
            throw Unmergeable.because("has " + text.word(i).toUpperCase(Locale.ROOT));
        });
        text.own(whole).forEach(i -> {
            if (text.is(i, "qualify")) {
                throw Unmergeable.because("has a QUALIFY clause");
            } else if (i >= filtered.to()
                    && (text.is(i, "rollup")
                            || text.tokens.are(i, "cube", "(")
                            || text.tokens.are(i, "grouping", "sets"))) {
                throw Unmergeable.because("has grouping sets");
            }
        });
    }

    private void addGroups(Range list) {
        for (Range term : text.list(list)) {
            Range value = text.bare(term);
            if (text.is(value.to() - 1, "desc") || text.is(value.to() - 1, "asc")) {
                throw Unmergeable.because("sorts in its group by clause, where it could have an order by clause");
            } else if (text.isParenthesized(value) && !text.opensQuery(value.from())) {
                addGroups(value.inside());
                continue;
            }
            // H2 prefers an alias to a column, and the others a column to an alias.
            int item = isOwnColumn(value) && text.engine != Engine.H2 ? -1 : itemNamed(value);
            long position = positionOf(value);
            if (position > 0 && (position > items.size() || starBefore((int) position))) {
                throw Unmergeable.because("groups by a position that is none of its named columns");
            }
            item = position > 0 ? (int) position - 1 : item;
            groups.add(item < 0 ? value : items.get(item).value());
        }
    }

    /** The position that a term of a group by or an order by clause names, from 1; or 0. */
    long positionOf(Range term) {
        Token token = text.tokens.get(term.from());
        return term.size() == 1 && token.type() == Token.Type.NUMBER && token.value() instanceof Long position
                ? position
                : 0;
    }

    /** Whether a star is among the first items. */
    boolean starBefore(int count) {
        return items.stream().limit(count).anyMatch(Item::isStar);
    }

    /** The index of the item that has the term for its name, or -1. */
    int itemNamed(Range term) {
        if (term.size() != 1 || !text.tokens.get(term.from()).isName()) {
            return -1;
        }
        return IntStream.range(0, items.size())
                .filter(i -> items.get(i).name() >= 0
                        && text.folded(items.get(i).name()).equals(text.folded(term.from())))
                .findFirst()
                .orElse(-1);
    }

    /** The index of the item that a term of the order by clause names or repeats, or -1. */
    int itemSortedBy(Range term) {
        int named = itemNamed(term);
        // H2 takes the first item that matches in either way.
        int before = named < 0 ? items.size() : text.engine == Engine.H2 ? named : 0;
        return IntStream.range(0, before)
                .filter(i -> isSame(items.get(i).value(), term))
                .findFirst()
                .orElse(named);
    }

    boolean isSame(Range one, Range other) {
        Term.ColumnOf column = columnOf(one);
        return (column != null && column.equals(columnOf(other)))
                || (one.size() == other.size() && text.signature(one).equals(text.signature(other)));
    }

    Term.@Nullable ColumnOf columnOf(Range value) {
        SelectText.Name name = text.nameAt(value.from());
        return name != null && name.range().equals(value) ? name.column() : null;
    }

    boolean isOwnColumn(Range value) {
        Term.ColumnOf column = columnOf(value);
        return column != null && block.sources().contains(column.source());
    }

    /** The item whose alias this token is, within an expression of the having or the order by clause; or null. */
    @Nullable
    Item aliasAt(int token) {
        SelectText.Name name = text.nameAt(token);
        int index = name == null || text.engine == Engine.POSTGRESQL || token < filtered.to()
                ? -1
                : itemNamed(name.range());
        if (name == null || index < 0 || isSame(items.get(index).value(), name.range())) {
            return null;
        }
        boolean meansColumn = name.column() != null
                && (!isOwnColumn(name.range())
                        || !having.contains(token)
                        || groups.stream().anyMatch(group -> isSame(group, name.range())));
        return meansColumn ? null : items.get(index);
    }

    /** The order of the rows. With no order by clause, MariaDB sorts by the groups. */
    List<Tail.Term> order() {
        return tail.order().isEmpty() && !distinct && text.engine == Engine.MARIADB
                ? groups.stream().map(group -> new Tail.Term(group, true, null)).toList()
                : tail.order();
    }

    /** Whether each of its rows is made of one shard's. With no aggregate, MySQL's HAVING filters single rows. */
    boolean isRowByRow() {
        return groups.isEmpty()
                ? (having.isEmpty() || text.tokens.isMySql()) && text.own(whole).noneMatch(i -> Aggregate.isAt(text, i))
                : text.ties.areOnOneShard(block, columnsOf(groups));
    }

    private List<Term.ColumnOf> columnsOf(List<Range> values) {
        return values.stream()
                .flatMap(value -> Stream.ofNullable(columnOf(value)))
                .toList();
    }

    boolean isWholeKey(List<Range> values) {
        List<Term.ColumnOf> columns = columnsOf(values);
        return block.sources().stream().anyMatch(source -> {
            Relation table = source.relation();
            return table != null
                    && !table.key().isEmpty()
                    && table.key().stream()
                            .allMatch(slot -> columns.contains(
                                    new Term.ColumnOf(source, table.columns().indexOf(slot.column()))));
        });
    }

    /**
     * A check that none of the values calls an aggregate function that this class does not know, such as the
     * application's own. Over no rows, only an aggregate gives a row. The database is asked once.
     */
    Fragment requireScalar(List<Range> values, Fragment list, Fragment rest) {
        boolean calls = values.stream()
                .flatMapToInt(Range::indexes)
                .anyMatch(i -> text.tokens.get(i).isName() && text.is(i + 1, "("));
        AtomicBoolean passed = new AtomicBoolean(!calls);
        Fragment probe = Fragment.of(with, "select ", list, " ", text.cut(from), " where 1 = 0", rest);
        return sql -> {
            if (!passed.get()) {
                if (sql.run.ask(sql.run.sql(probe), ResultSet::next)) {
                    throw Unmergeable.because("uses an aggregate other than count, sum, min, max and avg");
                }
                passed.set(true);
            }
        };
    }
}
