package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.walk.Term;
import io.ringroute.internal.key.KeyFilter;
import org.jspecify.annotations.Nullable;

/** An assignment that can give a stored row another key. */
public final class KeyChange {

    /** The ways to do so, the gravest first. */
    public enum Kind {
        /** A column of the key is assigned. */
        KEY,
        /** A child's link is assigned, and the new parent may have another key. */
        LINK,
        /**
         * An upsert or REPLACE gives the new row's key or link to the row that it conflicts with, and that row can have
         * another, because a unique index lacks the column. The row stays on the right shard.
         */
        ON_CONFLICT
    }

    private final Kind kind;
    private final Relation table;
    private final String column;
    private final KeyCondition.Slot slot;
    private final Term.@Nullable Value value;
    final KeyCondition before;

    /** @param before what the column is known to hold. Assigning just that value changes nothing. */
    KeyChange(
            Kind kind,
            Relation table,
            String column,
            KeyCondition.Slot slot,
            Term.@Nullable Value value,
            KeyCondition before) {
        this.kind = kind;
        this.table = table;
        this.column = column;
        this.slot = slot;
        this.value = value;
        this.before = before;
    }

    public Kind kind() {
        return kind;
    }

    public Relation table() {
        return table;
    }

    public String column() {
        return column;
    }

    /** The value that is assigned, or {@link Parameters#UNKNOWN}. In a scope, the scope's own key is no change. */
    public @Nullable Object value(Parameters parameters) {
        return value == null ? Parameters.UNKNOWN : Values.of(value, parameters, slot.family());
    }

    boolean happens(Parameters parameters) {
        Object assigned = value(parameters);
        String text = Parameters.UNKNOWN.equals(assigned) ? null : slot.texts().apply(assigned);
        KeyFilter held = before.filter(parameters);
        return !held.terms().isEmpty() && (text == null || !text.equals(held.soleValue(0)));
    }
}
