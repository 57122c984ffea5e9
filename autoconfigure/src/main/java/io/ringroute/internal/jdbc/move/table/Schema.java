package io.ringroute.internal.jdbc.move.table;

import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.key.KeyDefinition;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One shard's tables as a move sees them, and the order in which their foreign keys let rows be written. */
public final class Schema {

    public final Map<String, KeyDefinition> keys;
    public final List<Table> listed;
    public final List<DbTable> tables;

    public final List<Reference> references;
    public final Ownership ownership;

    /** The tables that move. */
    public final List<DbTable> parentsFirst = new ArrayList<>();

    /** What reading the schema has found to stand in the way of any move. */
    public final List<String> problems;

    /** The foreign keys that the order respects. Each of the others closes a cycle. */
    private final List<Reference> respected = new ArrayList<>();

    private final Map<DbTable, Set<Column>> late = new HashMap<>();

    Schema(
            Map<String, KeyDefinition> keys,
            List<Table> listed,
            List<DbTable> tables,
            List<Reference> references,
            Ownership ownership,
            boolean ignoresForeignKeys,
            List<String> problems) {
        this.keys = keys;
        this.listed = listed;
        this.tables = tables;
        this.references = references;
        this.ownership = ownership;
        this.problems = problems;
        references.stream()
                .filter(reference ->
                        reference.enforced() && ownership.moves(reference.from()) && ownership.moves(reference.to()))
                .sorted(Comparator.comparing(reference -> reference.deferrable() || canWait(reference)))
                .forEach(reference -> {
                    if (!reaches(reference.to(), reference.from(), new HashSet<>())) {
                        respected.add(reference);
                    } else if (!ignoresForeignKeys && !reference.deferrable()) {
                        putOff(reference);
                    }
                });
        ownership.tables().forEach(this::place);
    }

    private static boolean canWait(Reference reference) {
        return !reference.optionalColumns().isEmpty()
                && !reference.from().primaryKey.isEmpty();
    }

    private void putOff(Reference reference) {
        if (canWait(reference)) {
            late.computeIfAbsent(reference.from(), table -> new LinkedHashSet<>())
                    .addAll(reference.optionalColumns());
        } else {
            problems.add(
                    "The foreign key from " + reference
                            + " closes a cycle, so its rows cannot be written one after another. Make it deferrable, or make its column nullable in a table with a primary key.");
        }
    }

    private boolean reaches(DbTable from, DbTable to, Set<DbTable> seen) {
        return from.equals(to) || (seen.add(from) && parentsOf(from).anyMatch(parent -> reaches(parent, to, seen)));
    }

    private Stream<DbTable> parentsOf(DbTable table) {
        return respected.stream()
                .filter(reference -> reference.from().equals(table))
                .map(Reference::to);
    }

    private void place(DbTable table) {
        if (!parentsFirst.contains(table)) {
            parentsOf(table).forEach(this::place);
            parentsFirst.add(table);
        }
    }

    public List<DbTable> childrenFirst() {
        List<DbTable> order = new ArrayList<>(parentsFirst);
        Collections.reverse(order);
        return order;
    }

    /** The columns that stay empty until every table has its rows. */
    public List<Column> lateColumns(DbTable table) {
        return List.copyOf(late.getOrDefault(table, Set.of()));
    }

    /** The sets of columns by which changed rows are found again: the primary key, or else those that name an owner. */
    public List<List<Column>> handles(DbTable table) {
        return table.primaryKey.isEmpty()
                ? ownership.owners(table).stream()
                        .map(Reference::columns)
                        .distinct()
                        .toList()
                : List.of(table.primaryKey);
    }

    public List<DbTable> keyed() {
        return parentsFirst.stream().filter(table -> table.key != null).toList();
    }

    /** The tables that must be the same on every shard: those declared so, and those that moving rows refer to, directly or not. */
    public Set<DbTable> referenceTables() {
        Set<DbTable> found = new LinkedHashSet<>();
        tables.stream()
                .filter(table -> table.place == Distribution.REFERENCE && !ownership.moves(table))
                .forEach(found::add);
        for (int known = -1; known < found.size(); ) {
            known = found.size();
            for (Reference reference : references) {
                if ((ownership.moves(reference.from()) || found.contains(reference.from()))
                        && !ownership.moves(reference.to())) {
                    found.add(reference.to());
                }
            }
        }
        return found;
    }

    /** Whether the table has a column for each part of some table's key, going by names such as tenant and tenant_id. */
    public boolean hasKeyColumns(DbTable table) {
        Set<String> stems =
                table.columns.stream().map(column -> stem(column.name())).collect(Collectors.toSet());
        return keyed().stream()
                .anyMatch(keyed -> keyed.keyColumns.stream()
                        .limit(keyed.keys().definition().parts().size())
                        .map(column -> stem(column.name()))
                        .map(stem -> stem.isEmpty() ? stem(keyed.listed.name()) : stem)
                        .allMatch(stem -> !stem.isEmpty() && stems.contains(stem)));
    }

    private static String stem(String name) {
        return name.toLowerCase(Locale.ROOT)
                .replaceAll("(^|_)(key|code|name|no|number|ref|slug|uuid)$|_|id$", "")
                .replaceFirst("s$", "");
    }

    public Optional<DbTable> named(String name) {
        return tables.stream().filter(table -> table.name.equals(name)).findFirst();
    }
}
