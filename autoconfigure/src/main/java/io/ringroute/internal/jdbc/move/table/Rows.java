package io.ringroute.internal.jdbc.move.table;

import java.nio.ByteBuffer;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads and writes whole rows on one shard. A row has a value for each of its table's columns. Conditions call the table t. */
public final class Rows {

    private static final long BATCH_BYTES = 4 << 20;

    public final Db db;
    private final Schema schema;

    public Rows(Db db, Schema schema) {
        this.db = db;
        this.schema = schema;
    }

    /** Streams the rows in batches that are limited in number and in size. */
    public void read(DbTable table, Sql condition, Consumer<List<List<@Nullable Object>>> action) {
        class Batch {
            final List<List<@Nullable Object>> rows = new ArrayList<>();
            long bytes;
            long largest;

            void flush() {
                if (!rows.isEmpty()) {
                    action.accept(List.copyOf(rows));
                }
                rows.clear();
                bytes = 0;
            }
        }
        Batch batch = new Batch();
        db.forEachLarge(select(db, table, table.columns, condition), result -> {
            List<@Nullable Object> row = values(db, table.columns, result);
            long size = Values.sizeOf(row);
            if (size > batch.largest) {
                batch.largest = size;
                result.setFetchSize((int) Math.max(1, Math.min(Db.BATCH, BATCH_BYTES / size)));
            }
            batch.rows.add(row);
            batch.bytes += size;
            if (batch.rows.size() >= Db.BATCH || batch.bytes >= BATCH_BYTES) {
                batch.flush();
            }
        });
        batch.flush();
    }

    /** Sums the rows' digests by {@link Digest#bucket}, so that two tables can be compared in bounded memory. */
    public Map<Integer, Digest> sums(
            DbTable table, Sql condition, Function<List<@Nullable Object>, Digest> digestOf, Runnable check) {
        Map<Integer, Digest> sums = new HashMap<>();
        read(table, condition, rows -> {
            check.run();
            rows.stream().map(digestOf).forEach(digest -> sums.merge(digest.bucket(), digest, Digest::plus));
        });
        return sums;
    }

    public static Sql select(Db db, DbTable table, List<Column> columns, Sql condition) {
        return Sql.of(
                "select ",
                Sql.list(columns, column -> db.dialect.select(column, "t")),
                " from ",
                table.sql,
                " t where ",
                condition);
    }

    private static List<@Nullable Object> values(Db db, List<Column> columns, ResultSet result) throws SQLException {
        List<@Nullable Object> row = new ArrayList<>(columns.size());
        for (Column column : columns) {
            row.add(db.dialect.read(result, row.size() + 1, column));
        }
        return row;
    }

    /** A row of columns that are not null, as {@link Values#tuple} gives it. */
    public static List<Object> tuple(Db db, List<Column> columns, ResultSet result) throws SQLException {
        return values(db, columns, result).stream()
                .map(value -> value instanceof byte[] bytes ? ByteBuffer.wrap(bytes) : Objects.requireNonNull(value))
                .toList();
    }

    public static Sql among(Db db, List<Column> columns, Collection<List<Object>> tuples) {
        return among(db, "t", columns, tuples);
    }

    /** The condition that the columns of the table with this alias have the values of one of the tuples. */
    public static Sql among(Db db, String alias, List<Column> columns, Collection<List<Object>> tuples) {
        return db.dialect.among(
                columns.stream()
                        .map(column -> column.as(column.in(alias), column.type()))
                        .toList(),
                tuples);
    }

    /** Leaves the late columns empty. It never overwrites: a row with the same id makes it fail. */
    public void insert(DbTable table, List<List<@Nullable Object>> rows) {
        List<Column> late = schema.lateColumns(table);
        try {
            db.dialect.insert(db, table, pick(table, table.stored, late, rows));
        } catch (Db.Violation violation) {
            throw new Db.Violation("Rows of " + table + " cannot be copied. " + violation.getMessage());
        }
    }

    /** Sets every column that can be set, so that none takes a value of the database's choosing. */
    public void update(DbTable table, List<List<@Nullable Object>> rows, boolean withLateColumns) {
        List<Column> set = table.stored.stream()
                .filter(column -> !column.fixed() && !table.primaryKey.contains(column))
                .toList();
        if (set.isEmpty()) {
            return;
        }
        List<Column> columns =
                Stream.concat(set.stream(), table.primaryKey.stream()).toList();
        // Most rows share one statement, but a rare value needs an expression of its own.
        Map<String, List<List<@Nullable Object>>> batches = new LinkedHashMap<>();
        for (List<@Nullable Object> row :
                pick(table, columns, withLateColumns ? List.of() : schema.lateColumns(table), rows)) {
            List<Sql> equal = IntStream.range(0, columns.size())
                    .mapToObj(i -> Sql.of(columns.get(i).sql(), " = ", db.dialect.value(columns.get(i), row.get(i))))
                    .toList();
            Sql update = Sql.of(
                    "update ",
                    table.sql,
                    " set ",
                    Sql.join(", ", equal.subList(0, set.size())),
                    " where ",
                    Sql.join(" and ", equal.subList(set.size(), equal.size())));
            batches.computeIfAbsent(update.text(), absent -> new ArrayList<>()).add(update.values());
        }
        batches.forEach(db::updateEach);
    }

    public void emptyLateColumns(DbTable table, Sql condition) {
        List<Column> late = schema.lateColumns(table);
        if (!late.isEmpty()) {
            db.update(Sql.of(
                    "update ",
                    table.sql,
                    " t set ",
                    Sql.list(late, column -> column.sql() + " = null"),
                    " where ",
                    condition));
        }
    }

    public void delete(DbTable table, Sql condition) {
        db.update(db.dialect.delete(table, condition));
    }

    private static List<List<@Nullable Object>> pick(
            DbTable table, List<Column> columns, List<Column> empty, List<List<@Nullable Object>> rows) {
        int[] slots = columns.stream()
                .mapToInt(column -> empty.contains(column) ? -1 : table.columns.indexOf(column))
                .toArray();
        List<List<@Nullable Object>> picked = new ArrayList<>(rows.size());
        for (List<@Nullable Object> row : rows) {
            List<@Nullable Object> values = new ArrayList<>(slots.length);
            for (int slot : slots) {
                values.add(slot < 0 ? null : row.get(slot));
            }
            picked.add(values);
        }
        return picked;
    }
}
