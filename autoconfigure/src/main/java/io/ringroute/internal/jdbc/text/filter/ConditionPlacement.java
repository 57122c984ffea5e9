package io.ringroute.internal.jdbc.text.filter;

import static io.ringroute.internal.jdbc.text.filter.Rewrite.join;
import static io.ringroute.internal.jdbc.text.filter.Rewrite.sql;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.Syntax.Folding;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.walk.Block;
import io.ringroute.internal.jdbc.text.walk.Source;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import net.sf.jsqlparser.expression.Expression;
import net.sf.jsqlparser.schema.Table;
import net.sf.jsqlparser.statement.delete.Delete;
import net.sf.jsqlparser.statement.merge.Merge;
import net.sf.jsqlparser.statement.select.AllColumns;
import net.sf.jsqlparser.statement.select.FromItem;
import net.sf.jsqlparser.statement.select.Join;
import net.sf.jsqlparser.statement.select.ParenthesedFromItem;
import net.sf.jsqlparser.statement.select.PlainSelect;
import net.sf.jsqlparser.statement.update.Update;
import org.jspecify.annotations.Nullable;

/**
 * Puts each table's condition where it acts as if the table had no other rows. A table stays a table wherever it can, and so
 * keeps its hints, system columns, locks and primary key.
 *
 * <pre>
 * the table is                                   its condition goes
 * never replaced by nulls                        in WHERE
 * the right side of LEFT JOIN ... ON             in that ON
 * the target of MERGE                            in ON, and in each NOT MATCHED BY SOURCE
 * anywhere else                                  (t join (select) one_row on condition)
 * the source of MERGE, or "*" would show one_row (select * from t where condition) t
 * </pre>
 */
final class ConditionPlacement {

    private final Block block;
    private final Tokens tokens;
    private final Rewrite rewrite;
    private final Supplier<String> newAlias;
    private final IdentityHashMap<FromItem, Expression> leftJoined = new IdentityHashMap<>();

    /** The tables in parentheses that have an alias, whose own names cannot be seen from outside. */
    private final Set<FromItem> hidden = Collections.newSetFromMap(new IdentityHashMap<>());

    private final List<Object> where = new ArrayList<>();
    private @Nullable Expression given;

    ConditionPlacement(Block block, Rewrite rewrite, Supplier<String> newAlias) {
        this.block = block;
        this.rewrite = rewrite;
        this.newAlias = newAlias;
        tokens = block.sql().tokens();
        if (block.node() instanceof PlainSelect select) {
            given = select.getWhere();
            note(select.getFromItem(), select.getJoins(), false);
        } else if (block.node() instanceof Update update) {
            given = update.getWhere();
            note(null, update.getStartJoins(), false);
            note(update.getFromItem(), update.getJoins(), false);
        } else if (block.node() instanceof Delete delete) {
            given = delete.getWhere();
            note(null, delete.getJoins(), false);
            Objects.requireNonNullElse(delete.getUsingFromItemList(), List.<FromItem>of())
                    .forEach(item -> note(item, null, false));
        }
    }

    private void note(@Nullable FromItem item, @Nullable List<Join> joins, boolean isHidden) {
        if (item instanceof ParenthesedFromItem nested) {
            note(nested.getFromItem(), nested.getJoins(), isHidden || nested.getAlias() != null);
        } else if (isHidden && item != null) {
            hidden.add(item);
        }
        for (Join join : Objects.requireNonNullElse(joins, List.<Join>of())) {
            note(join.getFromItem(), null, isHidden);
            if (join.isLeft() && !join.isNatural() && !join.getOnExpressions().isEmpty()) {
                leftJoined.put(
                        join.getFromItem(), join.getOnExpressions().iterator().next());
            }
        }
    }

    void add(Shown table, Object condition) {
        Source source = table.source();
        Span span = block.sql().span(table.item());
        Expression on = leftJoined.get(table.item());
        boolean postgres = tokens.syntax().engine() == Engine.POSTGRESQL;
        if (block.node() instanceof Merge merge && source.isWritten()) {
            restrict(rewrite.whole(merge.getOnCondition()), condition);
            restrictUnmatchedTargets(condition);
        } else if (block.node() instanceof Merge) {
            replace(source, sql("select * from ", span, " where ", condition), "");
        } else if (!source.isOptional() && !hidden.contains(table.item())) {
            where.add(condition);
        } else if (on != null) {
            restrict(rewrite.whole(on), condition);
        } else if (!postgres && selectsAllColumns()) {
            replace(source, sql("select * from ", span, " where ", condition, lock()), "");
        } else {
            String name = newAlias.get();
            String row = postgres ? "select" : "select 1 as " + name;
            rewrite.replace(span, "(", span, " join (" + row + ") " + name + " on ", condition, ")");
        }
    }

    /** Puts a subquery in the place of a table or a view. */
    void replace(Source source, Object select, Object columns) {
        Table item = (Table) Objects.requireNonNull(source.item());
        String name = Shown.nameOf(source);
        rewrite.replace(block.sql().span(item), "(", select, ") " + name, columns);
        // A subquery has no schema, so "schema.name.column" must lose it.
        int end = item.getAlias() == null ? tokens.indexAt(block.span().end()) : 0;
        Folding folding = tokens.syntax().tables();
        for (int i = tokens.indexAt(block.span().start()); i < end; i++) {
            if (tokens.are(i + 1, ".")
                    && tokens.are(i + 3, ".")
                    && folding.ofWritten(tokens.get(i + 2).span().of(tokens.text()))
                            .equals(folding.ofWritten(name))) {
                rewrite.replace(
                        new Span(tokens.get(i).start(), tokens.get(i + 2).start()));
            }
        }
    }

    void finish() {
        if (where.isEmpty()) {
            return;
        } else if (given != null) {
            restrict(rewrite.whole(given), join(" and ", where));
            return;
        }
        Token first = tokens.get(tokens.indexAt(block.span().start()));
        if (first.is("table")) {
            rewrite.replace(first.span(), "select * from");
        }
        Span before = new Span(first.start(), block.whereOffset());
        rewrite.replace(before, before, " where ", join(" and ", where), " ");
    }

    /** The filter comes first, so that the server is least likely to try the rest on a neighbour's row. */
    private void restrict(Span condition, Object filter) {
        rewrite.replace(condition, " ", filter, " and (", condition, ")");
    }

    private void restrictUnmatchedTargets(Object filter) {
        for (int i = tokens.indexAt(block.span().start());
                i < tokens.indexAt(block.span().end());
                i++) {
            if (tokens.are(i, "not", "matched", "by", "source", "and")) {
                int then = tokens.find(i, Set.of("then"));
                restrict(tokens.get(i + 5).span().to(tokens.get(then - 1).span()), filter);
            } else if (tokens.are(i, "not", "matched", "by", "source")) {
                Span source = tokens.get(i + 3).span();
                rewrite.replace(source, source, " and ", filter);
            }
        }
    }

    private boolean selectsAllColumns() {
        return block.node() instanceof PlainSelect select
                && select.getSelectItems().stream()
                        .anyMatch(item -> item.getExpression().getClass() == AllColumns.class);
    }

    /** A select's lock does not reach into a subquery in its FROM. */
    private Object lock() {
        int end = tokens.indexAt(block.span().end());
        int lock = tokens.find(tokens.indexAt(block.whereOffset()), Set.of("for", "lock"));
        return lock < 0 || lock >= end
                ? ""
                : sql(" ", new Span(tokens.get(lock).start(), block.span().end()));
    }
}
