package io.ringroute.internal.jdbc.move;

import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.commit.Resolver;
import io.ringroute.internal.jdbc.move.check.CrossReferences;
import io.ringroute.internal.jdbc.move.check.Obstacles;
import io.ringroute.internal.jdbc.move.check.TableComparison;
import io.ringroute.internal.jdbc.move.dialect.Dialects;
import io.ringroute.internal.jdbc.move.dialect.PostgresDialect;
import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Rows;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.SchemaReader;
import io.ringroute.internal.jdbc.move.table.Selection;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.jdbc.reference.CopyChecks;
import io.ringroute.internal.jdbc.shard.SqlFence;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.placement.ChunkKeys;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.rebalance.store.Membership;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.rebalance.store.Throttle;
import io.ringroute.internal.rebalance.store.Transfer;
import io.ringroute.internal.routing.Router;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What a rebalance needs from SQL databases. */
public final class SqlMovableStore implements MovableStore {

    private final SqlShardStore store;
    private final SqlFence fence;
    private final SqlTables mappings;
    private final Router router;
    private final Resolver resolver;
    private final CopyChecks copies;
    private final SqlCatalog catalog;

    /**
     * The schemas of the two shards of the open transfer. They can be cached, because the transfer checks for changes.
     */
    private final Map<String, Schema> schemas = new ConcurrentHashMap<>();

    public SqlMovableStore(
            SqlShardStore store,
            SqlFence fence,
            SqlTables mappings,
            Router router,
            Resolver resolver,
            CopyChecks copies,
            SqlCatalog catalog) {
        this.catalog = catalog;
        this.copies = copies;
        this.resolver = resolver;
        this.store = store;
        this.fence = fence;
        this.mappings = mappings;
        this.router = router;
    }

    @Override
    public Store kind() {
        return Store.JDBC;
    }

    @Override
    public Membership membership() {
        return fence.membership();
    }

    @Override
    public boolean settlesPrepared(String shard) {
        return resolver.settles(shard);
    }

    @Override
    public List<String> obstacles(String source, String target) {
        try (Db from = begin(source);
                Db to = begin(target)) {
            return new Obstacles(from, read(from), to, read(to), mappings.ids())
                    .find(
                            source.equals(router.topology().home()),
                            this::isData,
                            table -> copies.canEqualize(table.name, source, target));
        } catch (Refusal refusal) {
            return List.of(String.valueOf(refusal.getMessage()));
        }
    }

    @Override
    public List<String> mappingObstacles(String shard) {
        try (Db db = begin(shard)) {
            return read(db).problems;
        } catch (Refusal refusal) {
            return List.of(String.valueOf(refusal.getMessage()));
        }
    }

    private boolean isData(DbTable table) {
        return !store.isToolTable(table.listed.name());
    }

    @Override
    public void beforeRebalance() {
        catalog.beforeRebalance();
    }

    @Override
    public boolean needsFormat2() {
        return !mappings.declared().isEmpty()
                || catalog.keepsUndeclaredHome()
                || recordedKeys().entrySet().stream()
                        .anyMatch(table -> mappings.keysOf(table.getKey(), table.getValue())
                                .isConverted());
    }

    @Override
    public List<String> staying(String shard) {
        try (Db db = begin(shard)) {
            Schema schema = read(db);
            return schema.tables.stream()
                    .filter(table -> !schema.ownership.moves(table) && isData(table))
                    .map(table -> table.name)
                    .toList();
        } catch (Refusal namedAsAnObstacle) {
            return List.of();
        }
    }

    @Override
    public Map<String, Long> differingReferenceRecords(String shard, String other) {
        try (Db here = begin(shard);
                Db there = begin(other)) {
            Schema ours = read(here);
            Schema theirs = read(there);
            Map<String, Long> counts = new TreeMap<>();
            for (DbTable table : ours.referenceTables()) {
                if (here.dialect.mayRead(here, table)) {
                    TableComparison comparison = new TableComparison(table, here, ours, there, theirs);
                    long extra = theirs.named(table.name)
                            .filter(twin -> there.dialect.mayRead(there, twin))
                            .map(twin -> new TableComparison(twin, there, theirs, here, ours).missing)
                            .orElse(0L);
                    counts.put(table.name, comparison.missing + comparison.different + extra);
                }
            }
            counts.values().removeIf(count -> count == 0);
            return counts;
        }
    }

    @Override
    public void merge(String source, String target, ChunkKeys chunkKeys, Throttle throttle, Runnable beforeCommit) {
        try (Db from = begin(source);
                Db to = begin(target);
                Db before = begin(target)) {
            throttle.check();
            Schema schema = read(from);
            from.commit();
            from.beginSnapshot();

            new Merge(
                            schema,
                            new Selection(from.dialect, schema, chunkKeys),
                            new Rows(from, schema),
                            new Rows(to, schema),
                            new Rows(before, schema),
                            throttle)
                    .run(beforeCommit);
        }
    }

    /** Runs the schema tools that the target has missed, and copies the reference tables. {@link #obstacles} reports any table that is still missing. */
    @Override
    public void prepare(String source, String target) {
        store.prepare(target);
        copies.copyTo(source);
        copies.copyTo(target);
    }

    @Override
    public void forEachKey(String shard, KeyVisitor visitor) {
        try (Db db = begin(shard)) {
            keyed(db).forEach(table -> table.forEachKey(db, visitor));
        }
    }

    @Override
    public void forEachParentless(String shard, KeyVisitor visitor) {
        try (Db db = begin(shard)) {
            Schema schema = read(db);
            for (DbTable table : schema.parentsFirst) {
                long rows = schema.ownership.mayLackParent(table)
                        ? db.count(Selection.parentless(db.dialect, schema, table))
                        : 0;
                if (rows > 0) {
                    visitor.visit(table.name, null, rows);
                }
            }
        }
    }

    @Override
    public boolean holdsAny(String shard, ChunkKeys chunkKeys) {
        try (Db db = begin(shard)) {
            Selection selection = Selection.ofKeyed(db.dialect, chunkKeys);
            return keyed(db).stream().anyMatch(table -> db.finds(table.sql, " t where ", selection.of(table, "t")));
        }
    }

    @Override
    public long twins(String shard, String other, String dataset, ChunkKeys chunkKeys) {
        try (Db here = begin(shard);
                Db there = begin(other)) {
            Predicate<DbTable> named = table -> table.dataset.equals(dataset);
            DbTable table = keyed(here).stream().filter(named).findFirst().orElse(null);
            if (table == null || keyed(there).stream().noneMatch(named)) {
                return 0;
            }
            here.call(connection -> SchemaReader.readIndexes(connection, table));
            List<Column> columns = Stream.concat(table.primaryKey.stream(), table.keyColumns.stream())
                    .distinct()
                    .toList();
            AtomicLong twins = new AtomicLong();
            List<List<Object>> batch = new ArrayList<>();
            Runnable count = () -> {
                if (!batch.isEmpty()) {
                    twins.addAndGet(there.count(table.sql, " t where ", Rows.among(there, columns, batch)));
                }
                batch.clear();
            };
            Sql selected = Selection.ofKeyed(here.dialect, chunkKeys).of(table, "t");
            here.forEach(Rows.select(here, table, columns, selected), row -> {
                if (batch.add(Rows.tuple(here, columns, row)) && batch.size() == Db.BATCH) {
                    count.run();
                }
            });
            count.run();
            return twins.get();
        }
    }

    @Override
    public boolean hasCopies(String shard, String other, ChunkKeys chunkKeys) {
        try (Db here = begin(shard);
                Db there = begin(other)) {
            Schema schema = read(here);
            return new AbsentRows(schema, new Selection(here.dialect, schema, chunkKeys), new Rows(here, schema))
                    .noneOn(there, read(there));
        }
    }

    @Override
    public Transfer open(String source, String target, Throttle throttle) {
        Db from = begin(source);
        Db to = null;
        try {
            to = begin(target);
            from.reportWaitsTo(throttle);
            to.reportWaitsTo(throttle);
            throttle.check();
            Schema schema = read(from);
            Schema targets = read(to);
            from.commit();
            to.commit();
            ChangeLog log = from.dialect instanceof PostgresDialect ? capture(schema, from, to, throttle) : null;
            schemas.putAll(Map.of(source, schema, target, targets));
            return new SqlTransfer(schema, from, to, log, throttle, mappings.ids(), this::recordedKeys, schemas::clear);
        } catch (RuntimeException failure) {
            from.close();
            Optional.ofNullable(to).ifPresent(Db::close);
            throw failure;
        }
    }

    private static ChangeLog capture(Schema schema, Db from, Db to, Throttle throttle) {
        Capture source = new Capture(from, throttle::check);
        Capture target = new Capture(to, throttle::check);
        source.remove();
        target.dropIndexes();
        List<String> indexes = source.missingIndexes(schema);
        source.createIndexes(indexes);
        target.createIndexes(indexes);
        source.install(schema);
        return new ChangeLog(from, schema);
    }

    /** Deletes in one transaction and at full speed, because scatters wait meanwhile. */
    @Override
    public void remove(String shard, ChunkKeys chunkKeys, Throttle throttle) {
        try (Db db = begin(shard)) {
            throttle.check();
            db.reportWaitsTo(throttle);
            Schema schema = Objects.requireNonNullElseGet(schemas.get(shard), () -> read(db));
            if (!schema.parentsFirst.isEmpty()) {
                Selection selection = new Selection(db.dialect, schema, chunkKeys);
                db.dialect.limitLockWait(db, Db.CLEAN_UP_LOCK_SECONDS);
                db.dialect.beginWriting(db, schema);
                new CrossReferences(db, schema).requireNone(selection);
                // The two ways take turns, because either may be what has failed.
                if (throttle.setbacks() % 2 == 0) {
                    db.dialect.remove(db, schema, selection);
                } else {
                    db.dialect.removeInSteps(db, schema, selection);
                }
                db.commit();
            }
        } catch (Db.Violation violation) {
            throw new Refusal("Rows that have been moved cannot be deleted. " + violation.getMessage()
                    + " Remove what still refers to them, and resume.");
        }
    }

    @Override
    public void tidy(String shard, Throttle throttle) {
        try (Db db = Dialects.connect(fence.lendToMover(shard))) {
            throttle.check();
            db.reportWaitsTo(throttle);
            if (db.dialect instanceof PostgresDialect) {
                new Capture(db, throttle::check).remove();
            }
        }
    }

    private Db begin(String shard) {
        Db db = Dialects.connect(fence.lendToMover(shard));
        try {
            db.begin();
            return db;
        } catch (RuntimeException failure) {
            db.close();
            throw failure;
        }
    }

    private List<DbTable> keyed(Db db) {
        Schema known = schemas.get(db.shard);
        return known != null ? known.keyed() : new SchemaReader(db, mappings).keyed(recordedKeys(), dataset -> false);
    }

    private Schema read(Db db) {
        return new SchemaReader(db, mappings).read(recordedKeys(), dataset -> store.holdsData(db.shard, dataset));
    }

    private Map<String, KeyDefinition> recordedKeys() {
        return router.topology().keysOf(Store.JDBC);
    }
}
