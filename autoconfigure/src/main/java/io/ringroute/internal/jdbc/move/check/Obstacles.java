package io.ringroute.internal.jdbc.move.check;

import io.ringroute.internal.jdbc.ids.Ids;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Ownership;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.SchemaReader;
import io.ringroute.internal.jdbc.move.table.Selection;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkKeys;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds what cannot be moved safely from one shard to another. */
public final class Obstacles {

    private static final int SAMPLED_KEYS = 100;

    private final Db source;
    private final Db target;
    private final Schema from;
    private final Schema to;
    private final Ids ids;
    private final List<String> found = new ArrayList<>();

    public Obstacles(Db source, Schema from, Db target, Schema to, Ids ids) {
        this.source = source;
        this.from = from;
        this.target = target;
        this.to = to;
        this.ids = ids;
    }

    /** Returns the obstacles as sentences. {@code isData} says whether a table's rows are the application's, and {@code isCopied} whether the mover can make a reference table equal. */
    public List<String> find(boolean sourceIsHome, Predicate<DbTable> isData, Predicate<DbTable> isCopied) {
        if (!source.dialect.getClass().equals(target.dialect.getClass())) {
            return List.of("Shards '" + source.shard + "' and '" + target.shard
                    + "' are different kinds of database. Use one kind.");
        }
        found.addAll(from.problems);
        for (DbTable table : from.parentsFirst) {
            checkShape(table);
            source.dialect.obstacles(source, table, true).forEach(obstacle -> add(table, source, obstacle));
            to.named(table.name)
                    .ifPresentOrElse(
                            twin -> compare(table, twin),
                            () -> add(
                                    table,
                                    target,
                                    "is missing. Create it, with the migrations that the other shards have had."));
        }
        from.references.stream()
                .filter(reference -> from.ownership.moves(reference.to()) && !from.ownership.moves(reference.from()))
                .forEach(reference -> add(
                        reference.from(),
                        source,
                        "has no key and does not move, but refers to " + reference.to()
                                + ", whose rows do. Give it the same @PartitionKey, or drop the foreign key."));
        // The rest reads rows, which what has been found so far may forbid.
        if (found.isEmpty()) {
            from.parentsFirst.forEach(table -> new NumberClashes(source, target, ids)
                    .find(table, to.named(table.name).orElseThrow(), Sql.ALWAYS)
                    .forEach(clash -> add(table, target, clash)));
            from.keyed().forEach(this::checkSelectable);
            found.addAll(new CrossReferences(source, from).betweenKeys());
            StayingRows staying = new StayingRows(source, from, target, to);
            Set<DbTable> references = from.referenceTables();
            for (DbTable table : from.tables) {
                Optional<String> obstacle = Optional.empty();
                if (from.ownership.moves(table)) {
                    obstacle = staying.ofMoving(table);
                } else if (references.contains(table) && source.dialect.mayRead(source, table)) {
                    obstacle = staying.ofReference(table).filter(difference -> !isCopied.test(table));
                } else if (table.place == null && isData.test(table) && source.dialect.mayRead(source, table)) {
                    obstacle = staying.ofUnknown(table, sourceIsHome);
                }
                obstacle.ifPresent(text -> add(table, source, text));
            }
        }
        return found;
    }

    private void checkShape(DbTable table) {
        if (table.primaryKey.isEmpty()
                && (table.key != null
                        || from.references.stream()
                                .anyMatch(reference -> reference.to().equals(table)))) {
            add(table, source, "has no primary key, so its changed rows cannot be told apart. Add one.");
        }
        if (from.ownership.paths(table).size() > Ownership.MAX_PATHS) {
            add(
                    table,
                    source,
                    "can get its key in more than " + Ownership.MAX_PATHS
                            + " ways. Give it a key, or a parent that is NOT NULL.");
        }
    }

    private void compare(DbTable table, DbTable twin) {
        Set<String> ours = describe(table);
        Set<String> theirs = describe(twin);
        List<String> unequal = Stream.concat(ours.stream(), theirs.stream())
                .filter(column -> !ours.contains(column) || !theirs.contains(column))
                .toList();
        if (!unequal.isEmpty()) {
            add(
                    table,
                    target,
                    "differs from that on '" + source.shard + "' in the columns " + unequal
                            + ". Run the same migrations on both.");
        }
        target.call(connection -> SchemaReader.readIndexes(connection, twin));
        table.indexes.stream()
                .filter(index -> !twin.indexes.contains(index))
                .forEach(index -> add(
                        table,
                        target,
                        "lacks the " + (index.unique() ? "unique " : "") + "index on " + index.parts()
                                + " that it has on '" + source.shard + "'. Create it."));
        target.dialect.obstacles(target, twin, false).forEach(obstacle -> add(twin, target, obstacle));
    }

    private static Set<String> describe(DbTable table) {
        return table.columns.stream()
                .map(column -> column.name() + " " + column.type() + (column.computed() ? " generated" : ""))
                .collect(Collectors.toCollection(TreeSet::new));
    }

    /** Asks for a few rows by the keys that are read from them, since a move leaves whatever it cannot select that way. */
    private void checkSelectable(DbTable table) {
        for (int attempt = 0; attempt < 2; attempt++) {
            Set<RecordKey> keys = new HashSet<>();
            source.forEach(
                    Sql.of("select ", table.selectKey("t"), " from ", table.sql, " t limit ", SAMPLED_KEYS),
                    row -> Optional.ofNullable(table.keys().read(row, 1)).ifPresent(keys::add));
            // A second attempt covers rows that were deleted between the two queries.
            if (keys.isEmpty()
                    || source.finds(
                            table.sql,
                            " t where ",
                            Selection.ofKeyed(source.dialect, ChunkKeys.exactly(keys))
                                    .of(table, "t"))) {
                return;
            }
        }
        add(
                table,
                source,
                "stores its key in a way that its rows cannot be selected by: "
                        + table.keyColumns.stream()
                                .map(column -> column + " " + column.type())
                                .toList() + ". Use a column of text, integers, UUIDs, dates or bytes.");
    }

    private void add(DbTable table, Db db, String rest) {
        found.add("The table " + table + " on shard '" + db.shard + "' " + rest);
    }
}
