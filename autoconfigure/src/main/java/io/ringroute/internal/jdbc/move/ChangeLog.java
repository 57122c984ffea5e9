package io.ringroute.internal.jdbc.move;

import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.key.RecordKey;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/**
 * The entries that {@link Capture}'s triggers write. Each is deleted by the statement that reads it, so one whose
 * transaction commits late is simply read the next time.
 */
final class ChangeLog {

    static final String NAME = "ringroute_changes";

    /** In place of a handle's number: the entry has a key that may be new. */
    static final int KEY = -1;

    /** In place of a handle's number: the table was truncated. */
    static final int TRUNCATED = -2;

    /** Dead entries slow every reading, and autovacuum comes too seldom for a freeze. */
    private static final int VACUUM_AFTER = 2000;

    private final Db db;
    private final Schema schema;
    private long dead;

    ChangeLog(Db db, Schema schema) {
        this.db = db;
        this.schema = schema;
    }

    void takeKeys(Consumer<RecordKey> action) {
        for (int i = 0; i < schema.parentsFirst.size(); i++) {
            DbTable table = schema.parentsFirst.get(i);
            if (table.key != null) {
                String columns = Sql.list(
                        table.keyColumns,
                        column -> "vals[" + (table.keyColumns.indexOf(column) + 1) + "]::" + column.type() + " as "
                                + column.sql());
                db.forEach(
                        Sql.of(
                                "with taken as (delete from ",
                                NAME,
                                " where handle = ",
                                KEY,
                                " and tab = ",
                                i,
                                " returning vals) select ",
                                table.selectKey("t"),
                                " from (select distinct ",
                                columns,
                                " from taken) t"),
                        row -> Optional.ofNullable(table.keys().read(row, 1)).ifPresent(action));
            }
        }
    }

    /** Passes each changed row to {@link Differences#examine}, in the snapshot in which the entries are read. */
    void takeChanges(Differences differences) {
        Map<List<Integer>, List<List<Object>>> batches = new HashMap<>();
        BiConsumer<List<Integer>, List<List<Object>>> examine = (slot, batch) -> {
            DbTable table = schema.parentsFirst.get(slot.get(0));
            if (!batch.isEmpty()) {
                differences.examine(table, schema.handles(table).get(slot.get(1)), List.copyOf(batch));
            }
            batch.clear();
        };
        db.forEach(
                Sql.of(
                        "with taken as (delete from ",
                        NAME,
                        " where handle <> ",
                        KEY,
                        " returning *) select tab, handle, vals, count(*) from taken group by 1, 2, 3"),
                row -> {
                    dead += row.getLong(4);
                    if (row.getInt(2) == TRUNCATED) {
                        throw new Differences.TooMany();
                    }
                    List<Integer> slot = List.of(row.getInt(1), row.getInt(2));
                    Object[] values = (Object[]) row.getArray(3).getArray();
                    List<List<Object>> batch = batches.computeIfAbsent(slot, absent -> new ArrayList<>());
                    if (Arrays.stream(values).allMatch(Objects::nonNull)
                            && batch.add(List.of(values))
                            && batch.size() >= Db.BATCH) {
                        examine.accept(slot, batch);
                    }
                });
        batches.forEach(examine);
    }

    /** Discards the logged changes, for a snapshot that is about to be copied whole. */
    void dropChanges() {
        dead += db.update(Sql.of("delete from ", NAME, " where handle <> ", KEY));
    }

    /** Call between transactions. */
    void vacuumIfDue() {
        if (dead >= VACUUM_AFTER) {
            dead = 0;
            Capture.outsideTransaction(db, "vacuum (truncate false, skip_locked) " + NAME);
        }
    }
}
