package io.ringroute.internal.jdbc.move.check;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.ids.GeneratedIds;
import io.ringroute.internal.jdbc.ids.IdCounter;
import io.ringroute.internal.jdbc.ids.Ids;
import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.Selection;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.rebalance.store.Refusal;
import java.util.List;
import java.util.Optional;

/**
 * Finds the identity columns in which a target would give out a number that the moved rows already have. A column that
 * gets leased ids has no such trouble.
 */
public record NumberClashes(Db source, Db target, Ids ids) {

    /** Ranges that are meant to be disjoint lie further apart than this many numbers. */
    private static final long NEAR = 100_000;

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
                .filter(column -> !ids.willNumber(twin.sql, column.sql()))
                .flatMap(column -> counterOf(target, twin, column)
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
    private boolean staysClear(IdCounter theirs, DbTable table, Column column) {
        return skipsPastRows()
                && counterOf(source, table, column)
                        .filter(ours ->
                                ours.step() == theirs.step() && (ours.next() - theirs.next()) % ours.step() != 0)
                        .isPresent();
    }

    private boolean skipsPastRows() {
        Engine engine = target.call(Engine::of);
        return engine == Engine.MARIADB || engine == Engine.MYSQL;
    }

    private static Optional<IdCounter> counterOf(Db db, DbTable table, Column column) {
        GeneratedIds own = new GeneratedIds(table.name, table.sql, column.sql(), new GeneratedIds.Identity());
        try {
            return db.call(connection -> IdCounter.read(connection, own)).filter(counter -> counter.step() > 0);
        } catch (SetupException unreadable) {
            return Optional.empty();
        }
    }

    private boolean isUsed(IdCounter numbers, DbTable table, Column column, Sql rows) {
        String number = column.in("t");
        long until = skipsPastRows() ? Long.MAX_VALUE : numbers.next() + numbers.step() * NEAR;
        return source.finds(
                table.sql,
                " t where ",
                number + " >= " + numbers.next() + " and " + number + " < " + until + " and mod(" + number + " - ("
                        + numbers.next() + "), " + numbers.step() + ") = 0 and ",
                rows);
    }
}
