package io.ringroute.internal.jdbc.move;

import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Digest;
import io.ringroute.internal.jdbc.move.table.Reference;
import io.ringroute.internal.jdbc.move.table.Rows;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.Selection;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.jdbc.move.table.Values;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Finds the source's selected rows that another shard lacks, value for value. */
record AbsentRows(Schema schema, Selection selection, Rows source) {

    /** A shard whose tables have other columns, as after a migration, counts as lacking the rows. */
    boolean noneOn(Db other, Schema theirs) {
        if (!source.db.dialect.getClass().equals(other.dialect.getClass())
                || !schema.parentsFirst.stream().allMatch(table -> hasColumns(theirs, table))) {
            return false;
        }
        Rows there = new Rows(other, schema);
        return schema.parentsFirst.stream().allMatch(table -> noneOf(table, there));
    }

    private boolean noneOf(DbTable table, Rows other) {
        if (table.primaryKey.isEmpty()) {
            // Equal rows may repeat, and one on the other side is no copy of two.
            return !source.db.finds(table.sql, " t where ", selection.of(table, "t"))
                    || schema.ownership.owners(table).stream().allMatch(join -> haveSameChildren(join, other));
        }
        AtomicBoolean none = new AtomicBoolean(true);
        source.read(
                table,
                selection.of(table, "t"),
                rows -> none.set(none.get() && among(rows, table, other).isEmpty()));
        return none.get();
    }

    /** Whether the selected parents that both sides have by id have just the same children on both. */
    boolean haveSameChildren(Reference join, Rows other) {
        Optional<Digest> theirs = childrenOfSharedParents(join, source, other);
        return theirs.isEmpty() || theirs.equals(childrenOfSharedParents(join, other, source));
    }

    /** The sum of the children that one side has for the selected parents that both have. Empty if they share no parent. */
    private Optional<Digest> childrenOfSharedParents(Reference join, Rows other, Rows side) {
        AtomicReference<Optional<Digest>> sum = new AtomicReference<>(Optional.empty());
        other.read(join.to(), selection.of(join.to(), "t"), parents -> {
            Set<List<Object>> ids = Values.tuples(join.to(), join.toColumns(), parents);
            if (ids.isEmpty()) {
                return;
            }
            Sql shared = Sql.of(
                    " p where ",
                    Rows.among(side.db, "p", join.toColumns(), ids),
                    " and ",
                    selection.filter(join.to(), "p"));
            if (side.db.finds(join.to().sql, shared)) {
                sum.updateAndGet(known -> Optional.of(known.orElse(Digest.NONE)));
                side.read(
                        join.from(),
                        Sql.of("exists (select 1 from ", join.to().sql, shared, " and ", join.matches("t", "p"), ")"),
                        children -> children.forEach(
                                row -> sum.updateAndGet(known -> known.map(Digest.of(join.from(), row)::plus))));
            }
        });
        return Objects.requireNonNull(sum.get());
    }

    private static boolean hasColumns(Schema theirs, DbTable table) {
        return theirs.named(table.name)
                .filter(twin -> table.columns.stream()
                        .allMatch(column -> twin.column(column.sql())
                                .filter(same -> same.type().equals(column.type()))
                                .isPresent()))
                .isPresent();
    }

    /** Those of a batch of the source's rows that the other side lacks. */
    List<List<@Nullable Object>> among(List<List<@Nullable Object>> rows, DbTable table, Rows other) {
        Set<Digest> there = new HashSet<>();
        for (List<Column> handle : schema.handles(table)) {
            Set<List<Object>> values = Values.tuples(table, handle, rows);
            if (!values.isEmpty()) {
                other.read(
                        table,
                        Sql.of(Rows.among(other.db, handle, values), " and ", selection.filter(table, "t")),
                        found -> found.forEach(row -> there.add(Digest.of(table, row))));
            }
        }
        return rows.stream()
                .filter(row -> !there.contains(Digest.of(table, row)))
                .toList();
    }
}
