package io.ringroute.internal.jdbc.reference;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Digest;
import io.ringroute.internal.jdbc.move.table.Rows;
import io.ringroute.internal.jdbc.move.table.SchemaReader;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.jdbc.move.table.Values;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One shard's reference tables, in a transaction. */
final class Copy {

    /** The most rows of a table whose fingerprint covers every value. */
    private static final int SMALL = 10_000;

    final Db db;
    final Engine engine;

    /** Ends a query that must see the latest commit, whatever snapshot the transaction has. */
    final String latest;

    private final Rows rows;
    private @Nullable List<Table> listed;

    /** @param locks whether the transaction has the {@link Register}'s lock, or is about to take it */
    Copy(Db db, Layout layout, boolean locks) {
        this.db = db;
        engine = db.call(Engine::of);
        latest = locks && isMySql() ? " lock in share mode" : "";
        rows = new Rows(db, layout.schema());
    }

    boolean isMySql() {
        return engine == Engine.MARIADB || engine == Engine.MYSQL;
    }

    /** The table as this shard lists it. Shards may differ in the name of their own schema. */
    Optional<Table> twinOf(DbTable table) {
        listed = listed != null ? listed : SchemaReader.list(db);
        return listed.stream()
                .filter(each -> each.name().equals(table.listed.name()))
                .min(Comparator.comparing(each -> !each.equals(table.listed)));
    }

    boolean hasColumnsOf(DbTable table) {
        return twinOf(table)
                .filter(twin -> db.dialect.columns(db, twin, table.sql).stream()
                        .map(Column::name)
                        .toList()
                        .containsAll(table.columns.stream().map(Column::name).toList()))
                .isPresent();
    }

    /** Is the same for equal copies. Of a large table it has only the number of rows and the sum of their numeric ids. */
    List<Object> fingerprint(DbTable table) {
        String ids = table.primaryKey.stream()
                .filter(column -> column.kind() == Column.Kind.INTEGER)
                .map(column -> "coalesce(sum(" + column.sql() + "), 0)")
                .findFirst()
                .orElse("0");
        return db.count("(select 1 from ", table.sql, " limit ", SMALL + 1, ") t") <= SMALL
                ? List.of(digests(table))
                : db.list(
                        Sql.of("select count(*), ", ids, " from ", table.sql),
                        row -> row.getLong(1) + " " + row.getString(2));
    }

    /** Each row's digest by its key, in the keys' order, since a row mostly refers to earlier ones. */
    Map<List<Object>, Digest> digests(DbTable table, Predicate<Column> leftOut) {
        Map<List<Object>, Digest> digests = new LinkedHashMap<>();
        String order =
                table.primaryKey.isEmpty() ? "" : " order by " + Sql.list(table.primaryKey, column -> column.in("t"));
        if (table.primaryKey.isEmpty()) {
            digests.put(List.of(), Digest.NONE);
        }
        rows.read(
                table,
                Sql.of(Sql.ALWAYS, order, latest),
                batch -> batch.forEach(
                        row -> digests.merge(keyOf(table, row), digestOf(table, row, leftOut), Digest::plus)));
        return digests;
    }

    Map<List<Object>, Digest> digests(DbTable table) {
        return digests(table, table.ignored::contains);
    }

    private static Digest digestOf(DbTable table, List<@Nullable Object> row, Predicate<Column> leftOut) {
        List<@Nullable Object> compared = new ArrayList<>(row);
        for (int i = 0; i < row.size(); i++) {
            compared.set(i, leftOut.test(table.columns.get(i)) ? null : row.get(i));
        }
        return Digest.of(table, compared);
    }

    private static List<Object> keyOf(DbTable table, List<@Nullable Object> row) {
        return Objects.requireNonNull(Values.tuple(table, table.primaryKey, row));
    }

    private Map<List<Object>, List<@Nullable Object>> read(DbTable table, Collection<List<Object>> keys) {
        Map<List<Object>, List<@Nullable Object>> found = new LinkedHashMap<>();
        rows.read(
                table,
                Sql.of(Rows.among(db, table.primaryKey, keys), latest),
                batch -> batch.forEach(row -> found.put(keyOf(table, row), row)));
        return found;
    }

    /** The keys that this shard has no row for. */
    List<List<Object>> lacking(DbTable table, Collection<List<Object>> keys) {
        List<List<Object>> lacking = new ArrayList<>();
        Values.inBatches(keys, batch -> {
            Set<List<Object>> found = read(table, batch).keySet();
            batch.stream().filter(key -> !found.contains(key)).forEach(lacking::add);
        });
        return lacking;
    }

    void clear(DbTable table, List<Column> columns) {
        if (!columns.isEmpty()) {
            db.update(Sql.of("update ", table.sql, " set ", Sql.list(columns, column -> column.sql() + " = null")));
        }
    }

    /** Inserts the home shard's rows with these columns null, because the rows that they refer to come later. */
    void insertWithout(List<Column> late, DbTable table, Collection<List<Object>> keys, Copy home) {
        Values.inBatches(keys, batch -> {
            List<List<@Nullable Object>> bare = new ArrayList<>();
            for (List<@Nullable Object> row : home.read(table, batch).values()) {
                List<@Nullable Object> values = new ArrayList<>(row);
                late.forEach(column -> values.set(table.columns.indexOf(column), null));
                bare.add(values);
            }
            rows.insert(table, bare);
            raiseCounters(table);
        });
    }

    void empty(DbTable table) {
        rows.delete(table, Sql.ALWAYS);
    }

    /** Makes the changes, which are listed parents first. This shard's own foreign keys check and cascade them. */
    void take(List<Changes> all, Copy home) {
        for (int i = all.size() - 1; i >= 0; i--) {
            DbTable table = all.get(i).table();
            Values.inBatches(all.get(i).removed(), keys -> rows.delete(table, Rows.among(db, table.primaryKey, keys)));
        }
        for (Changes changes : all) {
            DbTable table = changes.table();
            if (!table.primaryKey.isEmpty()) {
                Values.inBatches(changes.kept(), keys -> write(table, home.read(table, keys), read(table, keys)));
                Values.inBatches(changes.added(), keys -> write(table, home.read(table, keys), Map.of()));
            } else if (!changes.isEmpty()) {
                empty(table);
                home.rows.read(table, Sql.of(Sql.ALWAYS, latest), batch -> rows.insert(table, batch));
                if (!digests(table).equals(home.digests(table))) {
                    throw changedByTrigger(table);
                }
            }
        }
    }

    private void write(
            DbTable table,
            Map<List<Object>, List<@Nullable Object>> wanted,
            Map<List<Object>, List<@Nullable Object>> present) {
        List<List<@Nullable Object>> missing = new ArrayList<>();
        wanted.forEach((key, row) -> {
            if (!present.containsKey(key)) {
                missing.add(row);
            }
        });
        List<List<@Nullable Object>> unequal = unequal(table, wanted, present, column -> false);
        if (missing.isEmpty() && unequal.isEmpty()) {
            return;
        }
        rows.update(table, unequal, true);
        if (!missing.isEmpty()) {
            rows.insert(table, missing);
            raiseCounters(table);
        }
        List<List<@Nullable Object>> changed = changedSince(table, wanted);
        if (!changed.isEmpty() && !missing.isEmpty()) {
            // What a trigger sets at an insert can mostly be set by an update.
            rows.update(table, changed, true);
            changed = changedSince(table, wanted);
        }
        if (changed.isEmpty()) {
            return;
        } else if (isMySql()) {
            changed.forEach(row -> updateAtItsTime(table, row));
        } else if (mayPassTriggers()) {
            db.execute("set local session_replication_role = replica");
            rows.update(table, changed, true);
            db.execute("set local session_replication_role = default");
        }
        if (!changedSince(table, wanted).isEmpty()) {
            throw changedByTrigger(table);
        }
    }

    /** The wanted rows that this shard has stored with other values. */
    private List<List<@Nullable Object>> changedSince(DbTable table, Map<List<Object>, List<@Nullable Object>> wanted) {
        Map<List<Object>, List<@Nullable Object>> stored = read(table, wanted.keySet());
        if (stored.size() != wanted.size()) {
            throw changedByTrigger(table);
        }
        return unequal(table, wanted, stored, table.ignored::contains);
    }

    /** MariaDB and MySQL cannot pass a trigger by, but can show it the time that it saw on the home shard. */
    private void updateAtItsTime(DbTable table, List<@Nullable Object> row) {
        List<@Nullable Object> stored =
                Objects.requireNonNull(read(table, List.of(keyOf(table, row))).get(keyOf(table, row)));
        for (int i = 0; i < row.size(); i++) {
            Column column = table.columns.get(i);
            if (isTimestamp(column)
                    && !table.ignored.contains(column)
                    && row.get(i) != null
                    && !Objects.equals(row.get(i), stored.get(i))) {
                BigDecimal time = db.list(
                                Sql.of(
                                        "select coalesce(unix_timestamp(cast(",
                                        db.dialect.value(column, row.get(i)),
                                        " as datetime(6))), 0)"),
                                result -> result.getBigDecimal(1))
                        .get(0);
                // The server takes this as a double and cuts it off, which could lose a microsecond.
                db.execute(
                        "set timestamp = " + time.setScale(6, RoundingMode.DOWN).toPlainString() + "2");
                try {
                    rows.update(table, List.of(row), true);
                } finally {
                    db.execute("set timestamp = default");
                }
                return;
            }
        }
    }

    static boolean isTimestamp(Column column) {
        return column.type().toLowerCase(Locale.ROOT).matches("(timestamp|datetime).*");
    }

    private static List<List<@Nullable Object>> unequal(
            DbTable table,
            Map<List<Object>, List<@Nullable Object>> wanted,
            Map<List<Object>, List<@Nullable Object>> present,
            Predicate<Column> leftOut) {
        List<List<@Nullable Object>> unequal = new ArrayList<>();
        wanted.forEach((key, row) -> {
            List<@Nullable Object> twin = present.get(key);
            if (twin != null && !digestOf(table, row, leftOut).equals(digestOf(table, twin, leftOut))) {
                unequal.add(row);
            }
        });
        return unequal;
    }

    /** Lets a later migration, which runs on each shard, number its rows as the home shard does. MariaDB needs no help. */
    private void raiseCounters(DbTable table) {
        for (Column column : engine == Engine.POSTGRESQL ? table.stored : List.<Column>of()) {
            if (column.identity() && column.kind() == Column.Kind.INTEGER) {
                db.texts(Sql.with(
                        "select case when has_sequence_privilege(s, 'update') and has_sequence_privilege(s, 'select, usage')"
                                + " then case when top > coalesce(pg_sequence_last_value(s), 0) then setval(s, top) end end"
                                + " from (select pg_get_serial_sequence(?, ?)::regclass s, max(" + column.sql()
                                + ") top from " + table.sql + ") counter",
                        table.sql,
                        column.name()));
            }
        }
    }

    private boolean mayPassTriggers() {
        if (engine != Engine.POSTGRESQL) {
            return false;
        }
        return db.call(connection -> {
            Savepoint trial = connection.setSavepoint();
            try (Statement statement = connection.createStatement()) {
                statement.execute("set local session_replication_role = replica");
                return true;
            } catch (SQLException denied) {
                return false;
            } finally {
                connection.rollback(trial);
            }
        });
    }

    RoutingException changedByTrigger(DbTable table) {
        return new RoutingException("Every shard must have the same rows of " + table + ", but shard '" + db.shard
                + "' stores them with other values, as a trigger would. Set those values in the statement or by a"
                + " default, or list their columns under ignored-columns in ringroute.jdbc.tables."
                + (engine == Engine.POSTGRESQL
                        ? " Or let Ringroute correct them: GRANT SET ON PARAMETER session_replication_role."
                        : ""));
    }
}
