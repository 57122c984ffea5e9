package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.walk.Term;
import io.ringroute.internal.key.KeyFilter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One row that a statement inserts into a spread table, or all the rows that a select or a merge gives it. */
public final class NewRow {

    private final Relation table;
    private final @Nullable Span span;
    private final boolean copied;
    private final Map<Relation.Link, List<Term.Value>> links;
    final KeyFinder.Found keys;

    NewRow(
            Relation table,
            @Nullable Span span,
            KeyFinder.Found keys,
            boolean copied,
            Map<Relation.Link, List<Term.Value>> links) {
        this.table = table;
        this.span = span;
        this.keys = keys;
        this.copied = copied;
        this.links = links;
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

    /** The values of a child's link to its parent, each of which may be null; or null if they are not all known. */
    public @Nullable List<@Nullable Object> link(Relation.Link link, Parameters parameters) {
        List<Term.Value> given = links.get(link);
        if (given == null) {
            return null;
        }
        List<@Nullable Object> values = new ArrayList<>();
        for (int i = 0; i < given.size(); i++) {
            Term.Value value = given.get(i);
            String family = value instanceof Term.Cast
                    ? Term.familyOf(link.columns().get(i).type())
                    : "";
            values.add(Values.of(value, parameters, family));
        }
        return values.contains(Parameters.UNKNOWN) ? null : values;
    }
}
