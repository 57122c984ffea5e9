package io.ringroute.internal.jdbc.move.check;

import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Digest;
import io.ringroute.internal.jdbc.move.table.Rows;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.SchemaReader;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.jdbc.move.table.Values;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Looks for the rows of one shard's table on another shard, value for value. */
public final class TableComparison {

    /** Rows that the other shard lacks. */
    public long missing;

    /** Rows whose primary key the other shard has, with other values. */
    public long different;

    /** The columns in which those differ. */
    final Set<Column> columns = new LinkedHashSet<>();

    private final DbTable table;
    private final Rows here;
    private final Rows there;

    public TableComparison(DbTable table, Db here, Schema ours, Db there, Schema theirs) {
        this.table = table;
        this.here = new Rows(here, ours);
        this.there = new Rows(there, theirs);
        here.call(connection -> SchemaReader.readIndexes(connection, table));
        boolean comparable = theirs.named(table.name)
                .filter(twin -> there.dialect.mayRead(there, twin)
                        && table.columns.stream()
                                .allMatch(column -> twin.column(column.sql()).isPresent()))
                .isPresent();
        if (!comparable) {
            missing = here.count(table.sql);
        } else if (table.primaryKey.isEmpty()) {
            compareDigests();
        } else {
            this.here.read(table, Sql.ALWAYS, this::compareById);
        }
    }

    boolean findsAll() {
        return missing + different == 0;
    }

    private void compareById(List<List<@Nullable Object>> rows) {
        Map<List<Object>, List<@Nullable Object>> wanted = new HashMap<>();
        rows.forEach(row -> wanted.put(Objects.requireNonNull(Values.tuple(table, table.primaryKey, row)), row));
        there.read(table, Rows.among(there.db, table.primaryKey, wanted.keySet()), twins -> {
            for (List<@Nullable Object> twin : twins) {
                List<@Nullable Object> row = wanted.remove(Values.tuple(table, table.primaryKey, twin));
                List<Column> unequal = IntStream.range(0, row == null ? 0 : row.size())
                        .filter(i ->
                                !Objects.deepEquals(Objects.requireNonNull(row).get(i), twin.get(i)))
                        .mapToObj(table.columns::get)
                        .filter(column -> !table.ignored.contains(column))
                        .toList();
                different += unequal.isEmpty() ? 0 : 1;
                columns.addAll(unequal);
            }
        });
        missing += wanted.size();
    }

    /** Counts rows in buckets, so that memory does not depend on the table's size. An unequal bucket has at least one. */
    private void compareDigests() {
        Map<Integer, Digest> ours = here.sums(table, Sql.ALWAYS, this::digestOf, () -> {});
        Map<Integer, Digest> theirs = there.sums(table, Sql.ALWAYS, this::digestOf, () -> {});
        missing = ours.entrySet().stream()
                .filter(bucket -> !bucket.getValue().equals(theirs.get(bucket.getKey())))
                .count();
    }

    private Digest digestOf(List<@Nullable Object> row) {
        List<@Nullable Object> compared = new ArrayList<>(row);
        table.ignored.forEach(column -> compared.set(table.columns.indexOf(column), null));
        return Digest.of(table, compared);
    }
}
