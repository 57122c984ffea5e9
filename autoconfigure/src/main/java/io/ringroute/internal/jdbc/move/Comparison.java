package io.ringroute.internal.jdbc.move;

import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Digest;
import io.ringroute.internal.jdbc.move.table.Rows;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.Selection;
import io.ringroute.internal.jdbc.move.table.Values;
import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.rebalance.store.Throttle;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Compares a whole chunk with its copy, in memory that does not depend on its size. */
record Comparison(Schema schema, Selection chunk, Rows source, Rows target, Throttle throttle) {

    boolean differsIn(DbTable table) {
        return !sums(source, table).equals(sums(target, table));
    }

    /** Passes every row that may differ to {@link Differences#examine}. */
    void report(Differences differences) {
        for (DbTable table : schema.parentsFirst) {
            Map<Integer, Digest> wanted = sums(source, table);
            Map<Integer, Digest> copied = sums(target, table);
            if (wanted.equals(copied)) {
                continue;
            }
            Map<List<Column>, Set<List<Object>>> suspects = new HashMap<>();
            for (Rows side : List.of(source, target)) {
                forEachRow(side, table, row -> {
                    int bucket = Digest.of(table, row).bucket();
                    if (!Objects.equals(wanted.get(bucket), copied.get(bucket))) {
                        schema.handles(table)
                                .forEach(handle -> note(
                                        suspects.computeIfAbsent(handle, absent -> new HashSet<>()),
                                        Values.tuple(table, handle, row)));
                    }
                });
            }
            suspects.forEach(
                    (handle, values) -> Values.inBatches(values, batch -> differences.examine(table, handle, batch)));
        }
    }

    /**
     * Refuses rows that cannot be looked up by their own id, because catching up and deleting would miss them too. Only
     * ids of unusual types or collations are tried.
     */
    void requireFindable() {
        for (DbTable table : schema.parentsFirst) {
            schema.handles(table).stream()
                    .filter(handle -> handle.stream().anyMatch(Comparison::isRare))
                    .forEach(handle ->
                            source.read(table, chunk.of(table, "t"), rows -> requireFound(table, handle, rows)));
        }
    }

    private static boolean isRare(Column column) {
        return column.kind() == Column.Kind.OTHER || !column.foreignCollation().isEmpty();
    }

    private void requireFound(DbTable table, List<Column> handle, List<List<@Nullable Object>> rows) {
        throttle.check();
        Set<List<Object>> missing = Values.tuples(table, handle, rows);
        Db db = target.db;
        if (!missing.isEmpty()) {
            db.forEach(
                    Rows.select(db, table, handle, Rows.among(db, handle, List.copyOf(missing))),
                    row -> missing.remove(Rows.tuple(db, handle, row)));
        }
        if (!missing.isEmpty()) {
            throw new Refusal("Rows of " + table + " on shard '" + db.shard + "' cannot be found by their own " + handle
                    + ". Give the table a primary key of integers, UUIDs or text.");
        }
    }

    private static void note(Set<List<Object>> suspects, @Nullable List<Object> values) {
        if (values != null && suspects.add(values)) {
            Differences.requireFewEnough(suspects.size());
        }
    }

    private Map<Integer, Digest> sums(Rows side, DbTable table) {
        return side.sums(table, chunk.of(table, "t"), row -> Digest.of(table, row), throttle::check);
    }

    private void forEachRow(Rows side, DbTable table, Consumer<List<@Nullable Object>> action) {
        side.read(table, chunk.of(table, "t"), rows -> {
            throttle.check();
            rows.forEach(action);
        });
    }
}
