package io.ringroute.internal.jdbc.move.check;

import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Dialect;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.Selection;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.rebalance.store.Refusal;
import java.util.List;

/** Finds the identity columns in which a target would give out a number that the moved rows already have. */
public record NumberClashes(Db source, Db target) {

    /**
     * Each as the end of a sentence that begins with the target's table.
     *
     * @param rows the source's rows that count, as a condition on t
     */
    List<String> find(DbTable table, DbTable twin, Sql rows) {
        return twin.columns.stream()
                .filter(column -> column.identity()
                        && twin.indexes.stream()
                                .anyMatch(
                                        index -> index.unique() && index.parts().contains(column.name())))
                .flatMap(column -> target
                        .dialect
                        .numbering(target, twin, column)
                        .filter(numbers -> !staysClear(numbers, table, column) && isUsed(numbers, table, column, rows))
                        .map(numbers -> "numbers its column " + column + " from " + numbers.next() + " on, in steps of "
                                + numbers.step() + ", and so would run into numbers that '" + source.shard
                                + "' has used. Give each shard numbers of its own.")
                        .stream())
                .toList();
    }

    /**
     * Refuses if the copied rows clash. The plan has checked this, but the source may have reached the target's numbers
     * since.
     */
    public void requireNone(Schema schema, Selection copied) {
        for (DbTable table : schema.parentsFirst) {
            Refusal.ifAny(find(table, table, copied.of(table, "t")).stream()
                    .map(clash -> "The table " + table + " on shard '" + target.shard + "' " + clash)
                    .toList());
        }
    }

    /**
     * Whether the two shards can never give out the same number: the target's counter skips past copied rows, and the
     * shards' numbers are interleaved.
     */
    private boolean staysClear(Dialect.Numbering theirs, DbTable table, Column column) {
        return theirs.until() == Long.MAX_VALUE
                && source.dialect
                        .numbering(source, table, column)
                        .filter(ours ->
                                ours.step() == theirs.step() && (ours.next() - theirs.next()) % ours.step() != 0)
                        .isPresent();
    }

    private boolean isUsed(Dialect.Numbering numbers, DbTable table, Column column, Sql rows) {
        String number = column.in("t");
        return source.finds(
                table.sql,
                " t where ",
                number + " >= " + numbers.next() + " and " + number + " < " + numbers.until() + " and mod(" + number
                        + " - (" + numbers.next() + "), " + numbers.step() + ") = 0 and ",
                rows);
    }
}
