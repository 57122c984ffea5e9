package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.jdbc.text.parse.UnreadableException;
import io.ringroute.internal.jdbc.text.walk.Block;
import io.ringroute.internal.jdbc.text.walk.Fact;
import io.ringroute.internal.jdbc.text.walk.Query;
import io.ringroute.internal.jdbc.text.walk.Source;
import io.ringroute.internal.jdbc.text.walk.Term;
import io.ringroute.internal.jdbc.text.walk.Term.ColumnOf;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Follows the values of some columns through a statement's equalities.
 *
 * <p>Each step keeps one invariant: a row that has any effect on the statement holds the same values as some such row of
 * the next source. So a step has a direction. It leads from the optional side of an outer join to the other, and not back;
 * and from a table to the user of its select only if dropping the table's other rows changes nothing else there.
 */
final class Equalities {

    private static final int MAX_STEPS = 5_000_000;

    /** Some columns of one source: for each slot, the column's position. */
    record Columns(Source source, Map<Integer, Integer> positions) {}

    private final Map<Source, Fact> pruned = new HashMap<>();
    private long steps;

    /** Keeps the work bounded for statements that are built to multiply it. */
    void count(int more) {
        steps += more;
        if (steps > MAX_STEPS) {
            throw new UnreadableException("its tables are joined in too many ways to follow");
        }
    }

    /**
     * The columns themselves, and all that hold the same values or some of them.
     *
     * @param comparable whether equality with a column, in a slot, means that the values are the same
     */
    List<Columns> reach(Columns start, BiPredicate<Integer, ColumnOf> comparable) {
        List<Columns> found = new ArrayList<>(List.of(start));
        Set<Columns> seen = new HashSet<>(found);
        for (int i = 0; i < found.size(); i++) {
            Columns at = found.get(i);
            List<Columns> next = new ArrayList<>(joined(at, comparable));
            Query own = at.source().query();
            if (own != null && !own.isOpaque() && own.branches().size() == 1) {
                next.addAll(inside(at, own.branches().get(0)));
            }
            List<Columns> users = outside(at);
            if (users.size() == 1) {
                next.add(users.get(0));
            }
            next.stream().filter(seen::add).forEach(found::add);
        }
        return found;
    }

    private List<Columns> joined(Columns at, BiPredicate<Integer, ColumnOf> comparable) {
        Map<Source, Map<Integer, Integer>> others = new LinkedHashMap<>();
        for (Fact.Same same : sameIn(List.of(factOf(at.source())))) {
            at.positions().forEach((slot, position) -> {
                ColumnOf own = new ColumnOf(at.source(), position);
                ColumnOf other = same.left().equals(own) ? same.right() : same.left();
                if ((same.left().equals(own) || same.right().equals(own)) && comparable.test(slot, other)) {
                    others.computeIfAbsent(other.source(), source -> new HashMap<>())
                            .putIfAbsent(slot, other.position());
                }
            });
        }
        return columns(others);
    }

    /** The source's facts, without those that are only about other sources. */
    Fact factOf(Source source) {
        return pruned.computeIfAbsent(source, each -> about(each, new Fact.All(each.facts())));
    }

    private Fact about(Source source, Fact fact) {
        count(1);
        if (fact instanceof Fact.All all) {
            return new Fact.All(all.facts().stream()
                    .map(each -> about(source, each))
                    .filter(each -> !Fact.NOTHING.equals(each))
                    .toList());
        } else if (fact instanceof Fact.Any any) {
            List<Fact> alternatives =
                    any.facts().stream().map(each -> about(source, each)).toList();
            return alternatives.contains(Fact.NOTHING) ? Fact.NOTHING : new Fact.Any(alternatives);
        }
        boolean own = fact instanceof Fact.Same same
                ? same.left().source() == source || same.right().source() == source
                : ((Fact.Among) fact).column().source() == source;
        return own ? fact : Fact.NOTHING;
    }

    /** The equalities of columns that always hold, which leaves out those under an OR. */
    List<Fact.Same> sameIn(List<Fact> facts) {
        count(facts.size());
        List<Fact.Same> found = new ArrayList<>();
        for (Fact fact : facts) {
            if (fact instanceof Fact.Same same) {
                found.add(same);
            } else if (fact instanceof Fact.All all) {
                found.addAll(sameIn(all.facts()));
            }
        }
        return found;
    }

    /** The columns that one branch of a select takes the values from. */
    List<Columns> inside(Columns at, Block branch) {
        count(1);
        Map<Source, Map<Integer, Integer>> origins = new LinkedHashMap<>();
        at.positions().forEach((slot, position) -> {
            if (branch.output(position) instanceof ColumnOf origin) {
                origins.computeIfAbsent(origin.source(), source -> new HashMap<>())
                        .put(slot, origin.position());
            }
        });
        return columns(origins);
    }

    /** The same values as each user of the source's select sees them. Empty if conditions there say nothing of rows here. */
    List<Columns> outside(Columns at) {
        Block block = at.source().block();
        Query query = block.query();
        Map<Integer, Integer> shown = query == null ? Map.of() : shown(at, block);
        if (query == null || shown.isEmpty() || query.isOpaque() || query.isLimited() || block.comparesRows()) {
            return List.of();
        }
        return query.uses().stream().map(use -> new Columns(use, shown)).toList();
    }

    /** For each slot, where the block's result shows the column, unless one result row is made of several values of it. */
    Map<Integer, Integer> shown(Columns at, Block block) {
        count(block.width());
        List<Term> groups = block.groups();
        Map<Integer, Integer> shown = new HashMap<>();
        at.positions().forEach((slot, position) -> {
            ColumnOf column = new ColumnOf(at.source(), position);
            for (int place = 0; place < block.width(); place++) {
                if (column.equals(block.output(place)) && (groups == null || groups.contains(column))) {
                    shown.putIfAbsent(slot, place);
                }
            }
        });
        return block.sources().contains(at.source()) ? shown : Map.of();
    }

    private static List<Columns> columns(Map<Source, Map<Integer, Integer>> bySource) {
        return bySource.entrySet().stream()
                .map(entry -> new Columns(entry.getKey(), entry.getValue()))
                .toList();
    }

    /** Whether each value of the column comes from a parameter, a literal, or a table's column that passes the test. */
    boolean comesFrom(ColumnOf column, Predicate<ColumnOf> test) {
        Query query = column.source().query();
        if (query == null) {
            return test.test(column);
        }
        count(query.branches().size());
        return !query.isOpaque()
                && query.branches().stream().allMatch(branch -> comesFrom(branch.output(column.position()), test));
    }

    private boolean comesFrom(@Nullable Term term, Predicate<ColumnOf> test) {
        return term instanceof ColumnOf column ? comesFrom(column, test) : term != null;
    }
}
