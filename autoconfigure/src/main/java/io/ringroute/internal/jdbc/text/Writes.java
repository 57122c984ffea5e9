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
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Works out the keys of a block's new rows, and which of its assignments can change a key. */
record Writes(Ties ties, Block block) {

    List<NewRow> newRows() {
        return block.newRows().stream()
                .filter(row -> TableUse.isSpread(row.source().relation()))
                .map(this::newRow)
                .toList();
    }

    private NewRow newRow(Block.NewRow row) {
        Source source = row.source();
        Relation table = Objects.requireNonNull(source.relation());
        Term.@Nullable Value[] values = new Term.Value[table.columns().size()];
        for (Fact fact : source.facts()) {
            if (fact instanceof Fact.Among among) {
                values[among.column().position()] = among.values().get(0);
            }
        }
        return new NewRow(table, row.span(), ties.keysOf(source), ties.isCopied(source), values);
    }

    private static List<String> placingColumns(Relation table) {
        return Anchor.placing(table).stream()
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
        String family = ties.keys.familyOf(table.columns().get(column.position()));
        Slot slot = new Slot(
                0, family, keySlot < 0 ? Values::plainText : table.key().get(keySlot)::textOf);
        Kind kind = keySlot < 0 ? Kind.LINK : Kind.KEY;
        Term.Value value = assignment.value() instanceof Term.Value given ? given : null;
        List<Set<String>> conflict = assignment.conflict();
        if (conflict == null) {
            changes.add(new KeyChange(
                    kind,
                    table,
                    name,
                    slot,
                    value,
                    value == null ? KeyCondition.ANY : ties.keys.valuesOf(column, slot)));
            return;
        }
        boolean proposed = assignment.value() instanceof ColumnOf other
                && other.source().kind() == Source.Kind.NEW_ROW
                && table.equals(other.source().relation())
                && other.position() == column.position();
        if (!proposed) { // Then it must be the value that every new row has.
            KeyCondition ofRows = KeyCondition.any(block.newRows().stream()
                    .map(row -> ties.keys.valuesOf(new ColumnOf(row.source(), column.position()), slot))
                    .toList());
            changes.add(new KeyChange(kind, table, name, slot, value, ofRows));
        }
        onConflict(table, name, conflict, changes);
    }

    /** Whether the value is the column itself, or a column that the statement's condition makes equal to it. */
    private boolean keeps(ColumnOf column, Block.Assignment assignment) {
        if (!(assignment.value() instanceof ColumnOf other)) {
            return false;
        }
        List<Fact.Same> equal = ties.keys.equalities.sameIn(column.source().facts());
        boolean joined = equal.contains(new Fact.Same(column, other)) || equal.contains(new Fact.Same(other, column));
        return other.equals(column) || (joined && (!block.sql().tokens().isMySql() || isExact(other, column)));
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
