package io.ringroute.internal.jdbc.move.table;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Values as they travel between shards: text, bytes, exact numbers or an array of those. */
public final class Values {

    private Values() {}

    public static byte[] bytesOf(ByteBuffer buffer) {
        byte[] bytes = new byte[buffer.remaining()];
        buffer.duplicate().get(bytes);
        return bytes;
    }

    /** Some of a row's values, in a form that can be compared. Null if one is null, which matches nothing. */
    public static @Nullable List<Object> tuple(DbTable table, List<Column> columns, List<@Nullable Object> row) {
        List<Object> tuple = new ArrayList<>(columns.size());
        for (Column column : columns) {
            Object value = row.get(table.columns.indexOf(column));
            if (value == null) {
                return null;
            }
            tuple.add(value instanceof byte[] bytes ? ByteBuffer.wrap(bytes) : value);
        }
        return tuple;
    }

    /** The distinct {@link #tuple}s of the rows, without those that have a null. */
    public static Set<List<Object>> tuples(DbTable table, List<Column> columns, List<List<@Nullable Object>> rows) {
        return rows.stream()
                .flatMap(row -> Stream.ofNullable(tuple(table, columns, row)))
                .collect(Collectors.toCollection(HashSet::new));
    }

    /** Roughly the bytes that a row takes in memory. */
    public static long sizeOf(List<@Nullable Object> row) {
        long size = 0;
        for (Object value : row) {
            size += 48
                    + (value instanceof String text
                            ? text.length()
                            : value instanceof byte[] bytes
                                    ? bytes.length
                                    : value instanceof Object[] array ? sizeOf(Arrays.asList(array)) : 0);
        }
        return size;
    }

    public static <T> void inBatches(Collection<T> all, Consumer<List<T>> action) {
        List<T> list = new ArrayList<>(all);
        for (int start = 0; start < list.size(); start += Db.BATCH) {
            action.accept(list.subList(start, Math.min(list.size(), start + Db.BATCH)));
        }
    }
}
