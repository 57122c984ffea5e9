package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.key.KeyFilter;
import org.jspecify.annotations.Nullable;

/** One place where a statement, or a view that it names, uses a table. */
public final class TableUse {

    private final Relation table;
    private final @Nullable Relation view;
    private final boolean written;
    private final boolean inserted;
    final KeyFinder.Found keys;

    TableUse(Relation table, @Nullable Relation view, boolean written, boolean inserted, KeyFinder.Found keys) {
        this.table = table;
        this.view = view;
        this.written = written;
        this.inserted = inserted;
        this.keys = keys;
    }

    static boolean isSpread(@Nullable Relation table) {
        Distribution distribution = table == null ? null : table.distribution();
        return distribution != null && distribution.isSpread();
    }

    /** Never a view. */
    public Relation table() {
        return table;
    }

    /** The view that the statement reaches the table through. */
    public @Nullable Relation view() {
        return view;
    }

    public boolean isWritten() {
        return written;
    }

    /** Whether this use stands for some of {@link Reading#newRows}, and for no stored row. */
    public boolean isInserted() {
        return inserted;
    }

    public boolean isSpread() {
        return isSpread(table);
    }

    /** The table whose slots {@link #keys} speaks of: this one, or one whose shard it follows. Null if there is none. */
    public @Nullable Relation keyed() {
        return keys.keyed();
    }

    /**
     * The keys of the rows that have any effect here, and of the rows that are inserted here. A statement is right on a
     * shard that has all these keys, for each of its spread tables.
     */
    public KeyFilter keys(Parameters parameters) {
        return keys.condition().filter(parameters);
    }

    /** Whether {@link #keys} can be anything but {@link KeyFilter#ANY}. */
    public boolean namesKeys() {
        return !KeyCondition.ANY.equals(keys.condition());
    }
}
