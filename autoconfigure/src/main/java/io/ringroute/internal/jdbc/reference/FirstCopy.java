package io.ringroute.internal.jdbc.reference;

import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.SchemaReader;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Compares a shard's reference tables with the home shard's, and gives it what it lacks. Where keyed rows may rely on a
 * row, that row is never deleted, nor changed in more than its timestamps, which migrations set on each shard.
 */
final class FirstCopy {

    private final Layout layout;
    private final Copy home;
    private final Copy other;
    private final Map<DbTable, Changes> differences = new LinkedHashMap<>();

    /** The tables that cannot be made equal, each with a sentence that says why. */
    final Map<DbTable, String> conflicts = new LinkedHashMap<>();

    /** Those of them that the shard has no schema for yet. */
    final Set<DbTable> missing = new HashSet<>();

    /** @param isOwner whether the shard owned keys before any rebalance that is under way */
    FirstCopy(Layout layout, List<DbTable> tables, Copy home, Copy other, boolean isOwner) {
        this.layout = layout;
        this.home = home;
        this.other = other;
        boolean unused = !hasKeyedRows(other) && !(isOwner && hasKeyedRows(home));
        List<Table> listed = SchemaReader.list(other.db);
        for (DbTable table : tables) {
            String conflict = layout.obstacle(table);
            if (conflict == null && !hasColumns(table, listed)) {
                missing.add(table);
                conflict = "Shard '" + other.db.shard + "' lacks the reference table " + table
                        + ", or a column of it. Run the migrations that the home shard has had.";
            } else if (conflict == null) {
                conflict = compare(table, unused, isOwner);
            }
            conflict = conflict != null
                    ? conflict
                    : layout.parentsOf(table)
                            .filter(parent -> conflicts.containsKey(parent) && isChanged(table))
                            .map(conflicts::get)
                            .findFirst()
                            .orElse(null);
            if (conflict != null) {
                conflicts.put(table, conflict);
                differences.remove(table);
            }
        }
    }

    private boolean isChanged(DbTable table) {
        return differences.containsKey(table) && !differences.get(table).isEmpty();
    }

    private boolean hasKeyedRows(Copy shard) {
        List<Table> listed = SchemaReader.list(shard.db);
        return layout.schema().keyed().stream()
                .anyMatch(table -> twinOf(table, listed).isPresent() && shard.db.finds(table.sql));
    }

    /** Shards may differ in the name of their own schema. */
    private Optional<Table> twinOf(DbTable table, List<Table> listed) {
        return listed.stream()
                .filter(each -> each.name().equals(table.listed.name()))
                .min(Comparator.comparing(each -> !each.equals(table.listed)));
    }

    private boolean hasColumns(DbTable table, List<Table> listed) {
        return twinOf(table, listed)
                .filter(twin -> other.db.dialect.columns(other.db, twin, table.sql).stream()
                        .map(Column::name)
                        .toList()
                        .containsAll(table.columns.stream().map(Column::name).toList()))
                .isPresent();
    }

    private @Nullable String compare(DbTable table, boolean unused, boolean isOwner) {
        Predicate<Column> incidental = column -> table.ignored.contains(column)
                || column.type().toLowerCase(Locale.ROOT).matches("(timestamp|datetime).*");
        Changes changes = Changes.between(table, other.digests(table, incidental), home.digests(table, incidental));
        differences.put(table, changes);
        boolean onlyLacks = !isContradicted(changes) || !other.db.finds(table.sql);
        if (onlyLacks
                || (unused
                        && (!isOwner
                                || changes.removed().size() <= changes.added().size()))) {
            return null;
        }
        return "The reference table " + table + " on shard '" + other.db.shard + "' has "
                + changes.removed().size()
                + " rows that the home shard lacks, and " + changes.kept().size() + " with other values. Make them the"
                + " same in Partitions.onShard(...), or list columns that may differ under ignored-columns in"
                + " ringroute.jdbc.tables. If it is no reference table, give it place=home or place=local there.";
    }

    private static boolean isContradicted(Changes changes) {
        return !changes.removed().isEmpty() || !changes.kept().isEmpty();
    }

    /** Makes the tables with no conflict equal. */
    void make() {
        // Rows that were numbered otherwise clash in unique columns, so such a table starts afresh, as do its children.
        List<DbTable> afresh = new ArrayList<>();
        differences.forEach((table, changes) -> {
            if ((isContradicted(changes) && !table.primaryKey.isEmpty())
                    || layout.parentsOf(table).anyMatch(afresh::contains)) {
                afresh.add(0, table);
            }
        });
        afresh.forEach(other::empty);
        // A trigger may change a table that has been copied already.
        for (int pass = layout.triggers().isEmpty() ? 1 : 2; pass > 0; pass--) {
            for (DbTable table : differences.keySet()) {
                other.take(List.of(Changes.between(table, other.digests(table), home.digests(table))), home);
            }
        }
    }

    /** Notes in the register which tables are equal. Call once they are sure to be. */
    void register() {
        Stream.concat(differences.keySet().stream(), conflicts.keySet().stream())
                .forEach(table -> {
                    Register.Entry entry = new Register.Entry(other.db.shard, table.name);
                    Register.remove(home, entry);
                    if (!conflicts.containsKey(table)) {
                        Register.add(home, entry);
                    }
                });
    }
}
