package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.Equalities.Columns;
import io.ringroute.internal.jdbc.text.walk.Block;
import io.ringroute.internal.jdbc.text.walk.Query;
import io.ringroute.internal.jdbc.text.walk.Source;
import io.ringroute.internal.jdbc.text.walk.Term;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Decides {@link Reading#isTied}: whether one table drives the statement, and the others' rows follow that table's shard. */
final class Ties {

    private final KeyFinder keys;
    private final Query top;
    private final List<Source> spread;
    private final List<Relation.Link> links;
    /** For each source, those whose rows are on its row's shard. */
    private final Map<Source, Set<Source>> followers = new HashMap<>();

    /** @param spread each use of a keyed or child table, with an insert's new rows in place of its target */
    Ties(KeyFinder keys, Query top, List<Source> spread) {
        this.keys = keys;
        this.top = top;
        this.spread = spread;
        links = spread.stream()
                .flatMap(source -> KeyFinder.linksOf(tableOf(source)).stream())
                .distinct()
                .toList();
    }

    boolean hold() {
        List<Source> drivers = spread.stream().filter(this::drives).toList();
        if (drivers.isEmpty()) {
            return spread.isEmpty();
        }
        Set<Source> all = new HashSet<>(spread);
        for (Source source : spread) {
            for (Anchor anchor : anchorsOf(source)) {
                for (Columns reached : keys.reach(anchor, source, isKey(anchor))) {
                    Source other = reached.source();
                    if (all.contains(other)
                            && anchorsOf(other).stream()
                                    .anyMatch(its -> its.meaning().equals(anchor.meaning())
                                            && its.in(other).equals(reached))) {
                        followers.computeIfAbsent(other, key -> new HashSet<>()).add(source);
                    }
                }
            }
        }
        return drivers.stream().anyMatch(driver -> followersOf(driver) == all.size());
    }

    private int followersOf(Source driver) {
        List<Source> found = new ArrayList<>(List.of(driver));
        Set<Source> seen = new HashSet<>(found);
        for (int i = 0; i < found.size(); i++) {
            Set<Source> next = followers.getOrDefault(found.get(i), Set.of());
            keys.equalities.count(next.size());
            next.stream().filter(seen::add).forEach(found::add);
        }
        return found.size();
    }

    /** Whether each row that reaches the statement's own block comes from rows of the source that are on one shard. */
    private boolean drives(Source source) {
        return source.kind() == Source.Kind.TABLE
                && anchorsOf(source).stream()
                        .anyMatch(anchor ->
                                drives(anchor.in(source), anchor.columns().size()));
    }

    private boolean drives(Columns at, int slots) {
        Block block = at.source().block();
        Query query = block.query();
        if (at.source().isOptional() || at.source().kind() == Source.Kind.SUBQUERY) {
            return false;
        } else if (top.branches().contains(block)) {
            return top.branches().size() == 1;
        } else if (query == null
                || query.isOpaque()
                || query.isLimited()
                || query.branches().size() > 1
                || query.uses().size() != 1
                || block.comparesRows()) {
            return false;
        }
        Map<Integer, Integer> shown = keys.equalities.shown(at, block);
        List<Term> groups = block.groups();
        boolean groupsByAnchor = groups == null
                || (at.positions().size() == slots
                        && at.positions().values().stream()
                                .allMatch(position -> groups.contains(new Term.ColumnOf(at.source(), position))));
        return groupsByAnchor
                && (!block.isDistinct() || shown.size() == slots)
                && drives(new Columns(query.uses().get(0), shown), slots);
    }

    private List<Anchor> anchorsOf(Source source) {
        Relation table = tableOf(source);
        List<Anchor> anchors = new ArrayList<>();
        if (!table.key().isEmpty()) {
            anchors.add(Anchor.ofKey(table));
        }
        KeyFinder.linksOf(table).forEach(link -> anchors.add(Anchor.ofChild(table, link)));
        links.stream()
                .filter(link -> link.parent().equals(table.name()))
                .forEach(link -> anchors.add(Anchor.ofParent(table, link)));
        if (anchors.isEmpty()) { // A child with too many paths to list.
            anchors.add(new Anchor(List.of(source), table, table.columns()));
        }
        return anchors;
    }

    private static boolean isKey(Anchor anchor) {
        return !anchor.table().key().isEmpty() && anchor.equals(Anchor.ofKey(anchor.table()));
    }

    private static Relation tableOf(Source source) {
        return Objects.requireNonNull(source.relation());
    }
}
