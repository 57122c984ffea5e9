package io.ringroute.internal.jdbc.move;

import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.rebalance.Refusal;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** MariaDB. Values travel as the server's own text, in UTC, or as bytes. */
final class MariaDbDialect implements Dialect {

    private static final Pattern BYTES =
            Pattern.compile("(var)?binary.*|.*blob|bit.*|geometry.*|(multi)?(point|linestring|polygon)|vector.*");
    private static final int REMOVAL_PAGE = 50_000;
    private static final String OF_TABLE = " where table_schema = database() and table_name = ?";

    @Override
    public void limitLockWait(Db db, int seconds) {
        db.execute("set innodb_lock_wait_timeout = " + seconds + ", lock_wait_timeout = " + seconds);
    }

    @Override
    public List<Column> columns(Db db, Table table, String sql) {
        return db.list(
                Sql.with(
                        "select column_name, column_type, is_nullable = 'YES', coalesce(generation_expression, '') <> '', extra like '%auto_increment%' from information_schema.columns"
                                + OF_TABLE + " order by ordinal_position",
                        table.name()),
                row -> Column.read(db, row));
    }

    /** A FLOAT's own text has only six digits. */
    @Override
    public String select(Column column, String alias) {
        String value = column.in(alias);
        return isBytes(column)
                ? value
                : asText(column.type().startsWith("float") ? "cast(" + value + " as double)" : value);
    }

    @Override
    public @Nullable Object read(ResultSet row, int position, Column column) throws SQLException {
        return isBytes(column) ? row.getBytes(position) : row.getString(position);
    }

    private static boolean isBytes(Column column) {
        return BYTES.matcher(column.type()).matches();
    }

    @Override
    public String asText(String expression) {
        return "cast(" + expression + " as char)";
    }

    @Override
    public String asExactText(String expression) {
        return "cast(convert(" + expression + " using utf8mb4) as binary)";
    }

    @Override
    public String insertInto(DbTable table) {
        return "insert into " + table.sql + " (" + Sql.list(table.stored, Column::sql) + ")";
    }

    @Override
    public Sql delete(DbTable table, Sql condition) {
        return Sql.of("delete t from ", table.sql, " t where ", condition);
    }

    @Override
    public boolean ignoresForeignKeys() {
        return true;
    }

    /** These last for the session, which is from a pool of the mover's own. */
    @Override
    public void beginWriting(Db db, Schema schema) {
        db.execute(
                "set time_zone = '+00:00', foreign_key_checks = 0, sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'");
    }

    @Override
    public void beginReading(Db db) {
        db.execute("set time_zone = '+00:00', net_write_timeout = 3600");
    }

    /** A table goes before those through which its rows are found. */
    @Override
    public void remove(Db db, Schema schema, Selection selection) {
        schema.parentsFirst.stream()
                .sorted(Comparator.comparingInt(table -> -schema.ownership.paths(table).stream()
                        .mapToInt(List::size)
                        .max()
                        .orElse(0)))
                .forEach(table -> schema.handles(table).forEach(handle -> removeBy(db, table, handle, selection)));
    }

    /** A delete with an alias or a join keeps a lock on every row that it scans, and so deadlocks with other keys' writers. */
    private void removeBy(Db db, DbTable table, List<Column> handle, Selection selection) {
        String complete = handle.stream()
                .map(column -> " and " + column.in("t") + " is not null")
                .collect(Collectors.joining());
        Sql page = Rows.select(db, table, handle, Sql.of(selection.of(table, "t"), complete, " limit ", REMOVAL_PAGE));
        while (true) {
            List<List<Object>> found = db.list(page, row -> Rows.tuple(db, handle, row));
            if (found.isEmpty()) {
                return;
            }
            AtomicLong deleted = new AtomicLong();
            Values.inBatches(
                    new HashSet<>(found),
                    batch -> deleted.addAndGet(db.update(deleteByIndex(table, among(handle, batch)))));
            if (deleted.get() == 0) {
                throw new Refusal("Rows of " + table
                        + " that have been moved cannot be found by their own columns. Give it a primary key.");
            }
        }
    }

    /**
     * Left alone, the optimiser scans a small table, and so waits for other keys' rows. Safe mode makes it take the index,
     * and the limit lets it do without where there is none.
     */
    private static Sql deleteByIndex(DbTable table, Sql condition) {
        return Sql.of(
                "set statement sql_safe_updates = 1 for delete from ",
                table.sql,
                " where ",
                condition,
                " limit ",
                Long.MAX_VALUE);
    }

    @Override
    public List<String> obstacles(Db db, DbTable table, boolean source) {
        List<String> obstacles = new ArrayList<>();
        db.texts(Sql.with(
                        "select trigger_name from information_schema.triggers where event_object_schema = database() and event_object_table = ?",
                        table.name))
                .forEach(trigger -> obstacles.add(Obstacles.firing(trigger)));
        if (db.finds(Sql.with(
                "information_schema.tables" + OF_TABLE + " and (engine <> 'InnoDB' or table_type <> 'BASE TABLE')",
                table.name))) {
            obstacles.add("is not a plain InnoDB table. Make it one.");
        }
        return obstacles;
    }

    /** A row with a higher number pulls the counter up, into the other shard's range. Only interleaved numbers survive that. */
    @Override
    public Optional<Numbering> numbering(Db db, DbTable table, Column column) {
        return db
                .list(
                        Sql.with(
                                "select auto_increment from information_schema.tables" + OF_TABLE
                                        + " and @@auto_increment_increment = 1",
                                table.name),
                        row -> new Numbering(row.getLong(1), 1, Long.MAX_VALUE))
                .stream()
                .findFirst();
    }
}
