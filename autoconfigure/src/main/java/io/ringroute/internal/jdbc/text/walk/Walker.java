package io.ringroute.internal.jdbc.text.walk;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.parse.ParsedSql;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.parse.UnreadableException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import net.sf.jsqlparser.expression.Expression;
import net.sf.jsqlparser.expression.operators.relational.ParenthesedExpressionList;
import net.sf.jsqlparser.statement.Statement;
import net.sf.jsqlparser.statement.select.ParenthesedSelect;
import net.sf.jsqlparser.statement.select.PlainSelect;
import net.sf.jsqlparser.statement.select.Select;
import net.sf.jsqlparser.statement.select.SetOperationList;
import net.sf.jsqlparser.statement.select.Values;
import net.sf.jsqlparser.statement.select.WithItem;
import org.jspecify.annotations.Nullable;

/**
 * Walks the selects of one text, each with the names that are visible to it.
 *
 * <p>No table may be missed, and JSqlParser's visitors skip places. So subqueries are found by their position, in the
 * grammar's own tree. At the end, each SELECT, TABLE and JOIN among the server's tokens must have been walked, which
 * also catches what JSqlParser keeps as raw text or takes for an alias.
 */
final class Walker {

    final SyntaxTree tree;
    final ParsedSql sql;
    final Tokens tokens;
    final Conditions conditions;
    final @Nullable Relation view;
    final Set<Object> walked = Collections.newSetFromMap(new IdentityHashMap<>());
    final boolean hasOnePlainWith;
    final Set<String> cteNames = new HashSet<>();
    int joins;

    private final NavigableMap<Integer, List<Select>> selectsByStart = new TreeMap<>();
    private final IdentityHashMap<Object, Source> subqueries = new IdentityHashMap<>();
    private int plainSelects;

    Walker(SyntaxTree tree, ParsedSql sql, @Nullable Relation view) {
        this.tree = tree;
        this.sql = sql;
        this.view = view;
        tokens = sql.tokens();
        hasOnePlainWith = sql.count("with") == 1 && sql.count("recursive") == 0;
        conditions = new Conditions(sql, subqueries);
        for (Select select : sql.selects()) {
            selectsByStart
                    .computeIfAbsent(sql.span(select).start(), start -> new ArrayList<>())
                    .add(select);
        }
    }

    Query walk() {
        Query query = new Query();
        try {
            statement(sql.statement(), tokens.span(), Scope.EMPTY, query);
        } catch (ClassCastException misfiled) { // JSqlParser lets any expression into a list of columns.
            throw new UnreadableException("it has an expression in place of a column's name");
        }
        if (plainSelects != sql.count("select") + sql.count("table")
                || joins != sql.count("join")
                || !walked.containsAll(sql.selects())
                || !walked.containsAll(sql.fromItems())) {
            throw new UnreadableException("it has a subquery or a table in a place where the parser does not read it");
        }
        return query;
    }

    private void statement(Statement statement, Span span, Scope scope, Query query) {
        if (statement instanceof Select select) {
            select(select, scope, query);
        } else {
            query.opaque = true;
            query.branches.add(new Changes(this).walk(statement, span, scope));
        }
    }

    Query query(Select select, Scope scope) {
        Query query = new Query();
        select(select, scope, query);
        return query;
    }

    private void select(Select select, Scope outer, Query query) {
        walked.add(select);
        Scope scope = with(select.getWithItemsList(), outer);
        query.limited |= select.getLimit() != null || select.getOffset() != null || select.getFetch() != null;
        if (select.getPivot() != null || select.getUnPivot() != null) {
            throw new UnreadableException("it has a PIVOT");
        } else if (select instanceof PlainSelect plain) {
            plainSelect(plain, scope, query);
            return;
        } else if (select instanceof ParenthesedSelect parenthesed) {
            select(parenthesed.getSelect(), scope, query);
        } else if (select instanceof SetOperationList union) {
            union.getSelects().forEach(branch -> select(branch, scope, query));
        } else if (select instanceof Values values) {
            values(values, scope, query);
        } else {
            throw new UnreadableException("it has a kind of select that is not read");
        }
        Span span = sql.findSpan(select);
        if (span != null && !query.branches.isEmpty()) {
            // A subquery in the ORDER BY sees the result's columns, which the unknown source stands for.
            Block first = query.branches.get(0);
            subqueries(span, first, scope.with(List.of(new Source(Source.Kind.FUNCTION, first, null, null, null))));
        }
    }

    private void plainSelect(PlainSelect select, Scope outer, Query query) {
        plainSelects++;
        if (select.getIntoTables() != null || select.getIntoTempTable() != null || writesFile(select)) {
            throw new UnreadableException("it is a SELECT INTO");
        } else if (select.getLateralViews() != null || select.getOracleHierarchical() != null) {
            throw new UnreadableException("it has a kind of select that is not read");
        }
        Block block = block(select, withoutCtes(sql.span(select), Set.of("select", "table")));
        block.query = query;
        new FromClause(this, block, outer).add(select.getFromItem(), select.getJoins());
        Set<String> aliases = select.getSelectItems().stream()
                .filter(item -> item.getAlias() != null)
                .map(item -> conditions.columnName(item.getAlias().getName()))
                .collect(Collectors.toSet());
        Scope scope = new Scope(outer, Map.of(), List.copyOf(block.sources), aliases);
        where(block, select.getWhere(), scope);
        List<String> names = new SelectList(this, block, scope).read(select);
        query.limited |= select.getTop() != null || select.getFirst() != null || select.getSkip() != null;
        if (query.branches.isEmpty()) {
            query.columns = names;
        }
        query.branches.add(block);
    }

    private boolean writesFile(PlainSelect select) {
        return select.getMySqlSelectIntoClause() != null && sql.count("outfile") + sql.count("dumpfile") > 0;
    }

    private void values(Values values, Scope scope, Query query) {
        for (Expression row : rowsOf(values)) {
            Span span = sql.findSpan(row);
            Block block = new Block(sql, values, span == null ? tokens.span() : span, view);
            block.query = query;
            Conditions.row(row).forEach(item -> block.outputs.add(conditions.termOf(item, scope)));
            if (query.branches.isEmpty()) {
                query.columns = Collections.nCopies(block.width(), "");
            }
            query.branches.add(block);
        }
    }

    /** JSqlParser gives a lone row in place of the list of rows. */
    static List<? extends Expression> rowsOf(Values values) {
        return values.getExpressions() instanceof ParenthesedExpressionList<?> lone
                ? List.of(lone)
                : values.getExpressions();
    }

    Block block(Statement node, Span span) {
        Block block = new Block(sql, node, span, view);
        tree.blocks.add(block);
        return block;
    }

    /** The span from the first of the keywords on. */
    Span withoutCtes(Span span, Set<String> keywords) {
        int keyword = tokens.find(tokens.indexAt(span.start()), keywords);
        return keyword < 0 ? span : new Span(tokens.get(keyword).start(), span.end());
    }

    /** Walks the block's remaining subqueries, and applies its WHERE to each of its sources. */
    void where(Block block, @Nullable Expression where, Scope scope) {
        tree.scopes.put(block, scope);
        subqueries(block.span, block, scope);
        if (where != null) {
            block.where = sql.span(where);
            block.condition = conditions.factOf(where, scope);
            block.sources.forEach(source -> source.facts.add(block.condition));
        }
    }

    /** Walks each select that begins in the span and has not been walked. */
    void subqueries(Span span, Block block, Scope scope) {
        for (List<Select> selects :
                selectsByStart.subMap(span.start(), span.end()).values()) {
            for (Select select : selects) {
                if (!walked.contains(select)) {
                    subqueries.put(select, new Source(Source.Kind.SUBQUERY, block, null, null, query(select, scope)));
                }
            }
        }
    }

    /** A CTE hides a table from the CTEs after it. Under RECURSIVE it does so from all of them, itself included. */
    Scope with(@Nullable List<WithItem<?>> items, Scope outer) {
        if (items == null || items.isEmpty()) {
            return outer;
        }
        boolean recursive = items.stream().anyMatch(WithItem::isRecursive);
        Map<String, Query> ctes = new HashMap<>();
        Scope scope = new Scope(outer, ctes, List.of(), Set.of());
        for (WithItem<?> item : items) {
            if (item.getParenthesedStatement() == null) {
                throw new UnreadableException("its WITH declares a function");
            } else if (recursive) {
                ctes.put(cteName(item.getAliasName()), new Query());
            }
        }
        for (WithItem<?> item : items) {
            String name = cteName(item.getAliasName());
            Query query = Objects.requireNonNullElseGet(ctes.get(name), Query::new);
            Statement body = item.getParenthesedStatement();
            statement(body, tokens.span(), scope, query);
            query.opaque |= !query.uses.isEmpty();
            if (item.getWithItemList() != null) {
                query.columns = renamed(
                        query.columns,
                        item.getWithItemList().stream().map(Object::toString).toList());
            }
            ctes.put(name, query);
            cteNames.add(name);
        }
        return scope;
    }

    /** MariaDB ignores the case of a CTE's name, even where it minds that of a table's. */
    String cteName(String inTree) {
        return tokens.syntax().engine() == Engine.MARIADB
                ? conditions.columnName(inTree)
                : conditions.tableName(inTree);
    }

    /** A list of new names may be shorter than the list of columns. */
    @Nullable
    List<String> renamed(@Nullable List<String> columns, List<String> names) {
        if (columns == null || names.size() > columns.size()) {
            return null;
        }
        List<String> renamed = new ArrayList<>(columns);
        for (int i = 0; i < names.size(); i++) {
            renamed.set(i, conditions.columnName(names.get(i)));
        }
        return renamed;
    }
}
