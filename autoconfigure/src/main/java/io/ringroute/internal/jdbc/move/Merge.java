package io.ringroute.internal.jdbc.move;

import io.ringroute.internal.jdbc.move.check.CrossReferences;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Reference;
import io.ringroute.internal.jdbc.move.table.Rows;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.Selection;
import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.rebalance.store.Throttle;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Adds the selected rows of one shard to another that may have rows of the same keys, in one transaction.
 *
 * @param targetBefore the target through a second connection, which does not see what this merge has written
 */
record Merge(Schema schema, Selection selection, Rows source, Rows target, Rows targetBefore, Throttle throttle) {

    /** The source must be in a snapshot, and the target in a transaction, which this commits. */
    void run(Runnable beforeCommit) {
        Db db = target.db;
        new CrossReferences(source.db, schema).requireNone(selection);
        schema.parentsFirst.stream()
                .flatMap(table -> Stream.concat(
                        schema.references.stream()
                                .filter(reference -> reference.from().equals(table)),
                        schema.ownership.owners(table).stream()))
                .filter(join -> schema.ownership.moves(join.to()))
                .distinct()
                .forEach(this::requireSameChildren);
        db.dialect.limitLockWait(db, Db.LONG_LOCK_SECONDS);
        boolean checksOff = db.dialect.beginWriting(db, schema);
        try {
            db.dialect.deferring(db, () -> {
                schema.parentsFirst.forEach(
                        table -> forEachAbsent(table, targetBefore, rows -> target.insert(table, rows)));
                schema.parentsFirst.stream()
                        .filter(table -> !schema.lateColumns(table).isEmpty())
                        .forEach(table -> forEachAbsent(table, targetBefore, rows -> target.update(table, rows, true)));
            });
            if (checksOff) {
                db.dialect.checkSkipped(db, schema, selection);
            }
        } catch (Db.Violation violation) {
            throw new Refusal(
                    violation.getMessage() + " They lie on '" + source.db.shard + "' but belong on '" + db.shard
                            + "'. If a different row has the same id or unique value there, delete or change one of the two, and resume.");
        }
        for (DbTable table : schema.parentsFirst) {
            forEachAbsent(table, target, rows -> {
                throw new Refusal("The copy of " + table + " on shard '" + db.shard + "' is not equal to the rows on '"
                        + source.db.shard + "'. Check that both databases have one version and encoding.");
            });
        }
        new CrossReferences(db, schema).requireSharedRows(selection);
        beforeCommit.run();
        throttle.check();
        db.commit();
    }

    /**
     * Refuses if a parent is on both shards with different children. Copying those children could bring back a row that
     * the application has deleted.
     */
    private void requireSameChildren(Reference join) {
        throttle.check();
        if (!new AbsentRows(schema, selection, source).haveSameChildren(join, targetBefore)) {
            throw new Refusal("Rows of " + join.to() + " cannot be copied. They lie on '" + source.db.shard
                    + "' but belong on '"
                    + target.db.shard + "', which has rows with the same ids. They are no exact copy: their rows in "
                    + join.from() + " differ. Delete the stale ones or make both sides equal, and resume.");
        }
    }

    /** Gives the source's selected rows that the other side lacks, value for value. */
    private void forEachAbsent(DbTable table, Rows other, Consumer<List<List<@Nullable Object>>> action) {
        source.read(table, selection.of(table, "t"), rows -> {
            throttle.check();
            List<List<@Nullable Object>> absent = new AbsentRows(schema, selection, source).among(rows, table, other);
            if (!absent.isEmpty()) {
                action.accept(absent);
            }
        });
    }
}
