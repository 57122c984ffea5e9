package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.Equalities.Columns;
import io.ringroute.internal.jdbc.text.KeyCondition.Slot;
import io.ringroute.internal.jdbc.text.walk.Block;
import io.ringroute.internal.jdbc.text.walk.Fact;
import io.ringroute.internal.jdbc.text.walk.Query;
import io.ringroute.internal.jdbc.text.walk.Source;
import io.ringroute.internal.jdbc.text.walk.Term;
import io.ringroute.internal.jdbc.text.walk.Term.ColumnOf;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Works out which keys a table's rows must have to be of any effect on a statement. */
final class KeyFinder {

    /** @param keyed the table whose slots the condition is in: the table itself, or one that it is tied to */
    record Found(@Nullable Relation keyed, KeyCondition condition) {}

    final Equalities equalities = new Equalities();

    private final boolean mySql;
    private final IdentityHashMap<Source, KeyCondition> known = new IdentityHashMap<>();
    private final IdentityHashMap<Relation.Column, String> families = new IdentityHashMap<>();
    private final IdentityHashMap<Relation, List<Slot>> keySlots = new IdentityHashMap<>();

    KeyFinder(boolean mySql) {
        this.mySql = mySql;
    }

    /** Of a keyed table. */
    KeyCondition keysOf(Source source) {
        Relation table = Objects.requireNonNull(source.relation());
        List<Slot> slots = keySlots.computeIfAbsent(
                table,
                keyed -> IntStream.range(0, keyed.key().size())
                        .mapToObj(i -> new Slot(
                                i,
                                familyOf(keyed.key().get(i).column()),
                                keyed.key().get(i)::textOf))
                        .toList());
        Anchor key = Anchor.ofKey(table);
        return known.computeIfAbsent(source, each -> new Search(slots, comparable(key)).from(key.in(each)));
    }

    /** The columns that hold all of an anchor's values. */
    List<Columns> reach(Anchor anchor, Source source) {
        return equalities.reach(anchor.in(source), comparable(anchor)).stream()
                .filter(reached ->
                        reached.positions().size() == anchor.columns().size())
                .toList();
    }

    /** The values that one column of a table can have, in slot 0. */
    KeyCondition valuesOf(ColumnOf column, Slot slot) {
        Relation table = Objects.requireNonNull(column.source().relation());
        Anchor alone = new Anchor(List.of(), table, List.of(table.columns().get(column.position())), true);
        return new Search(List.of(slot), comparable(alone)).from(alone.in(column.source()));
    }

    String familyOf(Relation.Column column) {
        return families.computeIfAbsent(column, each -> Term.familyOf(each.type()));
    }

    /** A server converts values of different types to compare them, and most of MySQL's collations ignore case. */
    private BiPredicate<Integer, ColumnOf> comparable(Anchor anchor) {
        return (slot, other) -> equalities.comesFrom(other, stored -> {
            Relation table = stored.source().relation();
            if (table == null || stored.position() >= table.columns().size()) {
                return false;
            }
            Relation.Column column = table.columns().get(stored.position());
            String family = familyOf(column);
            return family.equals(familyOf(anchor.columns().get(slot)))
                    && (!mySql || !anchor.isKey() || table.slotOf(column.name()) >= 0 || !isText(family));
        });
    }

    private static boolean isText(String family) {
        return family.equals("text") || family.equals("char") || family.equals("enum");
    }

    /** Collects the conditions on some columns, and on all that are equal to them. */
    private final class Search {

        private final List<Slot> slots;
        private final BiPredicate<Integer, ColumnOf> comparable;
        private final Set<Columns> onPath = new HashSet<>();

        Search(List<Slot> slots, BiPredicate<Integer, ColumnOf> comparable) {
            this.slots = slots;
            this.comparable = comparable;
        }

        KeyCondition from(Columns start) {
            List<Columns> reached = equalities.reach(start, comparable).stream()
                    .filter(onPath::add)
                    .toList();
            List<KeyCondition> all = new ArrayList<>();
            for (Columns at : reached) {
                all.add(stated(equalities.factOf(at.source()), at));
                Query query = at.source().query();
                if (query != null && !query.isOpaque()) {
                    all.add(KeyCondition.any(query.branches().stream()
                            .map(branch -> given(at, branch))
                            .toList()));
                }
                List<Columns> users = equalities.outside(at);
                if (users.size() > 1) {
                    all.add(KeyCondition.any(users.stream().map(this::from).toList()));
                }
            }
            reached.forEach(onPath::remove);
            return KeyCondition.all(all);
        }

        private KeyCondition stated(Fact fact, Columns at) {
            equalities.count(1);
            List<KeyCondition> parts = new ArrayList<>();
            if (fact instanceof Fact.Any any) {
                any.facts().forEach(each -> parts.add(stated(each, at)));
                return KeyCondition.any(parts);
            } else if (fact instanceof Fact.All all) {
                all.facts().forEach(each -> parts.add(stated(each, at)));
            } else if (fact instanceof Fact.Among among) {
                at.positions().forEach((slot, position) -> {
                    if (position == among.column().position()) {
                        equalities.count(among.values().size());
                        parts.add(new KeyCondition.Among(slots.get(slot), among.values()));
                    }
                });
            }
            return KeyCondition.all(parts);
        }

        /** What one branch of a select puts in the columns. */
        private KeyCondition given(Columns at, Block branch) {
            List<KeyCondition> parts = new ArrayList<>();
            at.positions().forEach((slot, position) -> {
                if (branch.output(position) instanceof Term.Value value) {
                    parts.add(new KeyCondition.Among(slots.get(slot), List.of(value)));
                }
            });
            equalities.inside(at, branch).stream()
                    .filter(origin -> !onPath.contains(origin))
                    .forEach(origin -> parts.add(from(origin)));
            return KeyCondition.all(parts);
        }
    }
}
