package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.walk.Term;
import io.ringroute.internal.key.KeyFilter;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One row that a statement inserts into a spread table, or all the rows that a select or a merge gives it. */
public final class NewRow {

    private final Relation table;
    private final @Nullable Span span;
    private final boolean copied;
    private final Term.@Nullable Value[] values;
    final KeyFinder.Found keys;

    NewRow(Relation table, @Nullable Span span, KeyFinder.Found keys, boolean copied, Term.@Nullable Value[] values) {
        this.table = table;
        this.span = span;
        this.keys = keys;
        this.copied = copied;
        this.values = values;
    }

    public Relation table() {
        return table;
    }

    /** Its parentheses in an insert's VALUES; null for any other row. */
    public @Nullable Span span() {
        return span;
    }

    /** See {@link TableUse#keyed}. */
    public @Nullable Relation keyed() {
        return keys.keyed();
    }

    /** Its key, or the keys that it can have. A slot is open if its value is computed, null, a default or in doubt. */
    public KeyFilter keys(Parameters parameters) {
        return keys.condition().filter(parameters);
    }

    /** Whether its whole key or its link is that of a row which the statement reads, so that it belongs on that row's shard. */
    public boolean isCopied() {
        return copied;
    }

    /** What the statement gives a column: null for SQL's null, or {@link Parameters#UNKNOWN} if it is computed or left out. */
    public @Nullable Object value(Relation.Column column, Parameters parameters) {
        int position = table.columns().indexOf(column);
        Term.Value value = position < 0 ? null : values[position];
        return value == null
                ? Parameters.UNKNOWN
                : Values.of(value, parameters, value instanceof Term.Cast ? Term.familyOf(column.type()) : "");
    }

    /** The values of a child's link to its parent, each of which may be null; or null if they are not all known. */
    public @Nullable List<@Nullable Object> link(Relation.Link link, Parameters parameters) {
        List<@Nullable Object> given = new ArrayList<>();
        link.columns().forEach(column -> given.add(value(column, parameters)));
        return given.contains(Parameters.UNKNOWN) ? null : given;
    }
}
