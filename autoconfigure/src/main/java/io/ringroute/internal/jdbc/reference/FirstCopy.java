package io.ringroute.internal.jdbc.reference;

import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.DbTable;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Compares a shard's reference tables with the home shard's, and gives it what it lacks. Where keyed rows may rely on a
 * row, that row is never deleted, nor changed in more than its timestamps, which migrations set on each shard.
 */
final class FirstCopy {

    private static final Log LOG = LogFactory.getLog(FirstCopy.class);

    private final Layout layout;
    private final Copy home;
    private final Copy other;
    private final Map<DbTable, Changes> differences = new LinkedHashMap<>();

    /** The tables that cannot be made equal, each with a sentence that says why. */
    final Map<DbTable, String> conflicts = new LinkedHashMap<>();

    /** Those of them that the shard has no schema for yet. */
    final Set<DbTable> missing = new HashSet<>();

    /** The names of the tables that the home shard has ever had in common with another. */
    final Set<String> everEqual = new HashSet<>();

    /** @param isOwner whether the shard owned keys before any rebalance that is under way */
    FirstCopy(Layout layout, List<DbTable> tables, Copy home, Copy other, boolean isOwner) {
        this.layout = layout;
        this.home = home;
        this.other = other;
        Register.entries(home).keySet().forEach(entry -> everEqual.add(entry.table()));
        boolean unused = !hasKeyedRows(other) && !(isOwner && hasKeyedRows(home));

        for (DbTable table : tables) {
            String conflict = layout.obstacle(table);
            if (conflict == null && !other.hasColumnsOf(table)) {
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
        return layout.schema().keyed().stream()
                .anyMatch(table -> shard.twinOf(table).isPresent() && shard.db.finds(table.sql));
    }

    private static boolean isIncidental(DbTable table, Column column) {
        return table.ignored.contains(column) || Copy.isTimestamp(column);
    }

    private @Nullable String compare(DbTable table, boolean unused, boolean isOwner) {
        Predicate<Column> incidental = column -> isIncidental(table, column);
        Changes changes = Changes.between(table, other.digests(table, incidental), home.digests(table, incidental));
        differences.put(table, changes);
        boolean onlyLacks = !isContradicted(changes) || !other.db.finds(table.sql);
        if (onlyLacks || (unused && (!isOwner || differsOnlyInGeneratedValues(table)))) {
            return null;
        }
        return "The reference table " + table + " on shard '" + other.db.shard + "' has "
                + changes.removed().size() + " rows that the home shard lacks, and "
                + changes.kept().size()
                + " with other values. Make them the same in Partitions.onShard(...), or list columns that may differ"
                + " under ignored-columns in ringroute.jdbc.tables. If it is no reference table, give it place=home or"
                + " place=local there.";
    }

    /** As after a migration that has inserted the same rows on each shard of a new installation. */
    private boolean differsOnlyInGeneratedValues(DbTable table) {
        Predicate<Column> generated = column -> isIncidental(table, column) || layout.isGenerated(table, column);
        return new HashSet<>(home.digests(table, generated).values())
                .containsAll(other.digests(table, generated).values());
    }

    private static boolean isContradicted(Changes changes) {
        return !changes.removed().isEmpty() || !changes.kept().isEmpty();
    }

    /** One sentence for each table that differs. */
    List<String> sentences() {
        return Stream.concat(
                        conflicts.values().stream(),
                        differences.keySet().stream()
                                .filter(this::isChanged)
                                .map(
                                        table -> "The reference table " + table + " on shard '" + other.db.shard
                                                + "' lacks rows of the home shard's. The next start of an instance copies them."))
                .toList();
    }

    /** As {@link #make}, in a transaction that has no other work, so that its foreign keys can be checked at the end. */
    void makeAlone() {
        if (other.db.dialect.ignoresForeignKeys()) {
            other.db.dialect.beginWriting(other.db, layout.schema());
        }
        other.db.dialect.deferring(other.db, this::make);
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
        for (DbTable table : afresh) {
            if (other.db.finds(table.sql)) {
                LOG.warn("Shard '" + other.db.shard + "' has no keyed rows yet, so its rows of the reference table "
                        + table + " are replaced by the home shard's.");
            }
            other.clear(table, layout.lateColumns(table));
        }
        afresh.forEach(other::empty);
        boolean again = !layout.triggers().isEmpty();
        for (DbTable table : differences.keySet()) {
            Changes changes = changesOf(table);
            if (!changes.kept().isEmpty() && !afresh.contains(table) && other.db.finds(table.sql)) {
                LOG.warn("Rows of the reference table " + table + " on shard '" + other.db.shard
                        + "' are given the home shard's timestamps.");
            }
            List<Column> late = layout.lateColumns(table);
            if (late.isEmpty()) {
                other.take(List.of(changes), home);
            } else {
                other.insertWithout(late, table, changes.added(), home);
                again = true;
            }
        }
        // This sets the late columns, and corrects what a trigger has changed in a table that was copied already.
        if (again) {
            differences.keySet().forEach(table -> other.take(List.of(changesOf(table)), home));
        }
    }

    private Changes changesOf(DbTable table) {
        return Changes.between(table, other.digests(table), home.digests(table));
    }

    /** Notes in the register which tables {@link #make} has made equal. */
    void register() {
        register(table -> true);
    }

    void registerWithoutCopying() {
        register(table -> !isChanged(table));
    }

    private void register(Predicate<DbTable> isEqual) {
        other.db.call(connection -> Register.distrust(
                connection, conflicts.keySet().stream().map(table -> table.name).toList()));
        differences.keySet().stream().filter(isEqual).forEach(table -> {
            Register.Entry entry = new Register.Entry(other.db.shard, table.name);
            Register.trust(home, entry);
            Register.trust(other, entry);
        });
    }
}
