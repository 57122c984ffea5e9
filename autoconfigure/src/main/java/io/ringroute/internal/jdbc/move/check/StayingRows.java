package io.ringroute.internal.jdbc.move.check;

import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.Selection;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.jdbc.move.table.Values;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkKeys;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;

/** Finds the rows that a move would leave on its source although the keys that leave need them. */
record StayingRows(Db source, Schema from, Db target, Schema to) {

    private static final String SETTING = " in ringroute.jdbc.tables.";
    private static final int SAMPLED_ROWS = 500;
    private static final int SAMPLED_LENGTH = 200;

    /** What is wrong with a table that moves, as the end of a sentence that begins with its name. */
    Optional<String> ofMoving(DbTable table) {
        if (table.linked || !from.ownership.mayLackParent(table)) {
            return Optional.empty();
        } else if (from.hasKeyColumns(table)) {
            return Optional.of(
                    "has a column like a key's, but only its rows with a parent would move. Give its key, or its parent if the other rows are to stay,"
                            + SETTING);
        }
        return source.finds(Selection.parentless(source.dialect, from, table))
                ? Optional.of(
                        "has rows without a parent, which would be left behind. Give its key, or its parent if those rows are to stay,"
                                + SETTING)
                : Optional.empty();
    }

    /**
     * The obstacle if the target's copy of a reference table differs, which would change the meaning of the moved rows.
     */
    Optional<String> ofReference(DbTable table) {
        TableComparison comparison = compare(table);
        if (comparison.findsAll()) {
            return Optional.empty();
        }
        return Optional.of(
                "is a reference table, but '" + target.shard + "' lacks " + comparison.missing + " of its rows"
                        + (comparison.different == 0
                                ? ". Put them on every shard."
                                : ", and has " + comparison.different + " that differ in " + comparison.columns
                                        + ". Make them the same on every shard, or list columns that may differ under ignored-columns"
                                        + SETTING));
    }

    /**
     * The obstacle for a table with no entity, parent or setting, which plain SQL in a scope may have filled with a
     * key's rows. On the home shard that is assumed only if the table looks keyed. A table whose rows the target has
     * too is a lookup table, and no obstacle.
     */
    Optional<String> ofUnknown(DbTable table, boolean sourceIsHome) {
        boolean named = from.hasKeyColumns(table);
        boolean safe = source.finds(table.sql)
                ? (sourceIsHome && !named && !holdsKeys(table))
                        || compare(table).findsAll()
                : !named;
        return safe
                ? Optional.empty()
                : Optional.of(
                        "has rows that would be left behind, or a column like a key's: it has no entity, and no foreign key to a table with a key. Give its key, its parent or its place"
                                + SETTING);
    }

    private TableComparison compare(DbTable table) {
        return new TableComparison(table, source, from, target, to);
    }

    /** Whether some of the table's first rows hold a text that is a stored key. A number would match by chance. */
    private boolean holdsKeys(DbTable table) {
        List<DbTable> keyed = from.keyed().stream()
                .filter(each -> each.keyColumns.get(0).kind() != Column.Kind.INTEGER
                        || each.keys().isConverted())
                .toList();
        Set<RecordKey> values = new HashSet<>();
        for (Column column : table.stored) {
            if (Set.of(Column.Kind.TEXT, Column.Kind.PADDED_TEXT, Column.Kind.UUID)
                    .contains(column.kind())) {
                String text = source.dialect.asText(column.in("t"));
                source.texts(Sql.of(
                                "select ",
                                text,
                                " from ",
                                table.sql,
                                " t where char_length(",
                                text,
                                ") between 1 and ",
                                SAMPLED_LENGTH,
                                " limit ",
                                SAMPLED_ROWS))
                        .forEach(value -> values.add(new RecordKey(value, null)));
            }
        }
        AtomicBoolean found = new AtomicBoolean();
        Values.inBatches(values, batch -> {
            Selection selection = Selection.ofKeyed(source.dialect, new ChunkKeys(Set.copyOf(batch), key -> false));
            found.set(found.get()
                    || keyed.stream().anyMatch(each -> source.finds(each.sql, " t where ", selection.of(each, "t"))));
        });
        return found.get();
    }
}
