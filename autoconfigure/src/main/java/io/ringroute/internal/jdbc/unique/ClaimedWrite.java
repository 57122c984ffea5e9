package io.ringroute.internal.jdbc.unique;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.routing.WatchedConnection;
import io.ringroute.internal.jdbc.unique.Write.Condition;
import io.ringroute.internal.unique.Value;
import java.sql.BatchUpdateException;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One execution that may store new unique values. It reads and locks the values that its rows have, runs, reads them again,
 * and claims the new ones. The claims commit with the rows, and until then other writers of those values wait for them, as
 * they would for an index entry.
 */
final class ClaimedWrite {

    /** The most rows whose values are held in memory. */
    private static final int MAX_ROWS = 250_000;

    private static final int CONDITIONS_IN_A_QUERY = 200;

    /** True of every row that this transaction has written on PostgreSQL, and of few others. */
    private static final String RECENT = "age(xmin) <= 0";

    /** @param item its position in the batch */
    record Target(Write write, int item, Condition condition) {}

    private record Entry(GlobalIndex index, Value value) {}

    private final SqlClaims store;
    private final Engine engine;
    private final WatchedConnection connection;
    private final Statement statement;
    private final int batchSize;
    private final Map<UniqueTable, List<Target>> targets = new LinkedHashMap<>();

    /** The indexes that were complete before any claim was taken. */
    private final Set<GlobalIndex> complete;

    private final Set<String> taken = new HashSet<>();
    private final Set<String> existed = new HashSet<>();

    /** @param batchSize 0 unless the execution is a batch */
    ClaimedWrite(SqlClaims store, WatchedConnection connection, Statement statement, int batchSize, List<Target> all) {
        this.store = store;
        this.connection = connection;
        this.statement = statement;
        this.batchSize = batchSize;
        engine = store.engine();
        complete = all.stream()
                .map(target -> target.write)
                .distinct()
                .flatMap(write -> write.table.indexes().stream())
                .filter(store.claims::isComplete)
                .collect(Collectors.toSet());
        all.forEach(target -> targets.computeIfAbsent(target.write.table, table -> new ArrayList<>())
                .add(target));
    }

    @SuppressWarnings("unchecked") // An emptied result has the type that it had.
    <R> R run(SqlRouter.Work<R, SQLException> execution) throws SQLException {
        Set<Entry> old = new HashSet<>();
        for (List<Target> each : targets.values()) {
            readOld(
                    each.stream()
                            .filter(target -> !target.condition.isOneNewRow())
                            .toList(),
                    old);
        }
        List<Target> first = targets.values().iterator().next();
        Recording recording = Recording.of(statement);
        boolean maySkip = recording != null
                && batchSize == 0
                && targets.size() == 1
                && first.size() == 1
                && first.get(0).write.skipsItsRow();
        // On PostgreSQL a failed statement fails its transaction, so nothing need be undone.
        Savepoint start =
                engine != Engine.POSTGRESQL || maySkip ? connection.logical().setSavepoint() : null;
        if (recording != null && batchSize <= 1 && first.size() == 1 && isInnoDb()) {
            claimAhead(
                    first.get(0).write,
                    batchSize == 0 ? recording.current() : recording.batch().get(0));
        }
        R result = null;
        BatchUpdateException partly = null;
        try {
            result = execution.run();
        } catch (BatchUpdateException failure) {
            if (engine == Engine.POSTGRESQL
                    || String.valueOf(failure.getSQLState()).startsWith("40")) {
                throw failure;
            }
            // The other servers keep the rest of a batch.
            partly = failure;
        }
        Entry clash;
        try {
            clash = claim(newValues(countsOf(partly != null ? partly.getUpdateCounts() : result), old));
            if (clash == null && start != null) {
                connection.logical().releaseSavepoint(start);
            } else if (clash != null && resolvesConflicts(clash.index) && !maySkip) {
                throw new RoutingException("This upsert meets a row of "
                        + clash.index.dataset().label() + " that has the same (" + clash.index.fields()
                        + ") and is on another shard, where it cannot skip or change that row. Look the row up first, or"
                        + " send an insert that does nothing on conflict by itself, with one row.");
            }
        } catch (SQLException | RuntimeException | Error failure) {
            undo(engine == Engine.POSTGRESQL ? null : start, failure);
            throw failure;
        }
        if (clash != null && resolvesConflicts(clash.index) && recording != null) {
            undo(start, new SQLException("A skipped row could not be undone."));
            recording.skipped = true;
            return (R) Objects.requireNonNull(Recording.emptied(result));
        } else if (clash != null) {
            throw duplicate(clash, engine == Engine.POSTGRESQL ? null : start);
        } else if (partly != null) {
            throw partly;
        }
        return Objects.requireNonNull(result);
    }

    private boolean isInnoDb() {
        return engine == Engine.MARIADB || engine == Engine.MYSQL;
    }

    /**
     * Inserts that wait for one entry of an index deadlock there if its row is undone, as it is when another shard has the
     * value. So they are made to wait for the claim, before they insert.
     */
    private void claimAhead(Write write, Recording.Item item) throws SQLException {
        List<Value> values = new ArrayList<>();
        for (GlobalIndex index : write.table.indexes()) {
            Condition select = write.selectGiven(index, item.parameters());
            if (select != null) {
                values.addAll(connection.here(select.sql(), query -> {
                    ResultSet row = bind(query, List.of(select)).executeQuery();
                    return Stream.ofNullable(row.next() ? index.read(row, 1) : null)
                            .toList();
                }));
            }
        }
        take(values.stream());
    }

    private void take(Stream<Value> values) throws SQLException {
        existed.addAll(store.table.take(
                connection, values.map(Value::digest).filter(taken::add).toList()));
    }

    private static PreparedStatement bind(PreparedStatement query, List<Condition> conditions) throws SQLException {
        int position = 0;
        for (Condition condition : conditions) {
            for (Recording.Setter parameter : condition.parameters()) {
                parameter.repeat(query, ++position);
            }
        }
        return query;
    }

    private boolean resolvesConflicts(GlobalIndex index) {
        return targets.values().stream()
                .flatMap(List::stream)
                .anyMatch(target ->
                        target.write.table.indexes().contains(index) && target.write.resolvesConflicts(index));
    }

    /** How many rows each item has written. Empty if that is not known. */
    private long[] countsOf(@Nullable Object result) throws SQLException {
        if (result instanceof int[] counts) {
            return Arrays.stream(counts).asLongStream().toArray();
        } else if (result instanceof long[] counts) {
            return counts;
        } else if (Boolean.FALSE.equals(result)) {
            return new long[] {statement.getUpdateCount()};
        }
        return result instanceof Number count ? new long[] {count.longValue()} : new long[0];
    }

    /** The lock keeps a value from leaving its row, and from being given to another shard, before the write puts it back. */
    private void readOld(List<Target> some, Set<Entry> old) throws SQLException {
        // A locking read that finds nothing locks a gap, and two writers that then insert there would deadlock.
        if (!isInnoDb()
                || some.stream().noneMatch(target -> target.condition.isGuess())
                || read(some, false, new HashSet<>()) > 0) {
            read(some, true, old);
        }
    }

    private Set<Entry> newValues(long[] counts, Set<Entry> old) throws SQLException {
        Set<Entry> stored = new LinkedHashSet<>();
        for (List<Target> all : targets.values()) {
            List<Target> done = all.stream()
                    .filter(target -> target.item >= counts.length
                            || !Set.of(0L, (long) Statement.EXECUTE_FAILED).contains(counts[target.item])
                            || !target.write.isAlone())
                    .toList();
            int rows = read(done, true, stored);
            if (rows == done.size()
                    && (rows == 1 || done.stream().allMatch(target -> target.condition.isOneNewRow()))) {
                continue;
            }
            for (Target target : done) {
                if (target.condition.isGuess() && read(List.of(target), true, stored) == 0) {
                    // The row has other values than were given, or was not written at all.
                    read(List.of(new Target(target.write, 0, Condition.ALL)), false, stored);
                    break;
                }
            }
        }
        stored.removeAll(old);
        return stored;
    }

    /** Adds the values of the rows that the targets' conditions find, and returns how many rows that were. */
    private int read(List<Target> some, boolean locking, Set<Entry> values) throws SQLException {
        int rows = 0;
        boolean whole = some.stream().anyMatch(target -> target.condition.equals(Condition.ALL));
        for (int from = 0; from < (whole ? 1 : some.size()); from += CONDITIONS_IN_A_QUERY) {
            List<Condition> conditions = whole
                    ? List.of()
                    : some.subList(from, Math.min(some.size(), from + CONDITIONS_IN_A_QUERY)).stream()
                            .map(Target::condition)
                            .toList();
            UniqueTable table = some.get(0).write.table;
            String where = !whole
                    ? conditions.stream().map(Condition::sql).collect(Collectors.joining(" or "))
                    : engine == Engine.POSTGRESQL ? RECENT : "1 = 1";
            // On PostgreSQL a lock needs the right to update, which a table that is only added to may lack.
            String lock = !locking
                    ? ""
                    : engine != Engine.POSTGRESQL
                            ? " for update"
                            : some.stream().allMatch(target -> target.write.onlyInserts()) ? "" : " for no key update";
            String sql = table.indexes().stream()
                    .map(index -> index.escaped(index.select()))
                    .collect(Collectors.joining(", ", "select ", " from " + table.sql() + " where " + where + lock));
            rows += connection.here(sql, query -> read(query, table, conditions, values));
        }
        return rows;
    }

    private static int read(PreparedStatement query, UniqueTable table, List<Condition> conditions, Set<Entry> values)
            throws SQLException {
        bind(query, conditions);
        if (conditions.stream().noneMatch(Condition::isOneNewRow)) {
            query.setMaxRows(MAX_ROWS + 1);
        }
        int rows = 0;
        for (ResultSet row = query.executeQuery(); row.next(); rows++) {
            int first = 1;
            for (GlobalIndex index : table.indexes()) {
                Value value = index.read(row, first);
                if (value != null) {
                    values.add(new Entry(index, value));
                }
                first += index.width();
            }
        }
        if (rows > MAX_ROWS) {
            throw new RoutingException("With ringroute.unique=global, this statement needs the unique values of over "
                    + MAX_ROWS + " rows of " + table.dataset().label() + " to be compared. Use insert ... values, or an"
                    + " update whose where gives the id or the key.");
        }
        return rows;
    }

    /** Returns a value that another shard has, if there is one. */
    private @Nullable Entry claim(Set<Entry> entries) throws SQLException {
        if (entries.isEmpty()) {
            return null;
        }
        take(entries.stream().map(Entry::value));
        Map<GlobalIndex, List<Value>> doubted = entries.stream()
                .filter(entry -> !complete.contains(entry.index) || existed.contains(entry.value.digest()))
                .collect(Collectors.groupingBy(
                        Entry::index, LinkedHashMap::new, Collectors.mapping(Entry::value, Collectors.toList())));
        Entry clash = null;
        for (Map.Entry<GlobalIndex, List<Value>> each : doubted.entrySet()) {
            List<List<String>> holders = store.otherHoldersOf(each.getKey(), each.getValue(), connection.shard());
            for (int i = 0; i < holders.size(); i++) {
                // An upsert deals with its arbiters before any other index can fail it.
                if (!holders.get(i).isEmpty() && (clash == null || resolvesConflicts(each.getKey()))) {
                    clash = new Entry(each.getKey(), each.getValue().get(i));
                    break;
                }
            }
        }
        return clash;
    }

    private SQLException duplicate(Entry clash, @Nullable Savepoint start) {
        SQLException failure;
        if (engine == Engine.POSTGRESQL) {
            failure = fail(Duplicates.raising(clash.index, clash.value));
        } else {
            failure = Duplicates.of(clash.index, clash.value);
            undo(start, failure);
        }
        if (batchSize == 0) {
            return failure;
        }
        int[] counts = new int[batchSize];
        Arrays.fill(counts, Statement.EXECUTE_FAILED);
        BatchUpdateException whole = new BatchUpdateException(
                failure.getMessage(), failure.getSQLState(), failure.getErrorCode(), counts, failure);
        whole.setNextException(failure);
        return whole;
    }

    /** @param start null on PostgreSQL */
    private void undo(@Nullable Savepoint start, Throwable reason) {
        if (start == null) {
            fail("do $$ begin raise 'The unique values of a write could not be checked.'; end $$");
            return;
        }
        try {
            connection.logical().rollback(start);
        } catch (SQLException | RuntimeException also) {
            reason.addSuppressed(also);
            connection.doom(
                    new SQLException("A write whose unique values were refused could not be undone.", "40000", reason));
        }
    }

    /** Fails PostgreSQL's transaction as the write itself would have, so that only a rollback goes on from here. */
    private SQLException fail(String raising) {
        SQLException failure = new SQLException("The server did not fail the statement.", "40000");
        try {
            connection.here(raising, PreparedStatement::execute);
        } catch (SQLException raised) {
            failure = raised;
        } catch (RuntimeException lost) {
            failure = new SQLException(lost.getMessage(), "08006", lost);
        }
        try {
            // With the driver's autosave the transaction lives on, and still has the write.
            connection.here("select 1", PreparedStatement::execute);
            connection.doom(failure);
        } catch (SQLException | RuntimeException failed) {
            return failure;
        }
        return failure;
    }
}
