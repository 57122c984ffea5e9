package io.ringroute.internal.jdbc.move;

import io.ringroute.internal.jdbc.StoredKeys;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.rebalance.MovableStore;
import java.util.Objects;

/** Lists the keys that a table holds. */
final class Keys {

    private Keys() {}

    static void forEach(Db db, DbTable table, MovableStore.KeyVisitor visitor) {
        KeyDefinition key = Objects.requireNonNull(table.key);
        Sql sql = Sql.of(
                "select ",
                Sql.list(table.keyColumns, column -> expression(column, column.sql())),
                ", count(*) from ",
                table.sql,
                " group by ",
                Sql.list(table.keyColumns, Column::sql));
        db.forEach(
                sql,
                row -> visitor.visit(
                        table.dataset, StoredKeys.read(row, key), row.getLong(table.keyColumns.size() + 1)));
    }

    /** A CHAR column's padding is no part of the key. */
    static String expression(Column column, String value) {
        return column.kind() == Column.Kind.PADDED_TEXT ? "rtrim(" + value + ")" : value;
    }
}
