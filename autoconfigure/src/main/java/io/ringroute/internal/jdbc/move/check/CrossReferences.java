package io.ringroute.internal.jdbc.move.check;

import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Dialect;
import io.ringroute.internal.jdbc.move.table.Reference;
import io.ringroute.internal.jdbc.move.table.Rows;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.Selection;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.rebalance.store.Refusal;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Finds references that a move would tear apart. */
public record CrossReferences(Db db, Schema schema) {

    /** For a plan: the references that join a row of one key to a row of another, or to a child row that has no key. */
    List<String> betweenKeys() {
        Selection keyed = Selection.ofEveryKey(db.dialect, schema);
        return candidates()
                .filter(reference -> schema.ownership.moves(reference.from())
                        && (leadsToAnotherKey(reference) || crosses(reference, keyed)))
                .map(this::describe)
                .toList();
    }

    /** Refuses if a reference leads into or out of the selection. Deleting it could then fail, or cascade to a neighbour. */
    public void requireNone(Selection selection) {
        candidates().forEach(reference -> {
            if (crosses(reference, selection)) {
                throw new Refusal(describe(reference));
            }
        });
    }

    private boolean crosses(Reference reference, Selection selection) {
        Sql child = selection.of(reference.from(), "c");
        Sql parent = selection.of(reference.to(), "p");
        return db.finds(joined(reference), " where ", parent, " and ", child, " is not true")
                || db.finds(joined(reference), " where ", child, " and ", parent, " is not true");
    }

    /**
     * As {@link #requireNone}, in a time that depends only on these few rows.
     *
     * @param referring whether to follow their own references, and not those to them
     */
    public void requireNoneAt(
            Selection selection, DbTable table, List<Column> columns, List<List<Object>> values, boolean referring) {
        String alias = referring ? "c" : "p";
        candidates()
                .filter(reference -> table.equals(referring ? reference.from() : reference.to()))
                .forEach(reference -> {
                    Sql rows = Rows.among(db, alias, columns, values);
                    if (db.finds(
                            joined(reference),
                            " where ",
                            rows,
                            " and ",
                            selection.filter(reference.from(), "c"),
                            " <> ",
                            selection.filter(reference.to(), "p"))) {
                        throw new Refusal(describe(reference));
                    }
                });
    }

    /**
     * Refuses if a selected row refers to a missing row of a table that does not move. The copy may have been written
     * with foreign keys turned off.
     */
    public void requireSharedRows(Selection selection) {
        for (Reference reference : schema.references) {
            if (reference.enforced()
                    && schema.ownership.moves(reference.from())
                    && !schema.ownership.moves(reference.to())
                    && db.finds(
                            reference.from().sql,
                            " c where ",
                            selection.of(reference.from(), "c"),
                            Sql.of(reference.columns().stream()
                                    .map(column -> " and " + column.in("c") + " is not null")
                                    .toArray()),
                            " and not exists (select 1 from ",
                            reference.to().sql,
                            " p where ",
                            reference.matches("c", "p"),
                            ")")) {
                throw new Refusal("Shard '" + db.shard + "' lacks rows of " + reference.to() + " that "
                        + reference.from() + " refers to. Put them on every shard.");
            }
        }
    }

    private Stream<Reference> candidates() {
        return schema.references.stream().filter(schema.ownership::mayCross);
    }

    private boolean leadsToAnotherKey(Reference reference) {
        for (List<Reference> childPath : schema.ownership.paths(reference.from())) {
            for (List<Reference> parentPath : schema.ownership.paths(reference.to())) {
                StringBuilder from = new StringBuilder(joined(reference));
                Root child = join(from, reference.from(), "c", childPath);
                Root parent = join(from, reference.to(), "p", parentPath);
                if (differ(from.toString(), child, parent)) {
                    return true;
                }
            }
        }
        return false;
    }

    /** A table with a key, as a query names it. */
    private record Root(DbTable table, String alias) {

        List<String> keyTexts(Dialect dialect) {
            return table.keyColumns.stream()
                    .limit(table.keys().definition().parts().size())
                    .map(column -> column.kind() == Column.Kind.BINARY
                            ? column.in(alias)
                            : dialect.asExactText(column.in(alias)))
                    .toList();
        }
    }

    /** Two tables may store one key in two ways, so rows whose columns differ have their keys compared. */
    private boolean differ(String from, Root child, Root parent) {
        List<String> ours = child.keyTexts(db.dialect);
        List<String> theirs = parent.keyTexts(db.dialect);
        boolean comparable = ours.size() == theirs.size()
                && IntStream.range(0, ours.size())
                        .allMatch(i -> child.table().keyColumns.get(i).kind()
                                == parent.table().keyColumns.get(i).kind());
        String unequal = comparable
                ? IntStream.range(0, ours.size())
                        .mapToObj(i -> ours.get(i) + " <> " + theirs.get(i))
                        .collect(Collectors.joining(" or "))
                : "1 = 1";
        AtomicBoolean found = new AtomicBoolean();
        db.forEach(
                Sql.of(
                        "select distinct ",
                        child.table().selectKey(child.alias()),
                        ", ",
                        parent.table().selectKey(parent.alias()),
                        " from ",
                        from,
                        " where ",
                        unequal),
                row -> {
                    RecordKey one = child.table().keys().read(row, 1);
                    RecordKey other = parent.table()
                            .keys()
                            .read(row, 1 + child.table().keyColumns.size());
                    found.compareAndSet(
                            false, one != null && other != null && !one.key().equals(other.key()));
                });
        return found.get();
    }

    /** Joins the path's tables, and gives the one at its end. */
    private static Root join(StringBuilder from, DbTable table, String alias, List<Reference> path) {
        if (path.isEmpty()) {
            return new Root(table, alias);
        }
        Reference step = path.get(0);
        from.append(" join ")
                .append(step.to().sql)
                .append(" ")
                .append(alias)
                .append("_up on ")
                .append(step.matches(alias, alias + "_up"));
        return join(from, step.to(), alias + "_up", path.subList(1, path.size()));
    }

    private static String joined(Reference reference) {
        return reference.from().sql + " c join " + reference.to().sql + " p on " + reference.matches("c", "p");
    }

    private String describe(Reference reference) {
        return "On shard '" + db.shard + "', the reference from " + reference
                + " joins rows that do not have the same key, so a move would part them. Give both the same key, or drop the foreign key and refer by id.";
    }
}
