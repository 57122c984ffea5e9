package io.ringroute.internal.jdbc.text.walk;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.parse.UnreadableException;
import io.ringroute.internal.jdbc.text.walk.Source.Kind;
import io.ringroute.internal.jdbc.text.walk.Term.ColumnOf;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.sf.jsqlparser.expression.Alias;
import net.sf.jsqlparser.expression.Expression;
import net.sf.jsqlparser.expression.Function;
import net.sf.jsqlparser.expression.operators.relational.ParenthesedExpressionList;
import net.sf.jsqlparser.schema.Column;
import net.sf.jsqlparser.schema.Table;
import net.sf.jsqlparser.statement.Statement;
import net.sf.jsqlparser.statement.delete.Delete;
import net.sf.jsqlparser.statement.delete.ParenthesedDelete;
import net.sf.jsqlparser.statement.insert.Insert;
import net.sf.jsqlparser.statement.insert.ParenthesedInsert;
import net.sf.jsqlparser.statement.merge.Merge;
import net.sf.jsqlparser.statement.merge.MergeInsert;
import net.sf.jsqlparser.statement.merge.MergeOperation;
import net.sf.jsqlparser.statement.merge.MergeUpdate;
import net.sf.jsqlparser.statement.select.Select;
import net.sf.jsqlparser.statement.select.Values;
import net.sf.jsqlparser.statement.update.ParenthesedUpdate;
import net.sf.jsqlparser.statement.update.Update;
import net.sf.jsqlparser.statement.update.UpdateSet;
import org.jspecify.annotations.Nullable;

/** Walks an INSERT, UPDATE, DELETE or MERGE: which tables it writes, its new rows, and what it assigns. */
record Changes(Walker walker) {

    private static final Set<String> KEYWORDS = Set.of("insert", "replace", "update", "delete", "merge");

    Block walk(Statement statement, Span whole, Scope outer) {
        Span span = walker.withoutCtes(whole, KEYWORDS);
        if (statement instanceof ParenthesedInsert nested) {
            return walk(nested.getInsert(), around(nested.getInsert().getTable()), outer);
        } else if (statement instanceof ParenthesedUpdate nested) {
            return walk(nested.getUpdate(), around(nested.getUpdate().getTable()), outer);
        } else if (statement instanceof ParenthesedDelete nested) {
            return walk(nested.getDelete(), around(nested.getDelete().getTable()), outer);
        }
        Block block = walker.block(statement, span);
        if (statement instanceof Insert insert && !insert.isOracleMultiInsert() && insert.getOutputClause() == null) {
            insert(insert, block, walker.with(insert.getWithItemsList(), outer));
        } else if (statement instanceof Update update && update.getOutputClause() == null) {
            update(update, block, walker.with(update.getWithItemsList(), outer));
        } else if (statement instanceof Delete delete && delete.getOutputClause() == null) {
            delete(delete, block, walker.with(delete.getWithItemsList(), outer));
        } else if (statement instanceof Merge merge && merge.getOutputClause() == null) {
            merge(merge, block, walker.with(merge.getWithItemsList(), outer));
        } else {
            throw new UnreadableException("it is a kind of statement that is not read");
        }
        return block;
    }

    /** What stands within the parentheses around a target. */
    private Span around(Table target) {
        Tokens tokens = walker.tokens;
        int open = tokens.indexAt(walker.sql.nameSpan(target).start());
        for (int depth = tokens.get(open).depth(); tokens.get(open).depth() >= depth; ) {
            open--;
        }
        return tokens.get(open + 1)
                .span()
                .to(tokens.get(tokens.closing(open) - 1).span());
    }

    private void update(Update update, Block block, Scope outer) {
        FromClause from = new FromClause(walker, block, outer);
        Source target = from.table(update.getTable(), false);
        from.join(0, update.getStartJoins());
        boolean several = block.sources.size() > 1;
        from.add(update.getFromItem(), update.getJoins());
        refuseAliasAsTarget(target, block);
        Scope scope = outer.with(block.sources);
        walker.where(block, update.getWhere(), scope);
        assign(update.getUpdateSets(), several ? null : target, block, scope, null);
    }

    private void delete(Delete delete, Block block, Scope outer) {
        FromClause from = new FromClause(walker, block, outer);
        Source first = from.table(delete.getTable(), false);
        from.join(0, delete.getJoins());
        if (delete.getUsingFromItemList() != null) {
            delete.getUsingFromItemList().forEach(item -> from.add(item, null));
        }
        List<Table> targets = Objects.requireNonNullElse(delete.getTables(), List.of());
        if (targets.isEmpty()) {
            write(first);
        }
        for (Table target : targets) {
            String name = walker.conditions.tableName(target.getName());
            List<Source> named = block.sources.stream()
                    .filter(source -> name.equals(source.alias))
                    .toList();
            if (named.size() != 1) {
                throw new UnreadableException("it is not certain which table it deletes from");
            }
            write(named.get(0));
        }
        walker.where(block, delete.getWhere(), outer.with(block.sources));
    }

    /** In SQL Server's {@code update o set ... from orders o}, the target is no table of its own. */
    private static void refuseAliasAsTarget(Source target, Block block) {
        if (block.sources.stream().anyMatch(other -> other != target && Objects.equals(other.alias, target.alias))) {
            throw new UnreadableException("its target has the name of a table in its FROM");
        }
    }

    private void insert(Insert insert, Block block, Scope outer) {
        Tokens tokens = walker.tokens;
        int keyword = tokens.indexAt(block.span.start());
        block.replaces = !tokens.get(keyword).is("insert");
        Source target = new FromClause(walker, block, outer).table(insert.getTable(), false);
        write(target);
        Select select = insert.getSelect();
        // In MySQL, a row's values can refer to the columns that have been given before them.
        Scope ofValues = outer.with(List.of(new Source(Kind.FUNCTION, block, null, null, null)));
        List<@Nullable ColumnOf> columns = columns(target, insert.getColumns());
        if (select instanceof Values values && isPlain(values)) {
            walker.walked.add(values);
            for (Expression row : Walker.rowsOf(values)) {
                List<? extends Expression> items = Conditions.row(row);
                newRow(block, target, columns, i -> term(items, i, ofValues), spanOfRow(row, values));
            }
        } else if (select != null) {
            Source rows = new Source(Kind.DERIVED, block, null, null, walker.query(select, outer));
            block.sources.add(rows);
            newRow(block, target, columns, i -> new ColumnOf(rows, i), null);
        } else {
            List<Column> named = new ArrayList<>();
            List<Expression> values = new ArrayList<>();
            for (UpdateSet set : Objects.requireNonNullElse(insert.getSetUpdateSets(), List.<UpdateSet>of())) {
                named.add(set.getColumn(0));
                values.add(set.getValue(0));
            }
            newRow(block, target, columns(target, named), i -> term(values, i, ofValues), null);
        }
        if (tokens.in(block.span).stream().anyMatch(token -> token.is("overriding"))
                && tokens.are(tokens.find(keyword, Set.of("overriding")), "overriding", "user")) {
            block.newRows.forEach(row -> row.source().facts.clear());
        }
        upsert(insert, block, target, outer);
    }

    private static boolean isPlain(Values values) {
        return values.getLimit() == null
                && values.getOffset() == null
                && values.getFetch() == null
                && values.getWithItemsList() == null;
    }

    private @Nullable Span spanOfRow(Expression row, Values values) {
        Span all = Walker.rowsOf(values).size() == 1 ? walker.sql.findSpan(values) : null;
        if (all == null) {
            return walker.sql.findSpan(row);
        }
        Tokens tokens = walker.tokens;
        int open = tokens.indexAt(all.start()) + 1;
        return tokens.get(open).is("(")
                ? tokens.get(open).span().to(tokens.get(tokens.closing(open)).span())
                : null;
    }

    private void upsert(Insert insert, Block block, Source target, Scope outer) {
        Source proposed = new Source(Kind.NEW_ROW, block, null, target.relation, null);
        Alias alias = insert.getSelect() instanceof Values values && values.getAlias() != null
                ? values.getAlias()
                : insert.getRowAlias();
        if (alias == null || alias.getAliasColumns() == null) {
            proposed.alias = walker.conditions.tableName(alias == null ? "excluded" : alias.getName());
        }
        IntStream.range(0, proposed.columns == null ? 0 : proposed.columns.size())
                .forEach(proposed.merged::add);
        Scope scope = outer.with(List.of(target, proposed));
        walker.where(block, null, scope);
        List<Set<String>> conflict =
                Objects.requireNonNull(target.table().relation).uniqueIndexes();
        if (insert.getConflictTarget() != null
                && target.kind == Kind.TABLE
                && !insert.getConflictTarget().getIndexColumnNames().isEmpty()) {
            conflict = List.of(insert.getConflictTarget().getIndexColumnNames().stream()
                    .map(walker.conditions::columnName)
                    .collect(Collectors.toSet()));
        }
        if (insert.getConflictAction() != null) {
            assign(insert.getConflictAction().getUpdateSets(), target, block, scope, conflict);
        }
        assign(insert.getDuplicateUpdateSets(), target, block, scope, conflict);
    }

    private void merge(Merge merge, Block block, Scope outer) {
        FromClause from = new FromClause(walker, block, outer);
        Source target = from.table(merge.getTable(), false);
        write(target);
        from.add(merge.getFromItem(), null);
        List<Source> given = List.copyOf(block.sources.subList(1, block.sources.size()));
        Scope scope = outer.with(block.sources);
        for (MergeOperation operation : merge.getOperations()) {
            if (operation instanceof MergeInsert insert) {
                target.optional = true;
                List<? extends Expression> values = Objects.requireNonNullElse(insert.getValues(), List.of());
                Scope ofValues = outer.with(given);
                newRow(block, target, columns(target, insert.getColumns()), i -> term(values, i, ofValues), null);
            } else if (operation instanceof MergeUpdate update) {
                assign(update.getUpdateSets(), target, block, scope, null);
            }
        }
        walker.where(block, null, scope);
        Fact on = walker.conditions.factOf(merge.getOnCondition(), scope);
        Tokens tokens = walker.tokens;
        boolean bySource = IntStream.range(0, tokens.size()).anyMatch(i -> tokens.are(i, "matched", "by", "source"));
        target.facts.add(bySource ? Fact.NOTHING : on);
        for (Source source : given) {
            source.optional |= bySource;
            source.facts.add(target.optional ? Fact.NOTHING : on);
        }
    }

    private @Nullable Term term(List<? extends Expression> items, int index, Scope scope) {
        return index < items.size() ? walker.conditions.termOf(items.get(index), scope) : null;
    }

    /** The table's column for each place in a row. */
    private List<@Nullable ColumnOf> columns(Source target, @Nullable List<Column> listed) {
        List<@Nullable ColumnOf> columns = new ArrayList<>();
        if (listed != null) {
            listed.forEach(column -> columns.add(assigned(column, target, Scope.EMPTY)));
        } else if (target.columns != null) {
            IntStream.range(0, target.columns.size()).forEach(i -> columns.add(stored(new ColumnOf(target, i))));
        }
        return columns;
    }

    private static void newRow(
            Block block,
            Source target,
            List<@Nullable ColumnOf> columns,
            IntFunction<@Nullable Term> values,
            @Nullable Span span) {
        Source row = new Source(Kind.NEW_ROW, block, null, target.table().relation, null);
        for (int i = 0; i < columns.size(); i++) {
            ColumnOf column = columns.get(i);
            if (column != null) {
                row.facts.add(Conditions.equal(new ColumnOf(row, column.position()), values.apply(i)));
            }
        }
        block.newRows.add(new Block.NewRow(row, span));
    }

    /** @param target null if the statement can change several tables */
    private void assign(
            @Nullable List<UpdateSet> sets,
            @Nullable Source target,
            Block block,
            Scope scope,
            @Nullable List<Set<String>> conflict) {
        for (UpdateSet set : Objects.requireNonNullElse(sets, List.<UpdateSet>of())) {
            List<? extends Expression> values =
                    set.getValues().size() == 1 && !(set.getValues() instanceof ParenthesedExpressionList)
                            ? Conditions.row(set.getValue(0))
                            : set.getValues();
            for (int i = 0; i < set.getColumns().size(); i++) {
                ColumnOf column = assigned(set.getColumn(i), target, scope);
                Term value = values.size() == set.getColumns().size() ? value(values.get(i), scope) : null;
                if (column != null) {
                    column.source().written = true;
                    block.assignments.add(new Block.Assignment(column, value, conflict));
                } else if (target == null) {
                    throw new UnreadableException("it is not certain which table it updates; qualify each column");
                }
            }
        }
        if (target != null) {
            write(target);
        }
    }

    /** MySQL's {@code values(column)} is the proposed row's column. */
    private @Nullable Term value(Expression value, Scope scope) {
        if (value instanceof Function call
                && ("values".equalsIgnoreCase(call.getName()) || "value".equalsIgnoreCase(call.getName()))
                && call.getParameters() != null
                && call.getParameters().size() == 1
                && walker.conditions.termOf(call.getParameters().get(0), scope) instanceof ColumnOf column) {
            Source last = scope.sources().get(scope.sources().size() - 1);
            return last.kind == Kind.NEW_ROW ? new ColumnOf(last, column.position()) : null;
        }
        return walker.conditions.termOf(value, scope);
    }

    /** Null for a column that the catalog does not list, which is then no part of a key. */
    private @Nullable ColumnOf assigned(Column column, @Nullable Source target, Scope scope) {
        if (target == null) {
            ColumnOf found = walker.conditions.columnOf(column, scope);
            if (found != null) {
                found.source().written = true;
            }
            return found == null ? null : stored(found);
        }
        // In PostgreSQL, "a.b" is a field of the column a.
        boolean field = walker.tokens.syntax().engine() == Engine.POSTGRESQL
                && column.getTable() != null
                && column.getTable().getName() != null;
        String name = walker.conditions.columnName(field ? column.getTable().getName() : column.getColumnName());
        int position = target.columns == null ? -1 : target.columns.indexOf(name);
        return position < 0 ? null : stored(new ColumnOf(target, position));
    }

    /** The table's column that a view's column shows. */
    private static @Nullable ColumnOf stored(ColumnOf column) {
        Query query = column.source().query;
        if (query == null) {
            return column;
        } else if (query.branches.size() != 1 || query.branches.get(0).width() == 0) {
            throw new UnreadableException("it writes to a view whose columns are not certain");
        }
        return query.branches.get(0).output(column.position()) instanceof ColumnOf inner ? stored(inner) : null;
    }

    private static void write(Source target) {
        target.written = true;
        target.table().written = true;
    }
}
