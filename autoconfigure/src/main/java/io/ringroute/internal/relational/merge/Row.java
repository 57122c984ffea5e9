package io.ringroute.internal.relational.merge;

import io.ringroute.internal.relational.SqlColumn;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One result with the values that it is sorted by. Rows are told apart by identity. */
public final class Row<T extends @Nullable Object> {

    private final T value;
    private final @Nullable Object[] sortValues;

    public Row(T value, @Nullable Object[] sortValues) {
        this.value = value;
        this.sortValues = sortValues;
    }

    @SuppressWarnings("NullAway") // It does not read the nullness of a type argument.
    public static Row<@Nullable Object> ofNullable(@Nullable Object value, @Nullable Object[] sortValues) {
        return new Row<>(value, sortValues);
    }

    public T value() {
        return value;
    }

    @Nullable
    Object sortValue(int term) {
        return sortValues[term];
    }

    /** This row with each sort value in the form that its column stores. */
    Row<T> stored(List<SortTerm> terms) {
        @Nullable Object[] stored = new Object[terms.size()];
        for (int i = 0; i < stored.length; i++) {
            SqlColumn column = terms.get(i).column();
            Object given = sortValues[i];
            stored[i] =
                    given == null || column == null ? given : column.stored().apply(given);
        }
        return new Row<>(value, stored);
    }
}
