package io.ringroute.internal.jdbc.reference;

import io.ringroute.RoutingException;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.jdbc.move.dialect.Dialects;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Digest;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.jdbc.routing.Access;
import io.ringroute.internal.jdbc.routing.ShardConnection;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.routing.Subject;
import io.ringroute.internal.jdbc.shard.BorrowedConnection;
import io.ringroute.internal.jdbc.text.Reading;
import io.ringroute.internal.jdbc.text.StatementKind;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.placement.TopologyRecord;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.UncategorizedSQLException;

/** One statement, or one batch of a statement, that changes reference rows. It takes effect on every shard or on none. */
public final class ReferenceWrite {

    /** The most rows of a table that is compared as a whole. Their digests are held in memory. */
    private static final int MAX_COMPARED = 250_000;

    private static final int MYSQL_LOCK_TIMEOUT = 1205;

    /** The parameters of one execution. */
    public interface Arguments {
        /** Sets the target's parameter at the position to the value of the statement's parameter. */
        void bind(PreparedStatement target, int position, int parameter) throws SQLException;
    }

    private final ReferenceTables shared;
    private final ShardConnection connection;
    private final RouteLock lock;
    private final Reading reading;
    private final List<Arguments> items;

    /** @param lock the route lock of the execution */
    public ReferenceWrite(
            ReferenceTables shared,
            ShardConnection connection,
            RouteLock lock,
            Reading reading,
            List<Arguments> items) {
        this.shared = shared;
        this.connection = connection;
        this.lock = lock;
        this.reading = reading;
        this.items = items;
    }

    /** Runs the application's statement on the home shard, and gives the other shards the rows that it has changed. */
    public <T> T run(SqlRouter.Work<T, SQLException> statement) throws SQLException {
        Connection logical = connection.logical();
        if (!logical.getAutoCommit()) {
            return inTransaction(statement);
        }
        connection.beginForOneWrite();
        try {
            T result = inTransaction(statement);
            logical.commit();
            return result;
        } catch (SQLException | RuntimeException | Error failure) {
            logical.rollback();
            throw failure;
        } finally {
            logical.setAutoCommit(true);
        }
    }

    private <T> T inTransaction(SqlRouter.Work<T, SQLException> statement) throws SQLException {
        Layout layout = shared.layout();
        Copy home = takeTurn(shared.router.topology().home(), layout);
        if (ReferenceTables.writtenBy(reading).isEmpty()) {
            return statement.run();
        }
        // Read after the lock, so that a shard that has been given its copy meanwhile is among them.
        TopologyRecord record = shared.router.topology().record();

        List<Copy> others = new ArrayList<>();
        for (String shard : record.otherOwners()) {
            others.add(takeTurn(shard, layout));
        }
        Connection logical = connection.logical();
        Savepoint start = logical.setSavepoint();
        try {
            List<DbTable> written = layout.tables().stream()
                    .filter(table -> ReferenceTables.writtenBy(reading).contains(table.name))
                    .toList();
            requireCopies(layout, written, record, home, others);
            T result = others.isEmpty() ? statement.run() : copying(layout, written, home, others, statement);
            logical.releaseSavepoint(start);
            return result;
        } catch (SQLException | RuntimeException | Error failure) {
            connection.undo(start, failure);
            if (failure instanceof UncategorizedSQLException wrapped && wrapped.getSQLException() != null) {
                if (String.valueOf(wrapped.getSQLException().getSQLState()).startsWith("42")) {
                    // Another instance's migration may have dropped a column.
                    shared.catalog.schemaChanged();
                }
                throw wrapped.getSQLException();
            }
            throw failure;
        }
    }

    /** Call before a write to one shard's copy alone, so that the copies are compared before they are trusted again. */
    public void distrust(String shard) throws SQLException {
        if (ReferenceTables.writtenBy(reading).isEmpty()) {
            return;
        }
        shared.singleWrites.incrementAndGet();

        if (shared.register.isOn(shard)) {
            BorrowedConnection borrowed = connection.reach(shard, Access.REFERENCE, Subject.table(null), lock);
            try (Statement statement = borrowed.connection.createStatement()) {
                connection.execute(
                        borrowed,
                        Register.LOCK,
                        connection.scope(),
                        statement,
                        own -> Register.distrust(borrowed.connection, ReferenceTables.writtenBy(reading)));
            } catch (SQLException failure) {
                shared.register.doubt(shard);
                throw borrowed.explain(failure);
            }
        }
    }

    private Copy takeTurn(String shard, Layout layout) throws SQLException {
        BorrowedConnection borrowed = connection.reach(shard, Access.REFERENCE, Subject.table(null), lock);
        shared.register.create(shard);
        try (Statement statement = borrowed.connection.createStatement()) {
            connection.limitLockWaits(borrowed);
            Copy copy = new Copy(Dialects.inTransactionOf(shard, borrowed.connection, borrowed::explain), layout, true);
            // This also tells the transaction that the shard is written, which covers the rows that are copied to it.
            return connection.execute(borrowed, Register.LOCK, connection.scope(), statement, own -> {
                Register.lock(own, copy);
                return copy;
            });
        } catch (SQLException failure) {
            shared.register.doubt(shard);
            if ("55P03".equals(failure.getSQLState()) || failure.getErrorCode() == MYSQL_LOCK_TIMEOUT) {
                // With the same state and code, so that it is still taken for a lock timeout.
                throw new SQLException(
                        "Reference tables have one writer at a time, and another transaction has not ended. If this one"
                                + " is REQUIRES_NEW inside it, make this write before or after that one. "
                                + failure.getMessage(),
                        failure.getSQLState(),
                        failure.getErrorCode(),
                        failure);
            }
            throw borrowed.explain(failure);
        }
    }

    /** Compares the copies that are not trusted. Leaves out of {@code others} a new shard that has no schema yet. */
    private static void requireCopies(
            Layout layout, List<DbTable> written, TopologyRecord record, Copy home, List<Copy> others) {
        Map<Register.Entry, Boolean> entries = Register.entries(home);
        entries.keySet().stream()
                .filter(entry -> others.stream().noneMatch(other -> other.db.shard.equals(entry.shard())))
                .forEach(entry -> Register.remove(home, entry));
        for (Copy other : List.copyOf(others)) {
            Set<String> trusted = Register.trusted(entries, other);
            List<DbTable> unknown = layout.tables().stream()
                    .filter(table -> !trusted.contains(table.name))
                    .toList();
            Map<DbTable, String> conflicts = Map.of();
            if (written.stream().anyMatch(unknown::contains)) {
                boolean isOwner = ReferenceTables.isOwner(record, other.db.shard);
                FirstCopy copy = new FirstCopy(layout, unknown, home, other, isOwner);
                if (!isOwner
                        && copy.missing.containsAll(layout.tables())
                        && entries.keySet().stream()
                                .noneMatch(entry -> entry.shard().equals(other.db.shard))) {
                    others.remove(other);
                    continue;
                }
                copy.make();
                copy.register();
                conflicts = copy.conflicts;
            }
            for (DbTable table : written) {
                String obstacle = conflicts.containsKey(table) ? conflicts.get(table) : layout.obstacle(table);
                if (obstacle != null) {
                    throw new RoutingException(obstacle);
                }
            }
        }
    }

    private <T> T copying(
            Layout layout,
            List<DbTable> written,
            Copy home,
            List<Copy> others,
            SqlRouter.Work<T, SQLException> statement)
            throws SQLException {
        List<Supplier<Changes>> watched = new ArrayList<>();
        for (DbTable table : written) {
            Supplier<Changes> narrow = written.size() == 1 ? watchRows(layout, table, home, others.get(0)) : null;
            watched.add(narrow != null ? narrow : watchTable(table, home));
        }
        boolean cascades = reading.kind() != StatementKind.INSERT;
        List<Supplier<Changes>> followers = written.stream()
                .flatMap(table -> layout.followersOf(table, cascades))
                .distinct()
                .map(table -> watchTable(table, home))
                .toList();

        T result = statement.run();

        List<Changes> changes = watched.stream().map(Supplier::get).toList();
        changes.forEach(this::requireSameKeys);
        List<Changes> indirect = followers.stream()
                .map(Supplier::get)
                .map(each -> new Changes(
                        each.table(),
                        each.removed(),
                        Stream.concat(each.kept().stream(), each.added().stream())
                                .toList(),
                        List.of()))
                .toList();
        for (Copy other : others) {
            other.take(changes, home);
            // The shard's own triggers have done the same work, perhaps with other times or ids.
            other.take(indirect, home);
            for (Changes each : indirect) {
                if (!other.digests(each.table())
                        .keySet()
                        .equals(home.digests(each.table()).keySet())) {
                    throw other.changedByTrigger(each.table());
                }
            }
        }
        return result;
    }

    /** On another shard a new key would be a delete and an insert, which cascade otherwise than an update. */
    private void requireSameKeys(Changes changes) {
        boolean onlyUpdates = reading.kind() == StatementKind.UPDATE || reading.kind() == StatementKind.INSERT;
        if (!changes.removed().isEmpty() && (onlyUpdates || !changes.added().isEmpty())) {
            throw new RoutingException("This statement changes primary keys of the reference table " + changes.table()
                    + ", or both deletes and inserts its rows, which cannot be repeated on the other shards. Insert"
                    + " and delete by statements of their own, or use a migration.");
        }
    }

    private static Supplier<Changes> watchTable(DbTable table, Copy home) {
        if (home.db.count("(select 1 from ", table.sql, " limit ", MAX_COMPARED + 1, ") t") > MAX_COMPARED) {
            throw new RoutingException("This statement does not show which rows of the reference table " + table
                    + " it changes, and the table has over " + MAX_COMPARED
                    + " to compare. Use insert ... values, or an"
                    + " update or delete whose where has only columns and values.");
        }
        Map<List<Object>, Digest> before = home.digests(table, column -> false);
        return () -> Changes.between(table, before, home.digests(table, column -> false));
    }

    /** Null if the statement's text does not lead to its rows. */
    private @Nullable Supplier<Changes> watchRows(Layout layout, DbTable table, Copy home, Copy other)
            throws SQLException {
        Touched touched = reading.kind() == StatementKind.UNREADABLE
                ? null
                : Touched.of(
                        Tokens.of(reading.text(), shared.catalog.syntax()),
                        table,
                        reading.skipsRows(),
                        layout.triggers().containsKey(table));
        if (touched == null) {
            return null;
        }
        Set<List<Object>> before = new LinkedHashSet<>();
        Savepoint trial = home.db.call(Connection::setSavepoint);
        try {
            find(touched, table, home, before);
        } catch (UncategorizedSQLException failure) {
            // PostgreSQL converts more values for a column than it compares with one. The statement reports any real
            // mistake.
            if (!String.valueOf(
                            Objects.requireNonNull(failure.getSQLException()).getSQLState())
                    .matches("(42|22|07|90).*")) {
                throw failure;
            }
            home.db.call(physical -> {
                physical.rollback(trial);
                return trial;
            });
            return null;
        }
        if (reading.kind() != StatementKind.INSERT) {
            return () -> new Changes(table, home.lacking(table, before), before, List.of());
        }
        return () -> {
            Set<List<Object>> added = new LinkedHashSet<>();
            boolean foundEach = find(touched, table, home, added);
            added.removeAll(before);
            if (foundEach
                    && (!touched.addsEach()
                            || added.size()
                                    == items.size() * touched.conditions().size())) {
                return new Changes(table, List.of(), touched.addsEach() ? List.of() : before, added);
            }
            // The server has stored other values than were given. Another shard still has the table as it was.
            Changes all = Changes.between(table, other.digests(table), home.digests(table));
            return new Changes(table, List.of(), touched.addsEach() ? List.of() : all.kept(), all.added());
        };
    }

    /** Adds the keys that the conditions find, and says whether each found one. */
    private boolean find(Touched touched, DbTable table, Copy home, Set<List<Object>> keys) {
        boolean foundEach = true;
        for (Arguments item : items) {
            for (Sql condition : touched.conditions()) {
                List<List<Object>> found = touched.find(home, table, condition, item);
                keys.addAll(found);
                foundEach &= !found.isEmpty();
            }
        }
        return foundEach;
    }
}
