package io.ringroute.internal.jdbc.text.walk;

import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.walk.Term.ColumnOf;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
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
            "select", "distinct", "cast", "coalesce", "in", "exists", "and", "or", "not", "when", "then", "else", "by");

    /** Fills in the block, and gives the names of its columns, or null if they are not known. */
    @Nullable
    List<String> read(PlainSelect select) {
        List<String> names = outputs(select);
        if (names == null) {
            block.outputs.clear();
        }
        block.distinct = select.getDistinct() != null;
        block.comparesRows = select.getQualify() != null
                || (block.distinct && select.getDistinct().getOnSelectItems() != null)
                || walker.tokens.in(block.span).stream().anyMatch(token -> token.is("over") || token.is("rownum"));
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
        List<Term> groups = new ArrayList<>();
        if (!totals && groupBy.getGroupByExpressionList() != null) {
            for (Object item : groupBy.getGroupByExpressionList()) {
                Term term = walker.conditions.termOf((Expression) item, scope);
                if (term instanceof Term.Literal literal && literal.value() instanceof Long place && place > 0) {
                    term = block.output((int) Math.min(place - 1, Integer.MAX_VALUE));
                } else if (item instanceof Column column
                        && column.getTable() == null
                        && scope.aliases().contains(walker.conditions.columnName(column.getColumnName()))
                        && !block.outputs.contains(term)) {
                    continue; // Servers differ on whether the alias or the column is meant.
                }
                if (term instanceof ColumnOf) {
                    groups.add(term);
                }
            }
        }
        return groups;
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
        for (Expression place : places) {
            List<Token> own = place instanceof AllColumns
                    ? List.of()
                    : tokens.in(Objects.requireNonNullElse(walker.sql.findSpan(place), block.span));
            for (int i = 1; i < own.size(); i++) {
                Token name = own.get(i - 1);
                if (own.get(i).is("(")
                        && name.isName()
                        && (tokens.isMySql()
                                ? MYSQL_AGGREGATES.contains(name.word())
                                : !NO_CALLS.contains(name.word()))) {
                    return true;
                }
            }
        }
        return false;
    }
}
