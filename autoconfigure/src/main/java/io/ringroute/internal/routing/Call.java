package io.ringroute.internal.routing;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.placement.Store;
import java.util.SortedSet;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One operation, for messages and load figures.
 *
 * @param dataset null for plain SQL and database commands
 * @param operation a short name from a fixed set, such as {@code find}; it becomes a metric's tag
 * @param shape the fields that a query names, worked out only if someone asks; null if the call has no filter
 */
public record Call(
        Store store,
        @Nullable Dataset dataset,
        String operation,
        boolean write,
        @Nullable Supplier<Shape> shape) {

    /**
     * A query without its values, in the store's own field names.
     *
     * @param fixed the fields that every match has one given value in
     * @param other the remaining fields that it mentions
     */
    public record Shape(SortedSet<String> fixed, SortedSet<String> other) {}

    public static Call on(Dataset dataset, String operation, boolean write, @Nullable Supplier<Shape> shape) {
        return new Call(dataset.store(), dataset, operation, write, shape);
    }

    @Override
    public String toString() {
        return dataset == null ? operation : operation + " on " + dataset.label();
    }
}
