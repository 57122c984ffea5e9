package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.KeyChange.Kind;
import io.ringroute.internal.jdbc.text.KeyCondition.Slot;
import io.ringroute.internal.jdbc.text.walk.Block;
import io.ringroute.internal.jdbc.text.walk.Fact;
import io.ringroute.internal.jdbc.text.walk.Source;
import io.ringroute.internal.jdbc.text.walk.Term;
import io.ringroute.internal.jdbc.text.walk.Term.ColumnOf;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Works out the keys of a block's new rows, and which of its assignments can change a key. */
record Writes(KeyFinder keys, Block block) {

    List<NewRow> newRows() {
        return block.newRows().stream()
                .filter(row -> TableUse.isSpread(row.source().relation()))
                .map(this::newRow)
                .toList();
    }

    private NewRow newRow(Block.NewRow row) {
        Source source = row.source();
        Relation table = Objects.requireNonNull(source.relation());
        Map<Relation.Link, List<Term.Value>> links = new HashMap<>();
        for (Relation.Link link : KeyFinder.linksOf(table)) {
            Map<Integer, Integer> positions =
                    Anchor.ofChild(table, link).in(source).positions();
            List<Term.Value> values = IntStream.range(0, positions.size())
                    .mapToObj(slot -> valueOf(source, positions.getOrDefault(slot, -1)))
                    .flatMap(value -> value)
                    .toList();
            if (values.size() == link.columns().size()) {
                links.put(link, values);
            }
        }
        return new NewRow(table, row.span(), keys.keysOf(source), isCopied(source, table), Map.copyOf(links));
    }

    private static Stream<Term.Value> valueOf(Source row, int position) {
        return row.facts().stream()
                .flatMap(fact ->
                        fact instanceof Fact.Among among && among.column().position() == position
                                ? among.values().stream()
                                : Stream.empty());
    }

    private boolean isCopied(Source row, Relation table) {
        if (row.facts().stream().noneMatch(Fact.Same.class::isInstance)) {
            return false;
        } else if (!table.key().isEmpty()) {
            return isCopied(row, Anchor.ofKey(table), true);
        }
        return !keys.parentsOf(row, table).isEmpty()
                || KeyFinder.linksOf(table).stream()
                        .anyMatch(link -> isCopied(row, Anchor.ofChild(table, link), false));
    }

    private boolean isCopied(Source row, Anchor anchor, boolean isKey) {
        return keys.reach(anchor, row, isKey).stream().anyMatch(reached -> {
            Source other = reached.source();
            Relation table = other.relation();
            return other.kind() == Source.Kind.TABLE
                    && table != null
                    && !other.isOptional()
                    && anchorsOf(table)
                            .anyMatch(its -> its.meaning().equals(anchor.meaning())
                                    && its.in(other).equals(reached));
        });
    }

    private static Stream<Anchor> anchorsOf(Relation table) {
        return table.key().isEmpty()
                ? KeyFinder.linksOf(table).stream().map(link -> Anchor.ofChild(table, link))
                : Stream.of(Anchor.ofKey(table));
    }

    private static List<String> placingColumns(Relation table) {
        return anchorsOf(table)
                .flatMap(anchor -> Anchor.namesOf(anchor.columns()).stream())
                .toList();
    }

    List<KeyChange> keyChanges() {
        List<KeyChange> changes = new ArrayList<>();
        block.assignments().forEach(assignment -> add(assignment, changes));
        if (block.replaces()) {
            Relation table =
                    Objects.requireNonNull(block.newRows().get(0).source().relation());
            placingColumns(table).forEach(column -> onConflict(table, column, table.uniqueIndexes(), changes));
        }
        return changes;
    }

    private void add(Block.Assignment assignment, List<KeyChange> changes) {
        ColumnOf column = assignment.column();
        Relation table = column.source().relation();
        String name =
                table == null ? "" : table.columns().get(column.position()).name();
        if (table == null || !placingColumns(table).contains(name) || keeps(column, assignment)) {
            return;
        }
        int keySlot = table.slotOf(name);
        String family = keys.familyOf(table.columns().get(column.position()));
        Slot slot = new Slot(
                0, family, keySlot < 0 ? Values::plainText : table.key().get(keySlot)::textOf);
        Kind kind = keySlot < 0 ? Kind.LINK : Kind.KEY;
        Term.Value value = assignment.value() instanceof Term.Value given ? given : null;
        List<Set<String>> conflict = assignment.conflict();
        if (conflict == null) {
            changes.add(new KeyChange(
                    kind, table, name, slot, value, value == null ? KeyCondition.ANY : keys.valuesOf(column, slot)));
            return;
        }
        boolean proposed = assignment.value() instanceof ColumnOf other
                && other.source().kind() == Source.Kind.NEW_ROW
                && other.source().relation() == table
                && other.position() == column.position();
        if (!proposed) { // Then it must be the value that every new row has.
            KeyCondition ofRows = KeyCondition.any(block.newRows().stream()
                    .map(row -> keys.valuesOf(new ColumnOf(row.source(), column.position()), slot))
                    .toList());
            changes.add(new KeyChange(kind, table, name, slot, value, ofRows));
        }
        onConflict(table, name, conflict, changes);
    }

    /** Whether the value is the column itself, or a column that the statement's condition makes equal to it. */
    private boolean keeps(ColumnOf column, Block.Assignment assignment) {
        return assignment.value() instanceof ColumnOf other
                && (other.equals(column)
                        || (!block.sql().tokens().isMySql() || isExact(other, column))
                                && keys.equalities.sameIn(column.source().facts()).stream()
                                        .anyMatch(same -> same.equals(new Fact.Same(column, other))
                                                || same.equals(new Fact.Same(other, column))));
    }

    /** In MySQL, equal texts can differ in case, and a SET sees the values that it has already assigned. */
    private boolean isExact(ColumnOf other, ColumnOf column) {
        Relation table = other.source().relation();
        return other.source() != column.source()
                && !other.source().isWritten()
                && table != null
                && other.source().kind() == Source.Kind.TABLE
                && placingColumns(table)
                        .contains(table.columns().get(other.position()).name());
    }

    private static void onConflict(Relation table, String column, List<Set<String>> conflict, List<KeyChange> changes) {
        if (!conflict.stream().allMatch(index -> index.contains(column))) {
            changes.add(new KeyChange(
                    Kind.ON_CONFLICT, table, column, new Slot(0, "", Values::plainText), null, KeyCondition.ANY));
        }
    }
}
