package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.relational.merge.Unmergeable;
import org.jspecify.annotations.Nullable;

/**
 * One term of an order by clause, as a column of the shards' rows.
 *
 * @param position a column that the application selects, from 1; or minus the number of one that the merge has added
 * @param nullsFirst null for the database's own place
 */
record SortKey(int position, boolean ascending, @Nullable Boolean nullsFirst) {

    static final String ADDED = "rr_added";

    /** Its column, from 1, in rows of which the application selects so many columns. */
    int column(int width) {
        if (position > width) {
            throw Unmergeable.because("sorts by a position that is not in its select list");
        }
        return position > 0 ? position : width - position;
    }

    String sql() {
        return (position > 0 ? String.valueOf(position) : ADDED + -position) + direction(ascending, nullsFirst);
    }

    static String direction(boolean ascending, @Nullable Boolean nullsFirst) {
        return (ascending ? "" : " desc") + (nullsFirst == null ? "" : nullsFirst ? " nulls first" : " nulls last");
    }
}
