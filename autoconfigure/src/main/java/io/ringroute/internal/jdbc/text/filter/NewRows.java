package io.ringroute.internal.jdbc.text.filter;

import static io.ringroute.internal.jdbc.text.filter.Rewrite.join;

import io.ringroute.internal.jdbc.text.parse.ParsedSql;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import net.sf.jsqlparser.statement.select.AllColumns;
import net.sf.jsqlparser.statement.select.ParenthesedSelect;
import net.sf.jsqlparser.statement.select.PlainSelect;
import net.sf.jsqlparser.statement.select.Select;
import net.sf.jsqlparser.statement.select.SetOperationList;
import net.sf.jsqlparser.statement.select.UnionOp;
import org.jspecify.annotations.Nullable;

/** Finds the value of each column in the rows that an insert takes from VALUES or from a select. */
record NewRows(ParsedSql sql, Rewrite rewrite) {

    /** The items between this parenthesis and the one that closes it. */
    List<Span> itemsIn(int open) {
        Tokens tokens = sql.tokens();
        List<Span> items = new ArrayList<>();
        int close = tokens.closing(open);
        int first = open + 1;
        for (int i = first; i <= close && first < close; i++) {
            if (i == close
                    || (tokens.get(i).is(",")
                            && tokens.get(i).depth() == tokens.get(open).depth() + 1)) {
                items.add(tokens.get(first).span().to(tokens.get(i - 1).span()));
                first = i + 1;
            }
        }
        return items;
    }

    /**
     * The items of each branch of a union, or null unless each is a column of just the rows that are inserted. Changing an
     * item in its place keeps what a subquery would lose: untyped literals, and the names that an upsert can use.
     */
    @Nullable
    List<List<Span>> itemsOf(Select select) {
        List<List<Span>> rows = new ArrayList<>();
        return collect(select, rows) ? rows : null;
    }

    private boolean collect(Select select, List<List<Span>> rows) {
        if (select instanceof ParenthesedSelect inner) {
            return select.getOrderByElements() == null && collect(inner.getSelect(), rows);
        } else if (select instanceof SetOperationList union) {
            return select.getOrderByElements() == null
                    && union.getOperations().stream().allMatch(UnionOp.class::isInstance)
                    && union.getSelects().stream().allMatch(branch -> collect(branch, rows));
        } else if (select instanceof PlainSelect plain
                && (plain.getDistinct() == null || plain.getOrderByElements() == null)
                && plain.getSelectItems().stream().noneMatch(item -> item.getExpression() instanceof AllColumns)
                && sql.tokens().in(sql.span(plain)).stream().noneMatch(token -> token.is("over"))) {
            return rows.add(plain.getSelectItems().stream()
                    .map(item -> sql.span(item.getExpression()))
                    .toList());
        }
        return false;
    }

    static List<String> columnNames(int width) {
        return IntStream.range(0, width).mapToObj(i -> "ringroute_value" + i).toList();
    }

    /** Selects other values from the select's rows, whose columns then have the {@link #columnNames}. */
    void wrap(Select select, List<Object> values) {
        Span span = sql.span(select);
        Object name = Rewrite.sql("ringroute_rows (", join(", ", columnNames(values.size())), ")");
        Object list = Rewrite.sql(" select ", join(", ", values), " from ");
        if (sql.tokens().isMySql()) {
            rewrite.replace(span, " with ", name, " as (", span, ")", list, "ringroute_rows where 1 = 1 ");
        } else {
            rewrite.replace(span, list, "(", span, ") ", name, " ");
        }
    }
}
