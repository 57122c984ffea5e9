package io.ringroute.internal.jdbc.text.walk;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.parse.ParsedSql;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.parse.UnreadableException;
import io.ringroute.internal.jdbc.text.walk.Source.Kind;
import io.ringroute.internal.jdbc.text.walk.Term.ColumnOf;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import net.sf.jsqlparser.expression.Alias;
import net.sf.jsqlparser.expression.Expression;
import net.sf.jsqlparser.schema.Table;
import net.sf.jsqlparser.statement.select.FromItem;
import net.sf.jsqlparser.statement.select.Join;
import net.sf.jsqlparser.statement.select.LateralSubSelect;
import net.sf.jsqlparser.statement.select.ParenthesedFromItem;
import net.sf.jsqlparser.statement.select.Select;
import net.sf.jsqlparser.statement.select.TableFunction;
import org.jspecify.annotations.Nullable;

/** Adds the items of a FROM to a block, and gives each the facts of the joins that can drop its rows. */
record FromClause(Walker walker, Block block, Scope outer) {

    private static final int MAX_VIEWS = 200;
    private static final int MAX_SOURCES = 250;
    /** Where one of these is taken for a table, the true table has been taken for its alias. */
    private static final Set<String> NO_TABLES = Set.of("lateral", "table", "select", "straight_join");

    /** A join whose ON has not come yet, and the index of the first source on its right. */
    private record Open(Join join, int right) {}

    void add(@Nullable FromItem first, @Nullable List<Join> joins) {
        int left = block.sources.size();
        if (first != null) {
            add(first);
        }
        join(left, joins);
    }

    /** @param start the index of the first source that the joins are made to */
    void join(int start, @Nullable List<Join> joins) {
        int left = start;
        Deque<Open> open = new ArrayDeque<>();
        for (Join join : Objects.requireNonNullElse(joins, List.<Join>of())) {
            walker.joins += join.isSimple() || join.isStraight() || join.isApply() ? 0 : 1;
            int right = block.sources.size();
            add(join.getFromItem());
            if (join.isSimple()) {
                left = right;
                open.clear();
                continue;
            }
            sources(right, block.sources.size()).forEach(source -> source.optional |= join.isApply());
            List<Expression> conditions = List.copyOf(join.getOnExpressions());
            boolean byName = join.isNatural() || !join.getUsingColumns().isEmpty();
            if (byName
                    || (!join.isApply() && (!join.isCross() || (walker.tokens.isMySql() && !conditions.isEmpty())))) {
                open.push(new Open(join, right));
            }
            // In "a left join b join c on x on y", each ON closes the nearest join that has none.
            for (int i = byName ? -1 : 0; i < conditions.size() && !open.isEmpty(); i++) {
                Open closed = open.pop();
                // MySQL needs no ON for an inner join, so such a join may or may not be open.
                int from = open.isEmpty() ? left : open.peek().right();
                boolean certain = open.isEmpty()
                        || !walker.tokens.isMySql()
                        || isOuter(open.peek().join());
                close(closed, from, i < 0 ? null : conditions.get(i), certain);
            }
            if (!open.isEmpty() && (join.isRight() || join.isFull())) {
                sources(left, right).forEach(source -> source.optional = true);
            }
        }
        if (open.stream().anyMatch(each -> isOuter(each.join()))) {
            throw new UnreadableException("it is not certain which ON belongs to an outer join");
        }
    }

    private static boolean isOuter(Join join) {
        return join.isLeft() || join.isRight() || join.isFull() || join.isOuter();
    }

    private List<Source> sources(int from, int to) {
        return block.sources.subList(from, to);
    }

    private void close(Open closed, int from, @Nullable Expression on, boolean certain) {
        Join join = closed.join();
        List<Source> left = sources(from, closed.right());
        List<Source> right = sources(closed.right(), block.sources.size());
        Fact fact;
        if (on == null) {
            fact = byName(join, left, right);
        } else {
            List<Source> visible = new ArrayList<>(sources(certain ? from : 0, block.sources.size()));
            Scope scope = outer.with(visible);
            walker.subqueries(walker.sql.span(on), block, scope);
            fact = walker.conditions.factOf(on, scope);
        }
        boolean keepsLeft = isOuter(join) && !join.isRight();
        boolean keepsRight = isOuter(join) && !join.isLeft();
        for (Source source : left) {
            source.optional |= keepsRight;
            source.facts.add(keepsLeft ? Fact.NOTHING : fact);
        }
        for (Source source : right) {
            source.optional |= keepsLeft;
            source.facts.add(keepsRight ? Fact.NOTHING : fact);
        }
    }

    /** USING and NATURAL. The bare name then means the column of the side that is kept. */
    private Fact byName(Join join, List<Source> left, List<Source> right) {
        Collection<String> names = join.isNatural()
                ? right.stream()
                        .flatMap(source -> Objects.requireNonNullElse(source.columns, List.<String>of()).stream())
                        .filter(name -> !name.isEmpty())
                        .distinct()
                        .toList()
                : join.getUsingColumns().stream()
                        .map(column -> walker.conditions.columnName(column.getColumnName()))
                        .toList();
        List<Fact> facts = new ArrayList<>();
        for (String name : names) {
            ColumnOf ofLeft = Scope.EMPTY.with(left).column(null, name);
            ColumnOf ofRight = Scope.EMPTY.with(right).column(null, name);
            facts.add(Conditions.equal(ofLeft, ofRight));
            boolean shared = !join.isNatural()
                    || left.stream()
                            .anyMatch(source -> source.columns == null
                                    || source.columns.contains(name)
                                    || source.columns.contains(""));
            if (shared && !join.isRight()) {
                merge(ofRight);
            }
            if (shared && (join.isRight() || join.isFull())) {
                merge(ofLeft);
            }
        }
        if (join.isNatural()
                && (join.isRight() || join.isFull())
                && right.stream().anyMatch(Source::hasUnknownNames)) {
            left.forEach(source -> source.columns = null);
        }
        return new Fact.All(facts);
    }

    private static void merge(@Nullable ColumnOf column) {
        if (column != null) {
            column.source().merged.add(column.position());
        }
    }

    private void add(FromItem item) {
        if (item.getPivot() != null || item.getUnPivot() != null) {
            throw new UnreadableException("it has a PIVOT");
        } else if (item instanceof Table table) {
            table(table, true);
        } else if (item instanceof Select select) {
            Scope scope = item instanceof LateralSubSelect ? outer.with(block.sources) : outer;
            register(new Source(Kind.DERIVED, block, item, null, walker.query(select, scope)), item, null);
        } else if (item instanceof ParenthesedFromItem nested) {
            nested(nested);
        } else if (item instanceof TableFunction function) {
            walker.subqueries(walker.sql.span(item), block, outer.with(block.sources));
            String name = function.getFunction() == null
                    ? null
                    : function.getFunction().getName();
            register(new Source(Kind.FUNCTION, block, item, null, null), item, name);
        } else {
            throw new UnreadableException("its FROM has something that is not read");
        }
    }

    private void nested(ParenthesedFromItem nested) {
        walker.walked.add(nested);
        int first = block.sources.size();
        add(nested.getFromItem(), nested.getJoins());
        List<Source> inside = sources(first, block.sources.size());
        if (nested.getAlias() != null && inside.size() == 1) {
            name(inside.get(0), nested.getAlias());
        } else if (nested.getAlias() != null) {
            for (Source source : inside) {
                source.alias = walker.conditions.tableName(nested.getAlias().getName());
                source.columns = null;
            }
        }
    }

    /** @param mayBeCte false for the target of DML, which no CTE hides */
    Source table(Table table, boolean mayBeCte) {
        List<String> name = walker.sql.name(table);
        Tokens tokens = walker.tokens;
        if (NO_TABLES.contains(
                tokens.get(tokens.indexAt(walker.sql.nameSpan(table).start())).word())) {
            throw new UnreadableException("its FROM has something that is not read");
        }
        Query cte = name.size() == 1 ? outer.cte(walker.cteName(name.get(0))) : null;
        Engine engine = tokens.syntax().engine();
        // MySQL lets the CTE of a union's first branch be seen from the other branches.
        boolean leaks = engine == Engine.MYSQL
                && cte == null
                && name.size() == 1
                && walker.cteNames.contains(walker.cteName(name.get(0)));
        if (leaks) {
            throw new UnreadableException("a CTE has the name of a table");
        } else if (cte != null && engine != Engine.POSTGRESQL && (!mayBeCte || (!hidesPlainly() && exists(name)))) {
            throw new UnreadableException("a CTE has the name of a table");
        } else if (cte != null && mayBeCte) {
            return register(new Source(Kind.CTE, block, table, null, cte), table, table.getName());
        }
        Relation relation = walker.tree.catalog.find(name);
        boolean view = relation.kind() == Relation.Kind.VIEW || relation.kind() == Relation.Kind.MATERIALIZED_VIEW;
        return register(
                new Source(view ? Kind.VIEW : Kind.TABLE, block, table, relation, view ? definition(relation) : null),
                table,
                table.getName());
    }

    /** H2 prefers a table to a CTE. So do MySQL before the CTE of a recursive WITH, and MariaDB in a nested WITH. */
    private boolean hidesPlainly() {
        return walker.tokens.isMySql() && walker.hasOnePlainWith;
    }

    private boolean exists(List<String> name) {
        return walker.tree.catalog.find(name).kind() != Relation.Kind.MISSING;
    }

    private Query definition(Relation view) {
        if (view.definition() == null) {
            throw new UnreadableException(
                    view.columns().isEmpty()
                            ? view
                                    + " names the database or schema of one shard, or a table that a partitioned one inherits from"
                            : "the server does not show the definition of the view " + view);
        } else if (++walker.tree.views > MAX_VIEWS) {
            throw new UnreadableException("it uses views more than " + MAX_VIEWS + " times");
        }
        try {
            ParsedSql sql = ParsedSql.of(Tokens.of(view.definition(), walker.tokens.syntax()), walker.tree.catalog);
            return new Walker(walker.tree, sql, Objects.requireNonNullElse(walker.view, view)).walk();
        } catch (UnreadableException unreadable) {
            throw walker.view != null
                    ? unreadable
                    : new UnreadableException(
                            "in the view " + view + ", " + unreadable.getMessage(), unreadable.isLasting());
        }
    }

    private Source register(Source source, FromItem item, @Nullable String name) {
        if (block.sources.size() == MAX_SOURCES) {
            throw new UnreadableException("one FROM has more than " + MAX_SOURCES + " tables");
        }
        source.alias = name == null ? null : walker.conditions.tableName(name);
        if (item.getAlias() != null) {
            name(source, item.getAlias());
        }
        walker.walked.add(item);
        walker.tree.sources.put(item, source);
        block.sources.add(source);
        return source;
    }

    private void name(Source source, Alias alias) {
        source.alias = walker.conditions.tableName(alias.getName());
        if (alias.getAliasColumns() != null) {
            source.columns = walker.renamed(
                    source.columns,
                    alias.getAliasColumns().stream().map(column -> column.name).toList());
        }
    }
}
