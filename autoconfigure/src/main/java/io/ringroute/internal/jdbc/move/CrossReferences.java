package io.ringroute.internal.jdbc.move;

import io.ringroute.internal.rebalance.Refusal;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Finds references that a move would tear apart. */
record CrossReferences(Db db, Schema schema) {

    /** For a plan: the references by which some row refers to a row of another key. */
    List<String> betweenKeys() {
        return candidates()
                .filter(reference -> schema.ownership.moves(reference.from()) && leadsToAnotherKey(reference))
                .map(this::describe)
                .toList();
    }

    /** Refuses if a reference leads into or out of the selection. Deleting it could then fail, or cascade to a neighbour. */
    void requireNone(Selection selection) {
        candidates().forEach(reference -> {
            Sql child = selection.of(reference.from(), "c");
            Sql parent = selection.of(reference.to(), "p");
            if (db.finds(joined(reference), " where ", parent, " and ", child, " is not true")
                    || db.finds(joined(reference), " where ", child, " and ", parent, " is not true")) {
                throw new Refusal(describe(reference));
            }
        });
    }

    /**
     * As {@link #requireNone}, in a time that depends only on these few rows.
     *
     * @param referring whether to follow their own references, and not those to them
     */
    void requireNoneAt(
            Selection selection, DbTable table, List<Column> columns, List<List<Object>> values, boolean referring) {
        String alias = referring ? "c" : "p";
        candidates()
                .filter(reference -> table.equals(referring ? reference.from() : reference.to()))
                .forEach(reference -> {
                    Sql rows = db.dialect.among(
                            columns.stream()
                                    .map(column -> column.as(column.in(alias), column.type()))
                                    .toList(),
                            values);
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

    /** For a copy that was written with foreign keys turned off, as it may have been. */
    void requireSharedRows(Selection selection) {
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
                List<String> childKey = join(from, reference.from(), "c", childPath);
                List<String> parentKey = join(from, reference.to(), "p", parentPath);
                String differ = childKey.size() != parentKey.size()
                        ? "1 = 1"
                        : IntStream.range(0, childKey.size())
                                .mapToObj(i -> childKey.get(i) + " <> " + parentKey.get(i))
                                .collect(Collectors.joining(" or "));
                if (db.finds(from, " where ", differ)) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Joins the path's tables, and gives the key at its end. */
    private List<String> join(StringBuilder from, DbTable table, String alias, List<Reference> path) {
        if (path.isEmpty()) {
            return table.keyColumns.stream()
                    .limit(Objects.requireNonNull(table.key).parts().size())
                    .map(column -> column.kind() == Column.Kind.BINARY
                            ? column.in(alias)
                            : db.dialect.asText(column.in(alias)))
                    .toList();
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
