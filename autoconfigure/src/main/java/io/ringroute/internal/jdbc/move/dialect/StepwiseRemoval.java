package io.ringroute.internal.jdbc.move.dialect;

import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Rows;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.Selection;
import io.ringroute.internal.jdbc.move.table.Sql;
import java.util.List;
import java.util.function.Consumer;

/**
 * Deletes rows on PostgreSQL by many short statements, for where a proxy or a watchdog ends long ones. Every cursor is
 * declared before the first delete, because a row may be found only through one that has to go before it.
 */
record StepwiseRemoval(Db db, Schema schema) {

    private static final List<Column> ADDRESS =
            List.of(Column.expression("tableoid", "oid"), Column.expression("ctid", "tid"));

    void remove(Selection selection) {
        Rows rows = new Rows(db, schema);
        List<DbTable> inCycles = schema.parentsFirst.stream()
                .filter(table -> !schema.lateColumns(table).isEmpty())
                .toList();
        inCycles.forEach(table -> declare("unlink", table, selection));
        schema.parentsFirst.forEach(table -> declare("delete", table, selection));
        db.execute("set constraints all deferred");
        inCycles.forEach(table -> drain("unlink", table, batch -> rows.emptyLateColumns(table, batch)));
        schema.childrenFirst().forEach(table -> drain("delete", table, batch -> rows.delete(table, batch)));
    }

    private void declare(String purpose, DbTable table, Selection selection) {
        db.update(Sql.of(
                "declare ",
                cursor(purpose, table),
                " no scroll cursor for ",
                Rows.select(db, table, handle(table), selection.of(table, "t"))));
    }

    private void drain(String purpose, DbTable table, Consumer<Sql> action) {
        Sql fetch = Sql.of("fetch ", Db.BATCH, " from ", cursor(purpose, table));
        while (true) {
            List<List<Object>> batch = db.list(fetch, row -> Rows.tuple(db, handle(table), row));
            if (batch.isEmpty()) {
                return;
            }
            action.accept(Rows.among(db, handle(table), batch));
        }
    }

    private String cursor(String purpose, DbTable table) {
        return "ringroute_" + purpose + "_" + schema.parentsFirst.indexOf(table);
    }

    private static List<Column> handle(DbTable table) {
        return table.primaryKey.isEmpty() ? ADDRESS : table.primaryKey;
    }
}
