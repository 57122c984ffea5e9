package io.ringroute.internal.relational.merge;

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
}
