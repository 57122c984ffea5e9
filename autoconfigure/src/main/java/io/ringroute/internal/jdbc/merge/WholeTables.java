package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.parse.Edits;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.SqlText;
import io.ringroute.internal.jdbc.text.walk.Query;
import io.ringroute.internal.jdbc.text.walk.Source;
import io.ringroute.internal.jdbc.text.walk.Term;
import io.ringroute.internal.relational.merge.Unmergeable;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.sf.jsqlparser.expression.Alias;
import net.sf.jsqlparser.schema.Table;
import net.sf.jsqlparser.statement.select.AllColumns;
import net.sf.jsqlparser.statement.select.AllTableColumns;
import net.sf.jsqlparser.statement.select.PlainSelect;
import org.jspecify.annotations.Nullable;

/**
 * The last resort for tables that nothing ties together. Each is written as a derived table of the columns that the select
 * uses, which names no outer row, so the {@link Planner} can gather it.
 */
final class WholeTables {

    private final SelectText text;
    private final Range whole;

    WholeTables(SelectText text) {
        this.text = text;
        whole = new Range(0, text.tokens.size());
    }

    /** The uses of partitioned tables that a select names, but for those in the given nested queries. */
    List<Source> in(Range select, List<Range> except) {
        return text.ties.spread().stream()
                .filter(use -> use.block().view() == null && use.item() instanceof Table)
                .filter(use -> select.contains(rangeOf(use).from())
                        && except.stream()
                                .noneMatch(query -> query.contains(rangeOf(use).from())))
                .toList();
    }

    Edits.Edited asDerived(Collection<Source> uses) {
        Edits edits = new Edits(new SqlText(text.tokens));
        for (Source use : uses) {
            Span table = text.tree.sql().span(itemOf(use));
            edits.replace(table, "(select " + selectList(use) + " from ", table, ") " + text.written(nameOf(use)));
            if (text.engine == Engine.POSTGRESQL && isGroupedByRow(use)) {
                groupByAllColumns(use, edits);
            }
        }
        for (SelectText.Name name : text.namesIn(whole)) {
            // A derived table is in no schema, so schema.table.column loses its first part.
            Range range = name.range();
            if (range.size() > 3 && name.source() != null && uses.contains(name.source())) {
                edits.replace(new Span(
                        text.tokens.get(range.from()).start(),
                        text.tokens.get(range.to() - 3).start()));
            }
        }
        return edits.build();
    }

    /** Whether the select's groups have a unique key of the table that is never null. */
    private boolean isGroupedByRow(Source use) {
        List<Term> groups = Objects.requireNonNullElse(use.block().groups(), List.of());
        List<Relation.Column> columns = tableOf(use).columns();
        Set<String> grouped = IntStream.range(0, columns.size())
                .filter(i -> !columns.get(i).nullable() && groups.contains(new Term.ColumnOf(use, i)))
                .mapToObj(i -> columns.get(i).name())
                .collect(Collectors.toSet());
        return tableOf(use).uniqueIndexes().stream().anyMatch(grouped::containsAll)
                && scopeOf(use).noneMatch(i -> text.is(i, "rollup") || text.is(i, "cube") || text.is(i, "sets"));
    }

    /** A derived table has no primary key from which PostgreSQL could tell that a group has one value of each column. */
    private void groupByAllColumns(Source use, Edits edits) {
        int group = text.find(text.range(use.block().span()), Set.of("group"));
        for (Relation.Column column : usedColumns(use)) {
            // These two types have no equality.
            if (text.tokens.are(group, "group", "by") && !Set.of("json", "xml").contains(column.type())) {
                edits.insert(
                        text.tokens.get(group + 1).end(), " " + text.written(nameOf(use)) + "." + column.sql() + ",");
            }
        }
    }

    private List<Relation.Column> usedColumns(Source use) {
        boolean all = usesWholeRows(use);
        return tableOf(use).columns().stream()
                .filter(column -> all || mayName(use, column))
                .toList();
    }

    private String selectList(Source use) {
        Relation table = tableOf(use);
        List<Relation.Column> columns = usedColumns(use);
        for (Relation.Column column : columns) {
            if (text.tokens.isMySql() && column.type().toLowerCase(Locale.ROOT).startsWith("float")) {
                throw Unmergeable.because("must gather the float " + column.sql() + " of " + table
                        + ", of which the server sends six digits, where that column could be a double");
            }
        }
        if (usesWholeRows(use)) {
            return "*";
        }
        return columns.isEmpty()
                ? "1 as rr_one"
                : columns.stream().map(Relation.Column::sql).collect(Collectors.joining(", "));
    }

    /** Any word that is spelled like the column counts, unless it is known to be another table's. */
    private boolean mayName(Source use, Relation.Column column) {
        Set<Integer> ofOthers = text.namesIn(whole).stream()
                .filter(name -> name.column() != null && name.column().source() != use)
                .map(name -> name.range().to() - 1)
                .collect(Collectors.toSet());
        return scopeOf(use)
                .anyMatch(i -> text.tokens.get(i).isName()
                        && !ofOthers.contains(i)
                        && text.folded(i).equals(column.name()));
    }

    /** By a star, a join on common names, a list that renames the columns, or the table's name as a value. */
    private boolean usesWholeRows(Source use) {
        Alias alias = itemOf(use).getAlias();
        String name = text.folded(nameOf(use));
        return (alias != null && alias.getAliasColumns() != null)
                || !(use.block().node() instanceof PlainSelect select)
                || select.getSelectItems().stream()
                        .anyMatch(item -> item.getExpression() instanceof AllColumns
                                && !(item.getExpression() instanceof AllTableColumns))
                || scopeOf(use)
                        .anyMatch(i -> text.is(i, "natural")
                                || text.is(i, "using")
                                || (text.tokens.get(i).isName()
                                        && text.folded(i).equals(name)
                                        && isRow(i)));
    }

    private boolean isRow(int token) {
        SelectText.Name value = text.nameAt(token);
        return text.tokens.are(token + 1, ".", "*")
                || (value != null && value.range().size() == 1 && value.column() == null);
    }

    /** The tokens that could name the table's columns. An order by clause may follow the select's parentheses. */
    private IntStream scopeOf(Source use) {
        return IntStream.range(text.range(use.block().span()).from(), whole.to());
    }

    /** The token by which the select knows the table. */
    private int nameOf(Source use) {
        int end = text.range(text.tree.sql().nameSpan(itemOf(use))).to();
        return itemOf(use).getAlias() == null ? end - 1 : text.is(end, "as") ? end + 1 : aliasAt(end, use);
    }

    private int aliasAt(int token, Source use) {
        if (text.is(token, "partition") || !text.tokens.get(token).isName()) {
            throw Unmergeable.because("must gather " + tableOf(use) + ", and has something before its alias");
        }
        return token;
    }

    /** A partitioned table of which the select gives a unique key, and so perhaps an entity; or null. */
    @Nullable
    Relation identified() {
        Query top = text.tree.top();
        Set<Term.ColumnOf> given = IntStream.range(0, top.branches().get(0).width())
                .boxed()
                .flatMap(position -> columnsBehind(top, position))
                .collect(Collectors.toSet());
        for (Source use : text.ties.spread()) {
            Relation table = tableOf(use);
            Set<String> names = new HashSet<>();
            IntStream.range(0, table.columns().size())
                    .filter(position -> given.contains(new Term.ColumnOf(use, position)))
                    .forEach(position -> names.add(table.columns().get(position).name()));
            if (table.uniqueIndexes().isEmpty()
                    ? !names.isEmpty()
                    : table.uniqueIndexes().stream().anyMatch(names::containsAll)) {
                return table;
            }
        }
        return null;
    }

    private static Stream<Term.ColumnOf> columnsBehind(Query query, int position) {
        return query.branches().stream().flatMap(branch -> {
            if (!(branch.output(position) instanceof Term.ColumnOf column)) {
                return Stream.empty();
            }
            Query inner = column.source().query();
            return inner == null || inner.isOpaque() ? Stream.of(column) : columnsBehind(inner, column.position());
        });
    }

    private Range rangeOf(Source use) {
        return text.range(text.tree.sql().span(itemOf(use)));
    }

    private static Table itemOf(Source use) {
        return (Table) Objects.requireNonNull(use.item());
    }

    private static Relation tableOf(Source use) {
        return Objects.requireNonNull(use.relation());
    }
}
