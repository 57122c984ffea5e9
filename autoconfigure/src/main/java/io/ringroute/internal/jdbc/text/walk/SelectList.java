package io.ringroute.internal.jdbc.text.walk;

import io.ringroute.internal.jdbc.catalog.Syntax.Folding;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.walk.Term.ColumnOf;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import net.sf.jsqlparser.expression.Expression;
import net.sf.jsqlparser.schema.Column;
import net.sf.jsqlparser.statement.select.AllColumns;
import net.sf.jsqlparser.statement.select.AllTableColumns;
import net.sf.jsqlparser.statement.select.GroupByElement;
import net.sf.jsqlparser.statement.select.PlainSelect;
import net.sf.jsqlparser.statement.select.SelectItem;
import org.jspecify.annotations.Nullable;

/** Works out a select's columns, and whether each of its rows comes from one row of its FROM. */
record SelectList(Walker walker, Block block, Scope scope) {

    /** MySQL lets a bare column stand beside these. Elsewhere a bare column proves that nothing is aggregated. */
    private static final Set<String> MYSQL_AGGREGATES = Set.of("""
            avg bit_and bit_or bit_xor count group_concat json_arrayagg json_objectagg max min st_collect std stddev \
            stddev_pop stddev_samp sum var_pop var_samp variance""".split(" "));

    private static final Set<String> NO_CALLS = Set.of(
            "select",
            "distinct",
            "cast",
            "coalesce",
            "in",
            "exists",
            "and",
            "or",
            "not",
            "when",
            "then",
            "else",
            "by",
            "over");

    private static final Pattern FETCHES_GROUP = Pattern.compile("(?i)fetch\\s+group\\s+next\\s+row");

    /** Fills in the block, and gives the names of its columns, or null if they are not known. */
    @Nullable
    List<String> read(PlainSelect select) {
        List<String> names = outputs(select);
        if (names == null) {
            block.outputs.clear();
        }
        block.distinct = select.getDistinct() != null && select.getDistinct().getOnSelectItems() == null;
        block.comparesRows = select.getQualify() != null
                || (select.getDistinct() != null && !block.distinct)
                || walker.tokens.in(block.span).stream().anyMatch(token -> token.is("over") || token.is("rownum"));
        addWindows(select);
        if (select.getGroupBy() != null) {
            block.groups = groups(select.getGroupBy());
        } else if (select.getHaving() != null || mayAggregate(select)) {
            block.groups = List.of();
        }
        return names;
    }

    private @Nullable List<String> outputs(PlainSelect select) {
        List<String> names = new ArrayList<>();
        for (SelectItem<?> item : select.getSelectItems()) {
            Expression expression = item.getExpression();
            if (expression instanceof AllColumns all) {
                if (!expand(all, names)) {
                    return null;
                }
                continue;
            }
            block.outputs.add(walker.conditions.termOf(expression, scope));
            if (item.getAlias() != null) {
                names.add(walker.conditions.columnName(item.getAlias().getName()));
            } else {
                names.add(
                        expression instanceof Column column
                                ? walker.conditions.columnName(column.getColumnName())
                                : "");
            }
        }
        return names;
    }

    private boolean expand(AllColumns all, List<String> names) {
        String only = all instanceof AllTableColumns of
                ? walker.conditions.tableName(of.getTable().getName())
                : null;
        List<Source> sources = block.sources.stream()
                .filter(source -> only == null || only.equals(source.alias))
                .toList();
        for (Source source : sources) {
            List<String> columns = source.columns;
            // USING changes the order of the columns.
            if (columns == null || (only == null && !source.merged.isEmpty())) {
                return false;
            }
            for (int position = 0; position < columns.size(); position++) {
                names.add(columns.get(position));
                block.outputs.add(new ColumnOf(source, position));
            }
        }
        return (only == null ? !sources.isEmpty() : sources.size() == 1)
                && (all.getExceptColumns() == null || all.getExceptColumns().isEmpty())
                && (all instanceof AllTableColumns || all.getClass() == AllColumns.class);
    }

    private List<Term> groups(GroupByElement groupBy) {
        boolean totals = walker.tokens.in(block.span).stream()
                .anyMatch(token -> token.is("rollup") || token.is("cube") || token.is("grouping"));
        return totals || groupBy.getGroupByExpressionList() == null
                ? List.of()
                : columns(groupBy.getGroupByExpressionList());
    }

    /** The columns among the terms of a GROUP BY or a DISTINCT ON. */
    private List<Term> columns(List<?> terms) {
        List<Term> columns = new ArrayList<>();
        for (Object item : terms) {
            Term term = walker.conditions.termOf((Expression) item, scope);
            if (term instanceof Term.Literal literal && literal.value() instanceof Long place && place > 0) {
                term = block.output((int) Math.min(place - 1, Integer.MAX_VALUE));
            } else if (item instanceof Column column
                    && column.getTable() == null
                    && scope.aliases().contains(walker.conditions.columnName(column.getColumnName()))
                    && !isNamed(term, walker.conditions.columnName(column.getColumnName()))) {
                continue; // Servers differ on whether the alias or the column is meant.
            }
            if (term instanceof ColumnOf) {
                columns.add(term);
            }
        }
        return columns;
    }

    /** Whether each item with this alias is the term. */
    private boolean isNamed(@Nullable Term term, String alias) {
        return term != null
                && ((PlainSelect) block.node)
                        .getSelectItems().stream()
                                .filter(item -> item.getAlias() != null
                                        && walker.conditions
                                                .columnName(item.getAlias().getName())
                                                .equals(alias))
                                .allMatch(item -> term.equals(walker.conditions.termOf(item.getExpression(), scope)));
    }

    private void addWindows(PlainSelect select) {
        Tokens tokens = walker.tokens;
        if (select.getDistinct() != null && select.getDistinct().getOnSelectItems() != null) {
            block.windows.add(columns(select.getDistinct().getOnSelectItems().stream()
                    .map(SelectItem::getExpression)
                    .toList()));
        }
        for (int i = tokens.indexAt(block.span.start()), end = tokens.indexAt(block.span.end()); i < end; i++) {
            if (opensSelect(i)) {
                i = tokens.closing(i);
            } else if (tokens.are(i - 1, ")", "over", "(", "partition", "by")) {
                block.windows.add(partition(i + 4));
            } else if ((tokens.get(i).is("over")
                            && Set.of(")", "nulls", "first", "last")
                                    .contains(tokens.get(i - 1).word()))
                    || tokens.get(i).is("rownum")
                    || tokens.are(i, ":", "=")) {
                block.windows.add(List.of());
            }
        }
    }

    private boolean opensSelect(int token) {
        return walker.tokens.are(token, "(", "select") || walker.tokens.are(token, "(", "with");
    }

    /** The columns in the list after a PARTITION BY. */
    private List<Term> partition(int first) {
        Tokens tokens = walker.tokens;
        List<Term> columns = new ArrayList<>();
        int order = tokens.find(first, Set.of("order"));
        for (int i = first; i > 0 && (order < 0 || i < order); i = tokens.find(i, Set.of(",")) + 1) {
            String next = tokens.get(i + 2 * tokens.nameAt(i).size() - 1).word();
            ColumnOf column = Set.of(",", ")", "order", "rows", "range").contains(next) ? columnAt(i) : null;
            if (column != null) {
                columns.add(column);
            }
        }
        return columns;
    }

    private @Nullable ColumnOf columnAt(int token) {
        List<String> name = walker.tokens.nameAt(token);
        return name.isEmpty() || walker.tokens.get(token - 1).is(".")
                ? null
                : walker.conditions.columnOf(new Column(name), scope);
    }

    /** An application can define aggregates of its own, so any function may be one. */
    private boolean mayAggregate(PlainSelect select) {
        Tokens tokens = walker.tokens;
        if (!tokens.isMySql()
                && block.outputs.stream()
                        .filter(Objects::nonNull)
                        .anyMatch(term -> term instanceof ColumnOf column && block.sources.contains(column.source()))) {
            return false;
        }
        List<Expression> places = new ArrayList<>();
        select.getSelectItems().forEach(item -> places.add(item.getExpression()));
        if (select.getOrderByElements() != null) {
            select.getOrderByElements().forEach(order -> places.add(order.getExpression()));
        }
        return places.stream()
                .filter(place -> !(place instanceof AllColumns))
                .anyMatch(place -> mayAggregate(Objects.requireNonNullElse(walker.sql.findSpan(place), block.span)));
    }

    private boolean mayAggregate(Span place) {
        Tokens tokens = walker.tokens;
        int endOfSubquery = -1;
        for (int i = tokens.indexAt(place.start()), end = tokens.indexAt(place.end()); i < end; i++) {
            if (opensSelect(i)) {
                endOfSubquery = Math.max(endOfSubquery, tokens.closing(i));
            } else if (tokens.get(i).isName() && tokens.get(i + 1).is("(") && mayBeAggregate(tokens.get(i))) {
                int close = tokens.closing(i + 1);
                // In a subquery, an aggregate is this select's only if it has a column of this select.
                boolean own = i > endOfSubquery
                        || block.sources.stream().anyMatch(Source::hasUnknownNames)
                        || IntStream.range(i + 2, close).anyMatch(each -> columnAt(each) != null);
                if (own && !tokens.get(close + 1).is("over")) {
                    return true;
                }
            }
        }
        return false;
    }

    private boolean mayBeAggregate(Token name) {
        if (!walker.tokens.isMySql()) {
            return !NO_CALLS.contains(name.word());
        }
        // MariaDB's stored aggregates must have this statement.
        return MYSQL_AGGREGATES.contains(name.word())
                || walker
                        .tree
                        .catalog
                        .bodiesOf(Folding.IGNORED.ofWritten(name.span().of(walker.tokens.text())))
                        .stream()
                        .anyMatch(body -> FETCHES_GROUP.matcher(body).find());
    }
}
