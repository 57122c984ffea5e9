package io.ringroute.internal.jdbc.move.dialect;

import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Dialect;
import io.ringroute.internal.jdbc.move.table.Rows;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.Selection;
import io.ringroute.internal.jdbc.move.table.ServerMessages;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.jdbc.move.table.Values;
import io.ringroute.internal.rebalance.store.Refusal;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * MariaDB and MySQL. Values travel as exact numbers, as bytes, or as the server's own text in UTC. Text is cast back to its
 * type, because these servers compare a list of mixed types as doubles or as strings.
 */
final class MariaDbDialect implements Dialect {

    /** How the values of a type travel. */
    private enum Form {
        NUMBER("(tiny|small|medium|big)?int|decimal|year"),
        BITS("bit"),
        FLOATING("float|double"),
        BYTES("(var)?binary|.*blob|geom.*|(multi)?(point|linestring|polygon)|vector"),
        TEXT(".*");

        private final Pattern types;

        Form(String types) {
            this.types = Pattern.compile(types);
        }
    }

    private static final Pattern TYPE_DETAILS = Pattern.compile("[( ]");
    private static final int REMOVAL_PAGE = 50_000;

    /** One insert stays well within max_allowed_packet and the protocol's count of parameters. */
    private static final int INSERT_BYTES = 1 << 20;

    private static final String OF_TABLE = " where table_schema = database() and table_name = ?";

    private final boolean mariaDb;
    private final boolean connectorJ;
    private final MySqlSettings settings = new MySqlSettings();
    private final Map<String, Form> forms = new HashMap<>();

    MariaDbDialect(boolean mariaDb, boolean connectorJ) {
        this.mariaDb = mariaDb;
        this.connectorJ = connectorJ;
    }

    @Override
    public void begin(Db db, boolean snapshot) {
        db.execute("set transaction isolation level " + (snapshot ? "repeatable read" : "read committed"));
        db.execute("start transaction");
        settings.begin(db);
    }

    @Override
    public void end(Db db) {
        settings.restore(db);
    }

    @Override
    public void unlimit(Statement statement) throws SQLException {
        statement.setMaxRows(0);
    }

    /** With any other size Connector/J reads the whole result into memory. */
    @Override
    public int streaming(int rows) {
        return connectorJ ? Integer.MIN_VALUE : rows;
    }

    @Override
    public String describe(SQLException failure) {
        return ServerMessages.ofMySql(failure);
    }

    @Override
    public void limitLockWait(Db db, int seconds) {
        settings.set(db, Map.of("innodb_lock_wait_timeout", "" + seconds, "lock_wait_timeout", "" + seconds));
    }

    @Override
    public List<Column> columns(Db db, Table table, String sql) {
        return db.list(
                Sql.with(
                        "select column_name, column_type, is_nullable = 'YES', coalesce(generation_expression, '') <> '', extra like '%auto_increment%', false, if(character_set_name not like 'utf8%', collation_name, '') from information_schema.columns"
                                + OF_TABLE + " order by ordinal_position",
                        table.name()),
                row -> Column.read(db, row));
    }

    /** A FLOAT's own text has only six digits. Drivers take a TINYINT(1) for a boolean and a YEAR for a date. */
    @Override
    public String select(Column column, String alias) {
        String value = column.in(alias);
        if (!column.foreignCollation().isEmpty()) {
            return ForeignText.select(column, value);
        }
        return switch (formOf(column)) {
            case BYTES -> value;
            case BITS -> "cast(cast(" + value + " as unsigned) as char)";
            case FLOATING -> "cast(cast(" + value + " as double) as char)";
            // MariaDB's cast turns a text that is longer than max_allowed_packet into null.
            case NUMBER, TEXT -> column.kind() == Column.Kind.TEXT ? value : asText(value);
        };
    }

    @Override
    public @Nullable Object read(ResultSet row, int position, Column column) throws SQLException {
        if (!column.foreignCollation().isEmpty()) {
            return ForeignText.read(column, row.getBytes(position));
        }
        Form form = formOf(column);
        if (form == Form.BYTES) {
            return row.getBytes(position);
        }
        String text = row.getString(position);
        return text != null && (form == Form.NUMBER || form == Form.BITS) ? new BigDecimal(text) : text;
    }

    @Override
    public String parameter(Column column) {
        String type = baseType(column.type());
        return switch (type) {
            case "float", "double" -> "cast(? as double)";
            case "datetime", "timestamp" -> "cast(? as datetime(6))";
            case "time" -> "cast(? as time(6))";
            case "date", "uuid", "inet4", "inet6" -> "cast(? as " + type + ")";
            default -> "?";
        };
    }

    /**
     * MariaDB's range optimiser misreads a list of tuples that mixes columns and expressions, and then finds no rows. So it
     * sees only the columns' part of such a list, and the whole is tested inside a function.
     */
    @Override
    public Sql among(List<Column> expressions, Collection<List<Object>> tuples) {
        List<Integer> columns = IntStream.range(0, expressions.size())
                .filter(i -> !expressions.get(i).isExpression())
                .boxed()
                .toList();
        Sql whole = inList(expressions, tuples);
        if (columns.isEmpty() || columns.size() == expressions.size()) {
            return whole;
        }
        Sql indexed = inList(
                columns.stream().map(expressions::get).toList(),
                tuples.stream()
                        .map(values -> columns.stream().map(values::get).toList())
                        .distinct()
                        .toList());
        return Sql.of("(", indexed, " and if(", whole, ", 1, 0))");
    }

    /** In a list of tuples MariaDB compares text byte by byte, without converting it to the column's character set. */
    private Sql inList(List<Column> expressions, Collection<List<Object>> tuples) {
        List<Sql> listed = tuples.stream()
                .map(values -> tuple(values.size(), i -> comparable(expressions.get(i), values.get(i))))
                .toList();
        return Sql.of("(", Sql.list(expressions, Column::sql), ") in (", Sql.join(", ", listed), ")");
    }

    /** Text that the character set cannot hold becomes null. As question marks it could be another row's. */
    private Sql comparable(Column column, Object value) {
        String collation = column.foreignCollation();
        if (collation.isEmpty()) {
            return Sql.with(parameter(column), value);
        }
        if (value instanceof ByteBuffer bytes) {
            return ForeignText.stored(column, Values.bytesOf(bytes));
        }
        String converted = ForeignText.convert(column, "?");
        return Sql.with(
                "if(" + asExactText(converted) + " = " + asExactText("?") + ", " + converted + ", null) collate "
                        + collation,
                value,
                value,
                value);
    }

    private Form formOf(Column column) {
        return forms.computeIfAbsent(
                column.type(),
                type -> Stream.of(Form.values())
                        .filter(form -> form.types.matcher(baseType(type)).matches())
                        .findFirst()
                        .orElseThrow());
    }

    private static String baseType(String type) {
        return TYPE_DETAILS.split(type, 2)[0];
    }

    @Override
    public String asText(String expression) {
        return "cast(" + expression + " as char)";
    }

    /** Many rows to a statement, because Connector/J sends a batch row by row. */
    @Override
    public void insert(Db db, DbTable table, List<List<@Nullable Object>> rows) {
        List<Sql> pending = new ArrayList<>();
        Runnable flush = () -> {
            db.update(Sql.of(insertInto(table), " values ", Sql.join(", ", pending)));
            pending.clear();
        };
        long bytes = 0;
        for (List<@Nullable Object> row : rows) {
            long size = Values.sizeOf(row);
            if (!pending.isEmpty() && bytes + size > INSERT_BYTES) {
                flush.run();
                bytes = 0;
            }
            pending.add(tuple(row.size(), i -> value(table.stored.get(i), row.get(i))));
            bytes += size;
        }
        if (!pending.isEmpty()) {
            flush.run();
        }
    }

    @Override
    public String asExactText(String expression) {
        return "cast(convert(" + expression + " using utf8mb4) as binary)";
    }

    /** MariaDB's JSON is text under another name. */
    @Override
    public Sql value(Column column, @Nullable Object value) {
        if (value instanceof byte[] bytes && !column.foreignCollation().isEmpty()) {
            return ForeignText.stored(column, bytes);
        }
        return value instanceof String document && column.type().equals("json")
                ? MySqlJson.exactly(document)
                : Sql.with(parameter(column), value);
    }

    private static Sql tuple(int size, IntFunction<Sql> part) {
        return Sql.of(
                "(", Sql.join(", ", IntStream.range(0, size).mapToObj(part).toList()), ")");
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

    @Override
    public boolean beginWriting(Db db, Schema schema) {
        settings.set(db, Map.of("foreign_key_checks", "OFF"));
        return true;
    }

    /** Deletes from each table before the tables through which its rows are found. */
    @Override
    public void remove(Db db, Schema schema, Selection selection) {
        settings.set(db, Map.of("sql_safe_updates", "ON"));
        schema.parentsFirst.stream()
                .sorted(Comparator.comparingInt(table -> -schema.ownership.paths(table).stream()
                        .mapToInt(List::size)
                        .max()
                        .orElse(0)))
                .forEach(table -> schema.handles(table).forEach(handle -> removeBy(db, table, handle, selection)));
    }

    /**
     * Selects the ids and then deletes by id. A delete with an alias or a join would lock every row that it scans, and
     * so deadlock with the writers of other keys.
     */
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
        return Sql.of("delete from ", table.sql, " where ", condition, " limit ", Long.MAX_VALUE);
    }

    @Override
    public List<String> obstacles(Db db, DbTable table, boolean source) {
        List<String> obstacles = new ArrayList<>();
        db.texts(Sql.with(
                        "select trigger_name from information_schema.triggers where event_object_schema = database() and event_object_table = ?",
                        table.name))
                .forEach(trigger -> obstacles.add(Dialect.triggerObstacle(trigger)));
        if (db.finds(Sql.with(
                "information_schema.tables" + OF_TABLE + " and (engine <> 'InnoDB' or table_type <> 'BASE TABLE')",
                table.name))) {
            obstacles.add("is not a plain InnoDB table. Make it one.");
        }
        if (!mariaDb && !MySqlGrants.showTriggersOf(db, table)) {
            obstacles.add(
                    "may have triggers that MySQL hides from this user. Grant the user TRIGGER on it for the rebalance.");
        }
        if (db.finds(Sql.with(
                "information_schema.columns" + OF_TABLE
                        + " and character_set_name <> 'ascii' and (@@character_set_client not in ('utf8mb4', character_set_name)"
                        + " or @@character_set_connection not in ('utf8mb4', character_set_name)"
                        + " or coalesce(@@character_set_results, 'utf8mb4') not in ('utf8mb4', character_set_name))",
                table.name))) {
            obstacles.add("has text that the connection's character set may not hold. Connect with utf8mb4.");
        }
        refusedWrite(db, table)
                .ifPresent(reason -> obstacles.add("cannot be written by the mover. " + reason
                        + " The user needs INSERT, UPDATE and DELETE on it, and binlog_format must not be STATEMENT."));
        return obstacles;
    }

    /** Tries each kind of write on no rows. A source needs all of them too, for when the rebalance is cancelled. */
    private Optional<String> refusedWrite(Db db, DbTable table) {
        return Stream.of(
                        insertInto(table) + " select " + Sql.list(table.stored, Column::sql) + " from " + table.sql,
                        "update " + table.sql + " set "
                                + Sql.list(table.stored, column -> column.sql() + " = " + column.sql()),
                        "delete from " + table.sql)
                .flatMap(write -> db.refusalOf(write + " where 1 = 0").stream())
                .findFirst();
    }
}
