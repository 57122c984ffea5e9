package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.jdbc.catalog.KeyColumn;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.Equalities.Columns;
import io.ringroute.internal.jdbc.text.walk.Source;
import io.ringroute.internal.key.KeyDefinition;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * The columns that decide a row's shard. Two rows are on one shard if they have equal values in anchors of one meaning.
 *
 * @param meaning the types of a key, or the table and the columns that a link refers to
 */
record Anchor(List<Object> meaning, Relation table, List<Relation.Column> columns) {

    static Anchor ofKey(Relation keyed) {
        KeyDefinition key =
                Objects.requireNonNull(Objects.requireNonNull(keyed.dataset()).key());
        List<Object> meaning = List.of(
                key.parts().size(),
                key.fields().stream().map(KeyDefinition.Field::type).toList());
        return new Anchor(
                meaning, keyed, keyed.key().stream().map(KeyColumn::column).toList());
    }

    static Anchor ofChild(Relation child, Relation.Link link) {
        return new Anchor(meaningOf(link), child, link.columns());
    }

    static Anchor ofParent(Relation parent, Relation.Link link) {
        return new Anchor(meaningOf(link), parent, link.parentColumns());
    }

    private static List<Object> meaningOf(Relation.Link link) {
        return List.of(link.parent(), namesOf(link.parentColumns()));
    }

    static List<String> namesOf(List<Relation.Column> columns) {
        return columns.stream().map(Relation.Column::name).toList();
    }

    /** These columns in one use of the table. A column that the table does not list is left out. */
    Columns in(Source source) {
        List<String> all = namesOf(table.columns());
        Map<Integer, Integer> positions = new HashMap<>();
        for (int slot = 0; slot < columns.size(); slot++) {
            int position = all.indexOf(columns.get(slot).name());
            if (position >= 0) {
                positions.put(slot, position);
            }
        }
        return new Columns(source, positions);
    }
}
