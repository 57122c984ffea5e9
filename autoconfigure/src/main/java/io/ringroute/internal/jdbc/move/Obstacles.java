package io.ringroute.internal.jdbc.move;

import io.ringroute.internal.key.KeyText;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds what cannot be moved safely from one shard to another. */
final class Obstacles {

    static final int MAX_PATHS = 32;

    private final Db source;
    private final Db target;
    private final Schema from;
    private final Schema to;
    private final List<String> found = new ArrayList<>();

    Obstacles(Db source, Schema from, Db target, Schema to) {
        this.source = source;
        this.from = from;
        this.target = target;
        this.to = to;
    }

    static String firing(String trigger) {
        return "has the trigger or rule " + KeyText.quote(trigger)
                + ", which would fire for rows that are only being moved. Drop or disable it for the rebalance.";
    }

    /** @param isData whether a table's rows are the application's */
    List<String> find(boolean sourceIsHome, Predicate<DbTable> isData) {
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
            from.parentsFirst.forEach(table -> to.named(table.name).ifPresent(twin -> checkNumbering(table, twin)));
            found.addAll(new CrossReferences(source, from).betweenKeys());
            from.tables.stream()
                    .filter(table -> !from.ownership.moves(table) && !from.mapped.contains(table) && isData.test(table))
                    .forEach(table -> checkLeftBehind(table, sourceIsHome));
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
        if (from.ownership.paths(table).size() > MAX_PATHS) {
            add(
                    table,
                    source,
                    "can get its key in more than " + MAX_PATHS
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

    private void checkNumbering(DbTable table, DbTable twin) {
        for (Column column : twin.columns) {
            if (column.identity() && twin.indexes.contains(new DbTable.Index(List.of(column.name()), true))) {
                target.dialect
                        .numbering(target, twin, column)
                        .filter(ids -> source.finds(
                                table.sql,
                                " where ",
                                column.sql(),
                                " >= ",
                                ids.next(),
                                " and ",
                                column.sql(),
                                " < ",
                                ids.until(),
                                " and mod(",
                                column.sql(),
                                " - (",
                                ids.next(),
                                "), ",
                                ids.step(),
                                ") = 0"))
                        .ifPresent(ids -> add(
                                table,
                                target,
                                "numbers its column " + column + " from " + ids.next()
                                        + " on, and so would run into numbers that '" + source.shard
                                        + "' has used. Give each shard numbers of its own."));
            }
        }
    }

    /** Plain SQL in a scope may have filled a table that no key is recorded for. One that is alike on all shards is a lookup table. */
    private void checkLeftBehind(DbTable table, boolean sourceIsHome) {
        boolean looksKeyed = from.parentsFirst.stream()
                .anyMatch(keyed -> keyed.key != null
                        && keyed.keyColumns.stream()
                                .limit(keyed.key.parts().size())
                                .allMatch(column -> !keyed.primaryKey.equals(List.of(column))
                                        && table.column(column.sql()).isPresent()));
        if ((sourceIsHome && !looksKeyed) || !source.dialect.mayRead(source, table)) {
            return;
        }
        long rows = count(source, table);
        if (rows > 0
                && rows != to.named(table.name).map(twin -> count(target, twin)).orElse(0L)) {
            add(
                    table,
                    source,
                    "has rows that would be left behind: it has no key, and no foreign key to a table with one. Map it to an entity with a @PartitionKey, or to one without if it is to stay. Or add the foreign key.");
        }
    }

    private static long count(Db db, DbTable table) {
        return db.list(Sql.of("select count(*) from ", table.sql), row -> row.getLong(1))
                .get(0);
    }

    private void add(DbTable table, Db db, String rest) {
        found.add("The table " + table + " on shard '" + db.shard + "' " + rest);
    }
}
