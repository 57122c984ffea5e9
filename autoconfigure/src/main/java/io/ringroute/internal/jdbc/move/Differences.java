package io.ringroute.internal.jdbc.move;

import io.ringroute.internal.jdbc.move.check.CrossReferences;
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
import io.ringroute.internal.rebalance.store.Throttle;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The rows in which a chunk's copy differs from the source's snapshot. All are found before any is written, because a
 * half-updated copy could not be told from the rows of other keys.
 */
final class Differences {

    /** More rows differ than are kept in memory, so the chunk is copied again instead. */
    static final class TooMany extends RuntimeException {
        private static final long serialVersionUID = 1L;

        TooMany() {
            super("More than " + MAX_ROWS + " rows have changed, or a table was truncated.");
        }
    }

    static final int MAX_ROWS = 200_000;

    /** Rows of a table, by the values of some of its columns. */
    private record Handle(DbTable table, List<Column> columns) {}

    /**
     * The digest of a row, or of all rows with one parent if the table has no primary key. {@code ownerValues} has, for
     * each dependent table, the values by which that table's rows belong to these.
     */
    private record Seen(Digest digest, List<Set<List<Object>>> ownerValues) {

        Seen with(Seen other) {
            IntStream.range(0, ownerValues.size()).forEach(i -> {
                ownerValues.get(i).addAll(other.ownerValues.get(i));
                requireFewEnough(ownerValues.get(i).size());
            });
            return new Seen(digest.plus(other.digest), ownerValues);
        }
    }

    private enum Change {
        ADDED,
        ALTERED,
        GONE
    }

    private final Schema schema;
    private final Selection chunk;
    private final Rows source;
    private final Rows target;
    private final Throttle throttle;
    private final Map<Handle, Map<List<Object>, Change>> found = new LinkedHashMap<>();

    /** What the source has for each row that was found; null if the row has gone. */
    private final Map<Handle, Map<List<Object>, @Nullable Digest>> expected = new HashMap<>();

    private int count;

    Differences(Schema schema, Selection chunk, Rows source, Rows target, Throttle throttle) {
        this.schema = schema;
        this.chunk = chunk;
        this.source = source;
        this.target = target;
        this.throttle = throttle;
    }

    int count() {
        return count;
    }

    /** Compares the rows that have these values, and the rows that have joined or left the chunk along with them. */
    void examine(DbTable table, List<Column> columns, List<List<Object>> values) {
        throttle.check();
        if (!table.primaryKey.isEmpty() && !columns.equals(table.primaryKey)) {
            // A row that has changed its owner has these values on one side only, and yet is on both.
            Set<List<Object>> ids = new HashSet<>();
            for (Db side : List.of(source.db, target.db)) {
                side.forEach(Rows.select(side, table, table.primaryKey, inChunk(table, columns, values)), row -> {
                    ids.add(Rows.tuple(side, table.primaryKey, row));
                    requireFewEnough(ids.size());
                });
            }
            Values.inBatches(ids, batch -> examine(table, table.primaryKey, batch));
            return;
        }
        Handle handle = new Handle(table, columns);
        List<Reference> dependents = schema.ownership.dependents(table);
        Map<List<Object>, Seen> wanted = look(source, handle, dependents, values);
        Map<List<Object>, Seen> copied = look(target, handle, dependents, values);
        List<List<Object>> differing = Stream.concat(wanted.keySet().stream(), copied.keySet().stream())
                .distinct()
                .filter(id -> !Objects.equals(wanted.get(id), copied.get(id))
                        && !changes(handle).containsKey(id))
                .toList();
        differing.forEach(id -> changes(handle)
                .put(
                        id,
                        !wanted.containsKey(id)
                                ? Change.GONE
                                : copied.containsKey(id) ? Change.ALTERED : Change.ADDED));
        differing.forEach(id ->
                expected.computeIfAbsent(handle, absent -> new HashMap<>()).put(id, digestOf(wanted.get(id))));
        count += differing.size();
        requireFewEnough(count);
        // After the commit point it would be too late to refuse.
        CrossReferences references = new CrossReferences(source.db, schema);
        references.requireNoneAt(chunk, table, columns, values, true);
        Values.inBatches(
                differing.stream()
                        .filter(id -> wanted.containsKey(id) != copied.containsKey(id))
                        .toList(),
                ids -> references.requireNoneAt(chunk, table, columns, ids, false));
        for (int i = 0; i < dependents.size(); i++) {
            Set<List<Object>> owners = new HashSet<>();
            for (List<Object> id : differing) {
                Set<List<Object>> now = ownerValues(wanted.get(id), i);
                Set<List<Object>> before = ownerValues(copied.get(id), i);
                Stream.concat(now.stream(), before.stream())
                        .filter(owner -> now.contains(owner) != before.contains(owner))
                        .forEach(owners::add);
            }
            Reference join = dependents.get(i);
            Values.inBatches(owners, batch -> examine(join.from(), join.columns(), batch));
        }
    }

    private static Set<List<Object>> ownerValues(@Nullable Seen seen, int dependent) {
        return seen == null ? Set.of() : seen.ownerValues().get(dependent);
    }

    private Map<List<Object>, Seen> look(
            Rows side, Handle handle, List<Reference> dependents, List<List<Object>> values) {
        DbTable table = handle.table();
        Map<List<Object>, Seen> seen = new HashMap<>();
        side.read(table, inChunk(table, handle.columns(), values), rows -> {
            for (List<@Nullable Object> row : rows) {
                List<Set<List<Object>>> owned = dependents.stream()
                        .<Set<List<Object>>>map(join -> Stream.ofNullable(Values.tuple(table, join.toColumns(), row))
                                .collect(Collectors.toCollection(HashSet::new)))
                        .toList();
                seen.merge(
                        Objects.requireNonNull(Values.tuple(table, handle.columns(), row)),
                        new Seen(Digest.of(table, row), owned),
                        Seen::with);
            }
            requireFewEnough(seen.size());
        });
        return seen;
    }

    static void requireFewEnough(int rows) {
        if (rows > MAX_ROWS) {
            throw new TooMany();
        }
    }

    /**
     * Makes the copy equal to the source. The order of the writes suits foreign keys and unique indexes in all usual
     * cases; the others throw {@link Db.Violation}.
     */
    void apply() {
        List<Handle> unnamed = found.keySet().stream()
                .filter(handle -> handle.table().primaryKey.isEmpty())
                .toList();
        unnamed.forEach(handle -> Values.inBatches(
                changes(handle).keySet(),
                owners -> target.delete(handle.table(), inChunk(handle.table(), handle.columns(), owners))));
        if (schema.parentsFirst.stream()
                .anyMatch(table -> isRewritten(table)
                        && !ids(table, Change.GONE, Change.ALTERED).isEmpty())) {
            schema.childrenFirst().forEach(this::makeRoom);
        }
        for (DbTable table : schema.parentsFirst) {
            fetch(table, ids(table, Change.ALTERED), rows -> target.update(table, rows, false));
            fetch(table, ids(table, Change.ADDED), rows -> target.insert(table, rows));
        }
        for (DbTable table : schema.parentsFirst) {
            if (!schema.lateColumns(table).isEmpty()) {
                fetch(table, ids(table, Change.ADDED, Change.ALTERED), rows -> target.update(table, rows, true));
                Values.inBatches(ids(table, Change.GONE), ids -> target.emptyLateColumns(table, byId(table, ids)));
            }
        }
        schema.childrenFirst()
                .forEach(table ->
                        Values.inBatches(ids(table, Change.GONE), ids -> target.delete(table, byId(table, ids))));
        unnamed.forEach(handle -> Values.inBatches(changes(handle).keySet(), owners -> replace(handle, owners)));
        expected.forEach(this::requireApplied);
    }

    /** Whether changed rows are deleted and inserted where that is possible, because an update may not do. */
    private static boolean isRewritten(DbTable table) {
        return table.hasOtherUniqueIndex()
                || table.stored.stream().anyMatch(column -> column.fixed() && !table.primaryKey.contains(column));
    }

    /**
     * Reads the changed rows back and compares them. Changes in the freeze come after the copy has been verified, so no
     * other step would notice a write that had no effect.
     */
    private void requireApplied(Handle handle, Map<List<Object>, @Nullable Digest> digests) {
        Values.inBatches(digests.keySet(), ids -> {
            Map<List<Object>, Seen> copied = look(target, handle, List.of(), ids);
            if (ids.stream().anyMatch(id -> !Objects.equals(digests.get(id), digestOf(copied.get(id))))) {
                throw new Db.Violation("A row of " + handle.table() + " cannot be changed in place.");
            }
        });
    }

    private static @Nullable Digest digestOf(@Nullable Seen seen) {
        return seen == null ? null : seen.digest();
    }

    /**
     * Copies these parents' rows of a table without a primary key. A row with several parents may have been copied
     * already under another, so it is deleted first.
     */
    private void replace(Handle handle, List<List<Object>> owners) {
        DbTable table = handle.table();
        Sql condition = inChunk(table, handle.columns(), owners);
        if (schema.handles(table).size() > 1) {
            target.delete(table, condition);
        }
        source.read(table, condition, rows -> target.insert(table, rows));
    }

    /** Deletes the stale rows that nothing refers to, because a new row may need their unique values. */
    private void makeRoom(DbTable table) {
        Sql unreferenced = Sql.of(schema.references.stream()
                .filter(reference -> reference.enforced() && reference.to().equals(table))
                .map(reference -> " and not exists (select 1 from " + reference.from().sql + " r where "
                        + reference.matches("r", "t") + ")")
                .toArray());
        Map<List<Object>, Change> changes = changes(new Handle(table, table.primaryKey));
        Values.inBatches(
                isRewritten(table) ? ids(table, Change.GONE, Change.ALTERED) : ids(table, Change.GONE), ids -> {
                    List<List<Object>> free = target.db.list(
                            Rows.select(target.db, table, table.primaryKey, Sql.of(byId(table, ids), unreferenced)),
                            row -> Rows.tuple(target.db, table.primaryKey, row));
                    if (!free.isEmpty()) {
                        target.delete(table, byId(table, free));
                    }
                    free.forEach(id -> changes.computeIfPresent(
                            id, (same, change) -> change == Change.GONE ? null : Change.ADDED));
                });
    }

    private void fetch(DbTable table, List<List<Object>> ids, Consumer<List<List<@Nullable Object>>> action) {
        Values.inBatches(ids, batch -> {
            throttle.check();
            source.read(table, byId(table, batch), action);
        });
    }

    private List<List<Object>> ids(DbTable table, Change... kinds) {
        List<Change> wanted = List.of(kinds);
        return found.getOrDefault(new Handle(table, table.primaryKey), Map.of()).entrySet().stream()
                .filter(entry -> wanted.contains(entry.getValue()))
                .map(Map.Entry::getKey)
                .toList();
    }

    private Map<List<Object>, Change> changes(Handle handle) {
        return found.computeIfAbsent(handle, absent -> new HashMap<>());
    }

    private Sql byId(DbTable table, List<List<Object>> ids) {
        return Rows.among(target.db, table.primaryKey, ids);
    }

    private Sql inChunk(DbTable table, List<Column> columns, List<List<Object>> values) {
        return Sql.of(Rows.among(target.db, columns, values), " and ", chunk.filter(table, "t"));
    }
}
