package io.ringroute.internal.jdbc.move;

import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.rebalance.store.Throttle;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Adds the selected rows of one shard to another that may have rows of the same keys, in one transaction. */
final class Merge {

    private final Schema schema;
    private final Selection selection;
    private final Rows source;
    private final Rows target;

    /** The target through a second connection, which does not see what this merge has written. */
    private final Rows targetBefore;

    private final Throttle throttle;

    Merge(Schema schema, Selection selection, Db source, Db target, Db targetBefore, Throttle throttle) {
        this.schema = schema;
        this.selection = selection;
        this.source = new Rows(source, schema);
        this.target = new Rows(target, schema);
        this.targetBefore = new Rows(targetBefore, schema);
        this.throttle = throttle;
    }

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

    /** Adding a child to a parent that the target already has would bring back a row that the application has deleted. */
    private void requireSameChildren(Reference join) {
        Optional<Digest> targets = childrenOfSharedParents(join, source, targetBefore);
        if (targets.isPresent() && !targets.equals(childrenOfSharedParents(join, targetBefore, source))) {
            throw new Refusal("Rows of " + join.to() + " cannot be copied. They lie on '" + source.db.shard
                    + "' but belong on '"
                    + target.db.shard + "', which has rows with the same ids. They are no exact copy: their rows in "
                    + join.from() + " differ. Delete the stale ones or make both sides equal, and resume.");
        }
    }

    /** The sum of the children that one side has for the selected parents that both have. Empty if they share no parent. */
    private Optional<Digest> childrenOfSharedParents(Reference join, Rows other, Rows side) {
        AtomicReference<Optional<Digest>> sum = new AtomicReference<>(Optional.empty());
        List<Column> referenced = join.toColumns().stream()
                .map(column -> column.as(column.in("p"), column.type()))
                .toList();
        other.read(join.to(), selection.of(join.to(), "t"), parents -> {
            throttle.check();
            Set<List<Object>> ids = parents.stream()
                    .flatMap(row -> Stream.ofNullable(Values.tuple(join.to(), join.toColumns(), row)))
                    .collect(Collectors.toSet());
            if (ids.isEmpty()) {
                return;
            }
            Sql shared = Sql.of(
                    " p where ", side.db.dialect.among(referenced, ids), " and ", selection.filter(join.to(), "p"));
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
