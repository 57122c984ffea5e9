package io.ringroute.internal.jdbc.text.filter;

import static io.ringroute.internal.jdbc.text.filter.Rewrite.join;
import static io.ringroute.internal.jdbc.text.filter.Rewrite.sql;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jdbc.catalog.KeyColumn;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.Relation.Column;
import io.ringroute.internal.jdbc.catalog.Relation.Link;
import io.ringroute.internal.jdbc.catalog.Relation.Path;
import io.ringroute.internal.jdbc.text.filter.FilteredSql.KeyPart;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes the conditions that say whose a row of one table is: by its key, or for a child by the paths to one. */
record Owner(Relation table) {

    /** The SQL for each column of a row. */
    interface Row {
        Object column(Column column);

        /** What the key's parameter is compared with. */
        default Object key(KeyColumn key) {
            return column(key.column());
        }
    }

    /** A row of the table itself. */
    record Stored(String alias) implements Row {

        @Override
        public Object column(Column column) {
            return alias + "." + column.sql();
        }

        @Override
        public Object key(KeyColumn key) {
            return key.comparedAs(alias);
        }
    }

    Owner {
        if (table.key().isEmpty() && table.paths().isEmpty()) {
            throw new Refusal(
                    "the table " + table + " has no key, and no one way leads from it to a table with a key",
                    "Give it a key or a parent in ringroute.jdbc.tables");
        }
    }

    static boolean isScoped(@Nullable Relation table) {
        Dataset dataset = table == null ? null : table.dataset();
        return dataset != null && dataset.distribution().isSpread() && dataset.scoped();
    }

    /** The same table, with its rows' owner found through the row that the link leads to. */
    Owner ofChild(Link link) {
        List<Path> paths = (isChild() ? paths() : List.of(new Path(List.of(), table)))
                .stream()
                        .map(path -> new Path(
                                Stream.concat(Stream.of(link), path.links().stream())
                                        .toList(),
                                path.keyed()))
                        .toList();
        return new Owner(new Relation(
                table.kind(),
                table.name(),
                table.dataset(),
                table.columns(),
                List.of(),
                table.uniqueIndexes(),
                paths,
                null,
                table.foreignKeys()));
    }

    boolean isChild() {
        return table.key().isEmpty();
    }

    /** The key's columns, or those of each link to a parent. */
    List<List<Column>> columnSets() {
        return isChild()
                ? paths().stream()
                        .map(path -> path.links().get(0).columns())
                        .distinct()
                        .toList()
                : List.of(partsOf(table).stream()
                        .map(part -> part.column().column())
                        .toList());
    }

    List<Column> columns() {
        return columnSets().stream().flatMap(List::stream).distinct().toList();
    }

    /** Whether two rows that agree in these columns have one owner. */
    boolean followsFrom(Set<String> columns) {
        return columnSets().stream()
                .anyMatch(set -> set.stream().map(Column::name).allMatch(columns::contains));
    }

    /** The tables that the conditions read. */
    List<String> ancestors() {
        return paths().stream()
                .flatMap(path -> path.links().stream())
                .map(Link::parent)
                .toList();
    }

    /**
     * For many rows, in a WHERE or an ON.
     *
     * @param snapshot whether to read the parents first, as MySQL demands if the statement also changes them
     */
    Object filter(Row row, boolean snapshot) {
        if (!isChild()) {
            return hasKey(table, row);
        }
        return withNoNeighbour(
                anyPath(path -> amongParents(path, row, snapshot, "")),
                path -> snapshot ? amongParents(path, row, true, "not ") : hasParent(path, row, "not "));
    }

    /** SQL with no scope can give a row parents of two tenants. Neither may see that row. */
    private Object withNoNeighbour(Object hasOwnParent, Function<Path, Object> hasNeighbour) {
        return paths().size() == 1
                ? hasOwnParent
                : sql("(", hasOwnParent, " and ", anyPath(hasNeighbour), " is not true)");
    }

    private static Object amongParents(Path path, Row row, boolean snapshot, String not) {
        List<Object> link =
                path.links().get(0).columns().stream().map(row::column).toList();
        Object parents = parents(path, snapshot ? "distinct " : "", not);
        return sql(
                "(",
                join(", ", link),
                ") in (",
                snapshot ? sql("select * from (", parents, ") ringroute_parents") : parents,
                ")");
    }

    /** For one row, whose parent is then found by its index. */
    Object isOwn(Row row) {
        return isChild()
                ? withNoNeighbour(anyPath(path -> hasParent(path, row, "")), path -> hasParent(path, row, "not "))
                : hasKey(table, row);
    }

    /**
     * For a row as a statement leaves it. None of a child's parents may be a neighbour's.
     *
     * @param parentIsNew whether the statement inserts parents too, which its subqueries cannot see
     */
    Object mayStore(Row row, boolean parentIsNew) {
        if (!isChild() || !parentIsNew) {
            return isOwn(row);
        }
        Object hasParent = anyPath(path -> join(
                " and ",
                path.links().get(0).columns().stream()
                        .map(column -> sql(row.column(column), " is not null"))
                        .toList()));
        return sql(hasParent, " and not ", anyPath(path -> hasParent(path, row, "not ")));
    }

    private List<Path> paths() {
        return table.paths().stream().filter(path -> isScoped(path.keyed())).toList();
    }

    private Object anyPath(Function<Path, Object> condition) {
        return sql("(", join(" or ", paths().stream().map(condition).toList()), ")");
    }

    /** The parents' columns get names of their own, so that they cannot capture a bare name in the row's values. */
    private static Object hasParent(Path path, Row row, String not) {
        List<Column> link = path.links().get(0).columns();
        List<Object> equalities = IntStream.range(0, link.size())
                .<Object>mapToObj(i -> sql("ringroute_id" + i + " = ", row.column(link.get(i))))
                .toList();
        return sql(
                "exists (select 1 from (",
                parents(path, "", not),
                ") ringroute_parents where ",
                join(" and ", equalities),
                ")");
    }

    /** A select of what the scope's children refer to. */
    private static Object parents(Path path, String distinct, String not) {
        List<Link> links = path.links();
        List<Object> select = new ArrayList<>(List.of("select " + distinct));
        List<Column> ids = links.get(0).parentColumns();
        for (int i = 0; i < ids.size(); i++) {
            select.add(sql(i == 0 ? "" : ", ", parent(0).column(ids.get(i)), " as ringroute_id" + i));
        }
        for (int step = 0; step < links.size(); step++) {
            Link link = links.get(step);
            select.add((step == 0 ? " from " : " join ") + link.parentSql() + " "
                    + parent(step).alias());
            for (int i = 0; step > 0 && i < link.columns().size(); i++) {
                select.add(sql(
                        i == 0 ? " on " : " and ",
                        parent(step).column(link.parentColumns().get(i)),
                        " = ",
                        parent(step - 1).column(link.columns().get(i))));
            }
        }
        return sql(select, " where " + not + "(", hasKey(path.keyed(), parent(links.size() - 1)), ")");
    }

    private static Stored parent(int step) {
        return new Stored("ringroute_parent" + step);
    }

    private static Object hasKey(Relation keyed, Row row) {
        return join(
                " and ",
                partsOf(keyed).stream()
                        .map(part -> sql(row.key(part.column()), " = ", part))
                        .toList());
    }

    /** A split key is no part of a scope's key. */
    static List<KeyPart> partsOf(Relation keyed) {
        Dataset dataset = Objects.requireNonNull(keyed.dataset());
        return IntStream.range(0, Objects.requireNonNull(dataset.key()).parts().size())
                .mapToObj(slot -> new KeyPart(dataset, keyed.key().get(slot), slot))
                .toList();
    }

    /** The number of parts in the key of a scope that can address the table. */
    int keyLength() {
        return partsOf(isChild() ? paths().get(0).keyed() : table).size();
    }

    /**
     * The condition that no row outside the scope has these values.
     *
     * @param name the table's name as SQL
     * @param correlated whether the values can name columns
     */
    Object noNeighbourHas(String name, Map<Column, Object> values, boolean correlated) {
        Row stored = new Stored("ringroute_stored");
        List<Object> columns = new ArrayList<>();
        List<Object> equalities = new ArrayList<>();
        values.forEach((column, value) -> {
            String renamed = "ringroute_column" + columns.size();
            columns.add(sql(stored.column(column), " as " + renamed));
            equalities.add(sql(correlated ? renamed : stored.column(column), " = ", value));
        });
        Object equal = join(" and ", equalities);
        // MySQL copies a subquery of the table that it writes, so the conditions go inside it wherever they can.
        return sql(
                "not exists (select 1 from (select ",
                join(", ", columns),
                " from " + name + " ringroute_stored where (",
                isOwn(stored),
                ") is not true",
                correlated
                        ? sql(") ringroute_neighbours where ", equal)
                        : sql(" and ", equal, " limit 1) ringroute_neighbours"),
                ")");
    }
}
