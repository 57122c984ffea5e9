package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.jdbc.catalog.KeyColumn;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.Equalities.Columns;
import io.ringroute.internal.jdbc.text.walk.Source;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The columns that decide a row's shard. Two rows are on one shard if they have equal values in anchors of one meaning.
 *
 * @param meaning how the values of a key become its text, or the table and the columns that a link refers to
 */
record Anchor(List<Object> meaning, Relation table, List<Relation.Column> columns, boolean isKey) {

    /** Those that say where a new row belongs: the key, or a child's links. */
    static List<Anchor> placing(Relation table) {
        return table.key().isEmpty()
                ? linksOf(table).stream().map(link -> ofChild(table, link)).toList()
                : List.of(ofKey(table));
    }

    static List<Relation.Link> linksOf(Relation child) {
        return child.paths().stream()
                .map(path -> path.links().get(0))
                .distinct()
                .toList();
    }

    /** Each shard enforces these by itself, so a row is on the shard of the row that it refers to. */
    static List<Relation.Link> foreignKeysOf(Relation table) {
        return Stream.concat(linksOf(table).stream(), table.foreignKeys().stream())
                .distinct()
                .toList();
    }

    static Anchor ofKey(Relation keyed) {
        KeyDefinition key =
                Objects.requireNonNull(Objects.requireNonNull(keyed.dataset()).key());
        List<Object> meaning = List.of(
                key.parts().size(),
                IntStream.range(0, keyed.key().size())
                        .mapToObj(slot -> keyed.key().get(slot).isPlain()
                                ? KeyType.UNTYPED
                                : List.of(key.fields().get(slot).type()))
                        .toList());
        return new Anchor(
                meaning, keyed, keyed.key().stream().map(KeyColumn::column).toList(), true);
    }

    static Anchor ofChild(Relation child, Relation.Link link) {
        return new Anchor(meaningOf(link), child, link.columns(), false);
    }

    static Anchor ofParent(Relation parent, Relation.Link link) {
        return new Anchor(meaningOf(link), parent, link.parentColumns(), false);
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
