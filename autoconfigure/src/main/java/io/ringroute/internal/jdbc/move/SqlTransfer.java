package io.ringroute.internal.jdbc.move;

import io.ringroute.DataMovedException;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.ids.Ids;
import io.ringroute.internal.jdbc.move.check.CrossReferences;
import io.ringroute.internal.jdbc.move.check.NumberClashes;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Rows;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.SchemaReader;
import io.ringroute.internal.jdbc.move.table.Selection;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkKeys;
import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.rebalance.store.Throttle;
import io.ringroute.internal.rebalance.store.Transfer;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Copies each chunk in one open transaction on the target, so that no call sees the copy before it is published, and it
 * vanishes if the mover dies. Each step reads one snapshot of the source, and leaves the copy equal to that snapshot.
 */
final class SqlTransfer implements Transfer {

    private static final Log LOG = LogFactory.getLog(SqlTransfer.class);
    private static final ChunkKeys NOTHING = ChunkKeys.exactly(List.of());

    private final Schema schema;
    private final Rows source;
    private final Rows target;
    private final @Nullable ChangeLog log;
    private final Throttle throttle;
    private final NumberClashes clashes;
    private final Supplier<Map<String, KeyDefinition>> recordedKeys;
    private final Runnable onClose;
    private ChunkKeys chunk = NOTHING;
    private Selection selection;

    /**
     * Whether {@link #verify} has run for this chunk. From then on the source may be frozen, so lock waits are short.
     */
    private boolean verified;

    /** Whether the target's transaction runs with some of the database's checks turned off. */
    private boolean checksOff;

    /** Whether rows have been written since {@link #checkConstraints} last ran. */
    private boolean unchecked;

    SqlTransfer(
            Schema schema,
            Db source,
            Db target,
            @Nullable ChangeLog log,
            Throttle throttle,
            Ids ids,
            Supplier<Map<String, KeyDefinition>> recordedKeys,
            Runnable onClose) {
        this.schema = schema;
        this.source = new Rows(source, schema);
        this.target = new Rows(target, schema);
        this.log = log;
        this.throttle = throttle;
        clashes = new NumberClashes(source, target, ids);
        this.recordedKeys = recordedKeys;
        this.onClose = onClose;
        this.selection = select(chunk);
    }

    @Override
    public boolean capturesChanges() {
        return log != null;
    }

    @Override
    public boolean blocksWriters() {
        Engine engine = target.db.call(Engine::of);
        return engine == Engine.MARIADB || engine == Engine.MYSQL;
    }

    @Override
    public void begin() {
        target.db.rollback();
        verified = false;
        chunk = NOTHING;
        selection = select(chunk);
    }

    @Override
    public void newKeys(Consumer<RecordKey> action) {
        source.db.begin();
        if (log != null) {
            log.takeKeys(action);
        } else {
            schema.keyed()
                    .forEach(table -> table.forEachKey(
                            source.db,
                            (dataset, key, records) -> Optional.ofNullable(key).ifPresent(action)));
        }
        source.db.commit();
    }

    @Override
    public long copy(ChunkKeys chunkKeys) {
        return inSnapshot(() -> {
            applyChanges();
            if (chunkKeys.keys().isEmpty() || schema.parentsFirst.isEmpty()) {
                return 0;
            }
            chunk = chunk.and(chunkKeys);
            selection = select(chunk);
            Selection added = select(chunkKeys);
            return copyWhole(added, progressOf(added));
        });
    }

    @Override
    public long catchUp() {
        return inSnapshot(this::applyChanges);
    }

    @Override
    public void verify() {
        inSnapshot(() -> {
            checkSchemaUnchanged();
            applyChanges();
            if (chunk.keys().isEmpty()) {
                return 0;
            }
            new CrossReferences(source.db, schema).requireNone(selection);
            if (firstUnequal(selection).isPresent()) {
                copyAgain();
                requireEqual(selection);
            }
            comparison(selection).requireFindable();
            clashes.requireNone(schema, selection);
            checkConstraints();
            return 0;
        });
        verified = true;
        if (target.db.inTransaction()) {
            target.db.dialect.limitLockWait(target.db, Db.SHORT_LOCK_SECONDS);
        }
    }

    private void checkConstraints() {
        new CrossReferences(target.db, schema).requireSharedRows(selection);
        if (checksOff) {
            target.db.dialect.checkSkipped(target.db, schema, selection);
        }
        unchecked = false;
    }

    private void requireEqual(Selection rows) {
        firstUnequal(rows).ifPresent(table -> {
            throw new Refusal(
                    "The copy of " + table + " on shard '" + target.db.shard + "' is not equal to the rows on '"
                            + source.db.shard
                            + "'. Check that both databases have one version and encoding, and that the target has no rows whose parents are missing.");
        });
    }

    private Optional<DbTable> firstUnequal(Selection rows) {
        return schema.parentsFirst.stream().filter(comparison(rows)::differsIn).findFirst();
    }

    /**
     * Throws if the schema has changed, so that the shard pair starts again. A new column or table would be left out.
     */
    private void checkSchemaUnchanged() {
        Db db = source.db;
        if (!recordedKeys.get().equals(schema.keys)
                || !SchemaReader.list(db).equals(schema.listed)
                || schema.parentsFirst.stream()
                        .anyMatch(table ->
                                !db.dialect.columns(db, table.listed, table.sql).equals(table.columns))) {
            throw new DataMovedException("The schema of shard '" + db.shard + "' has changed during the move.");
        }
    }

    @Override
    public void publish() {
        if (checksOff && unchecked && target.db.inTransaction()) {
            try {
                checkConstraints();
            } catch (Db.Violation violation) {
                throw refusal(violation);
            }
        }
        throttle.check();
        target.db.commit();
    }

    private long inSnapshot(LongSupplier work) {
        source.db.beginSnapshot();
        try {
            long result = work.getAsLong();
            source.db.commit();
            if (log != null) {
                log.vacuumIfDue();
            }
            return result;
        } catch (Db.Violation violation) {
            throw refusal(violation);
        }
    }

    private static Refusal refusal(Db.Violation violation) {
        return new Refusal(
                violation.getMessage()
                        + " If another key's row has the same id or unique value there, change one of the two. If a row that is referred to is missing, put it on every shard.");
    }

    /** Brings the copy up to the source's snapshot, and returns how many rows differed. */
    private long applyChanges() {
        if (chunk.keys().isEmpty()) {
            Optional.ofNullable(log).ifPresent(ChangeLog::dropChanges);
            return 0;
        }
        Differences differences = new Differences(schema, selection, source, target, throttle);
        preferIndexes(true);
        try {
            if (log != null) {
                log.takeChanges(differences);
            } else {
                new CrossReferences(source.db, schema).requireNone(selection);
                comparison(selection).report(differences);
            }
            if (differences.count() > 0) {
                unchecked = true;
                target.db.dialect.deferring(target.db, differences::apply);
            }
            preferIndexes(false);
            return differences.count();
        } catch (Differences.TooMany | Db.Violation tangled) {
            LOG.info("A chunk is copied again, because its changes cannot be applied one by one. "
                    + tangled.getMessage());
            return copyAgain();
        }
    }

    private void preferIndexes(boolean prefer) {
        Stream.of(source.db, target.db).filter(Db::inTransaction).forEach(db -> db.dialect.preferIndexes(db, prefer));
    }

    private long copyAgain() {
        target.db.rollback();
        preferIndexes(false);
        return copyWhole(selection, rows -> 0);
    }

    /**
     * Turns rows copied into records done. The plan counts only rows with a key, and those are copied first, so their
     * number is spread over the child tables' rows too.
     */
    private LongUnaryOperator progressOf(Selection rows) {
        if (schema.parentsFirst.stream().allMatch(table -> table.key != null)) {
            return copied -> copied;
        }
        long records = count(rows, true);
        long all = records + count(rows, false);
        return copied -> copied >= all ? records : (long) ((double) copied / all * records);
    }

    private long count(Selection rows, boolean keyed) {
        return schema.parentsFirst.stream()
                .filter(table -> (table.key != null) == keyed)
                .mapToLong(table -> source.db.count(table.sql, " t where ", rows.of(table, "t")))
                .sum();
    }

    /** Returns how many rows with a key of their own there were. */
    private long copyWhole(Selection rows, LongUnaryOperator progress) {
        new CrossReferences(source.db, schema).requireNone(rows);
        Db db = target.db;
        if (!db.inTransaction()) {
            db.begin();
            db.dialect.limitLockWait(db, verified ? Db.SHORT_LOCK_SECONDS : Db.LONG_LOCK_SECONDS);
            checksOff = db.dialect.beginWriting(db, schema);
            throttle.check();
        }
        unchecked = true;
        AtomicLong copied = new AtomicLong();
        AtomicLong records = new AtomicLong();
        db.dialect.deferring(db, () -> {
            for (DbTable table : schema.parentsFirst) {
                db.dialect.beforeBulk(db);
                source.read(table, rows.of(table, "t"), batch -> {
                    target.insert(table, batch);
                    records.addAndGet(table.key == null ? 0 : batch.size());
                    long before = progress.applyAsLong(copied.get());
                    throttle.worked(batch.size(), progress.applyAsLong(copied.addAndGet(batch.size())) - before);
                });
            }
            schema.parentsFirst.forEach(table -> fillLateColumns(table, rows));
        });
        // No later step compares what is copied after the chunk has been verified.
        if (verified) {
            requireEqual(rows);
        }
        return records.get();
    }

    private void fillLateColumns(DbTable table, Selection rows) {
        List<Sql> filled = schema.lateColumns(table).stream()
                .map(column -> Sql.of(column.in("t"), " is not null"))
                .toList();
        if (!filled.isEmpty()) {
            target.db.dialect.beforeBulk(target.db);
            source.read(table, Sql.of(rows.of(table, "t"), " and ", Sql.anyOf(filled)), batch -> {
                throttle.check();
                target.update(table, batch, true);
            });
        }
    }

    private Comparison comparison(Selection rows) {
        return new Comparison(schema, rows, source, target, throttle);
    }

    private Selection select(ChunkKeys chunkKeys) {
        return new Selection(source.db.dialect, schema, chunkKeys);
    }

    @Override
    public void close() {
        target.db.close();
        source.db.close();
        onClose.run();
    }
}
