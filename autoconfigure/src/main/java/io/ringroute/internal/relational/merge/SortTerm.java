package io.ringroute.internal.relational.merge;

import io.ringroute.internal.relational.SqlColumn;
import java.time.Duration;
import java.time.temporal.Temporal;
import java.util.Date;
import org.jspecify.annotations.Nullable;

/**
 * One term of an order by clause.
 *
 * @param column where the values come from; null for a computed number or time, which has no collation
 * @param nullsFirst null for the database's own place
 */
public record SortTerm(
        @Nullable SqlColumn column,
        boolean ascending,
        @Nullable Boolean nullsFirst) {

    /** Whether Java orders the type's values as every database does. */
    public static boolean hasNaturalOrder(Class<?> type) {
        return Number.class.isAssignableFrom(type)
                || type == Boolean.class
                || Temporal.class.isAssignableFrom(type)
                || Date.class.isAssignableFrom(type)
                || type == Duration.class;
    }
}
