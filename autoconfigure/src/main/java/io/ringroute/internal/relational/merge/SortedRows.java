package io.ringroute.internal.relational.merge;

import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One shard's rows, in order. */
public interface SortedRows<T extends @Nullable Object> extends Iterator<Row<T>> {

    /**
     * The row that {@link #next} gave last and some that follow it, about {@code count} in all, so that their values can
     * be ranked together. A wrong guess costs a query, and never changes the order.
     */
    List<? extends Row<?>> upcoming(int count);

    static <T extends @Nullable Object> SortedRows<T> of(List<Row<T>> rows) {
        return new SortedRows<>() {
            private int taken;

            @Override
            public boolean hasNext() {
                return taken < rows.size();
            }

            @Override
            public Row<T> next() {
                return rows.get(taken++);
            }

            @Override
            public List<Row<T>> upcoming(int count) {
                return rows.subList(Math.max(0, taken - 1), Math.min(rows.size(), taken + count));
            }
        };
    }
}
