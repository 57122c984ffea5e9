package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.Equalities.Columns;
import io.ringroute.internal.jdbc.text.walk.Block;
import io.ringroute.internal.jdbc.text.walk.Fact;
import io.ringroute.internal.jdbc.text.walk.Query;
import io.ringroute.internal.jdbc.text.walk.Source;
import io.ringroute.internal.jdbc.text.walk.SyntaxTree;
import io.ringroute.internal.jdbc.text.walk.Term;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import net.sf.jsqlparser.statement.insert.Insert;

/**
 * Which of a statement's spread tables follow another's shard. One follows another if each of its rows that has any effect
 * is joined to a row of the other by the whole key, or by a foreign key.
 */
public final class Ties {

    final KeyFinder keys;

    private final Query top;
    private final List<Relation.Link> links;
    private final Map<Source, List<Anchor>> anchors = new LinkedHashMap<>();
    private final Map<Source, List<Source>> joined = new HashMap<>();
    private final Map<Source, Set<Source>> leaders = new HashMap<>();

    public Ties(SyntaxTree tree) {
        keys = new KeyFinder(tree.sql().tokens().isMySql());
        top = tree.top();
        List<Source> spread = new ArrayList<>();
        for (Block block : tree.blocks()) {
            spread.addAll(block.sources());
            block.newRows().forEach(row -> spread.add(row.source()));
        }
        tree.blocks().stream()
                .filter(block -> block.node() instanceof Insert)
                .forEach(block -> spread.remove(block.sources().get(0).table()));
        spread.removeIf(source -> source.query() != null || !TableUse.isSpread(source.relation()));
        links = spread.stream()
                .flatMap(source -> Anchor.foreignKeysOf(tableOf(source)).stream())
                .distinct()
                .toList();
        spread.forEach(source -> anchors.put(source, anchorsOf(source)));
    }

    /** Each use of a keyed or child table, with an insert's new rows in place of its target. */
    public Set<Source> spread() {
        return anchors.keySet();
    }

    /** The source itself, and then those that it follows, the nearest first. */
    public Set<Source> leadersOf(Source source) {
        Set<Source> known = leaders.get(source);
        if (known != null) {
            return known;
        }
        List<Source> found = new ArrayList<>(List.of(source));
        Set<Source> seen = new LinkedHashSet<>(found);
        for (int i = 0; i < found.size(); i++) {
            Set<Source> all = leaders.get(found.get(i));
            if (all != null) {
                keys.equalities.count(all.size());
                seen.addAll(all);
            } else {
                joined.computeIfAbsent(found.get(i), this::joinedTo).stream()
                        .filter(seen::add)
                        .forEach(found::add);
            }
        }
        leaders.put(source, seen);
        return seen;
    }

    private List<Source> joinedTo(Source source) {
        List<Source> found = new ArrayList<>();
        for (Anchor anchor : anchors.getOrDefault(source, List.of())) {
            for (Columns reached : keys.reach(anchor, source)) {
                if (anchors.getOrDefault(reached.source(), List.of()).stream()
                        .anyMatch(its -> its.meaning().equals(anchor.meaning())
                                && its.in(reached.source()).equals(reached))) {
                    found.add(reached.source());
                }
            }
        }
        return found;
    }

    /** The source's own keys, or else those of the nearest table that it follows. A new row's key is only ever its own. */
    KeyFinder.Found keysOf(Source source) {
        Relation table = tableOf(source);
        boolean keyed = !table.key().isEmpty();
        KeyCondition own = keyed ? keys.keysOf(source) : KeyCondition.ANY;
        if (keyed && (!KeyCondition.ANY.equals(own) || source.kind() == Source.Kind.NEW_ROW)) {
            return new KeyFinder.Found(table, own);
        }
        for (Source leader : leadersOf(source)) {
            KeyCondition its = leader == source || tableOf(leader).key().isEmpty() ? own : keys.keysOf(leader);
            if (!KeyCondition.ANY.equals(its)) {
                return new KeyFinder.Found(leader.relation(), its);
            }
        }
        Relation ancestor =
                table.paths().isEmpty() ? null : table.paths().get(0).keyed();
        return new KeyFinder.Found(keyed ? table : ancestor, own);
    }

    /** See {@link NewRow#isCopied}. */
    boolean isCopied(Source row) {
        return leadersOf(row).size() > 1
                && anchorsOf(row).stream()
                        .flatMap(anchor -> keys.reach(anchor, row).stream())
                        .noneMatch(reached -> reached.source().isOptional()
                                && !reached.source().isWritten());
    }

    /** See {@link Reading#isTied}. */
    boolean holdThroughout() {
        return spread().isEmpty()
                || (top.branches().size() == 1
                        && spread().stream()
                                .filter(driver -> drives(driver, top.branches().get(0)))
                                .anyMatch(driver -> spread().stream()
                                        .allMatch(each -> leadersOf(each).contains(driver))));
    }

    /** See {@link Reading#isSelectTied}. */
    boolean holdInSelectOfInsert() {
        Block insert = top.branches().get(0);
        Query select = insert.node() instanceof Insert && insert.sources().size() == 2
                ? insert.sources().get(1).query()
                : null;
        return select != null
                && select.branches().size() == 1
                && spread().stream()
                        .filter(driver -> drives(driver, select.branches().get(0)))
                        .anyMatch(driver -> spread().stream()
                                .allMatch(each -> each.kind() == Source.Kind.NEW_ROW
                                        || leadersOf(each).contains(driver)));
    }

    /**
     * Whether each row that the block's FROM gives is made of this table's rows of one shard: the table is in that FROM, or
     * in selects there that do not mix shards' rows, and never on the optional side of a join.
     */
    public boolean drives(Source source, Block block) {
        return source.kind() == Source.Kind.TABLE
                && anchors.getOrDefault(source, List.of()).stream()
                        .anyMatch(anchor ->
                                drives(anchor.in(source), anchor.columns().size(), isNeverNull(anchor, source), block));
    }

    private boolean drives(Columns at, int slots, boolean neverNull, Block goal) {
        Block block = at.source().block();
        Query query = block.query();
        if (at.source().isOptional() || at.source().kind() == Source.Kind.SUBQUERY) {
            return false;
        } else if (block == goal) {
            return true;
        } else if (query == null
                || query.isOpaque()
                || query.isLimited()
                || query.branches().size() > 1
                || query.uses().size() != 1) {
            return false;
        }
        Map<Integer, Integer> shown = keys.equalities.shown(at, block);
        List<Term> groups = block.groups();
        Predicate<List<Term>> onOneShard = columns -> neverNull && isAmong(at, slots, columns);
        return (groups == null || onOneShard.test(groups))
                && block.windows().stream().allMatch(onOneShard)
                && (!block.isDistinct() || (neverNull && shown.size() == slots))
                && drives(new Columns(query.uses().get(0), shown), slots, neverNull, goal);
    }

    /** Whether those rows of a block's FROM that have equal values in these of its tables' columns are on one shard. */
    public boolean areOnOneShard(Block block, List<? extends Term> columns) {
        return block.sources().stream()
                .filter(source -> source.kind() == Source.Kind.TABLE && !source.isOptional())
                .anyMatch(source -> anchors.getOrDefault(source, List.of()).stream()
                        .anyMatch(anchor -> isNeverNull(anchor, source)
                                && isAmong(anchor.in(source), anchor.columns().size(), columns)));
    }

    private static boolean isAmong(Columns at, int slots, List<? extends Term> columns) {
        return at.positions().size() == slots
                && at.positions().values().stream()
                        .allMatch(position -> columns.contains(new Term.ColumnOf(at.source(), position)));
    }

    /**
     * A null refers to no row, so any shard may have it. A join drops such rows, but grouping makes one group of them. A row
     * cannot be written without its key, whatever its column allows.
     */
    private boolean isNeverNull(Anchor anchor, Source source) {
        List<Fact.Same> equal = keys.equalities.sameIn(source.facts());
        return anchor.isKey()
                || anchor.in(source).positions().entrySet().stream().allMatch(slot -> {
                    Term column = new Term.ColumnOf(source, slot.getValue());
                    return !anchor.columns().get(slot.getKey()).nullable()
                            || equal.stream()
                                    .anyMatch(same -> same.left().equals(column)
                                            || same.right().equals(column));
                });
    }

    private List<Anchor> anchorsOf(Source source) {
        Relation table = tableOf(source);
        List<Anchor> own = new ArrayList<>(Anchor.placing(table));
        if (source.kind() == Source.Kind.TABLE) {
            Anchor.foreignKeysOf(table).stream()
                    .map(link -> Anchor.ofChild(table, link))
                    .filter(anchor -> !own.contains(anchor))
                    .forEach(own::add);
            links.stream()
                    .filter(link -> link.parent().equals(table.name()))
                    .forEach(link -> own.add(Anchor.ofParent(table, link)));
        }
        if (own.isEmpty()) { // A child with too many paths to list.
            own.add(new Anchor(List.of(source), table, table.columns(), false));
        }
        return own;
    }

    private static Relation tableOf(Source source) {
        return Objects.requireNonNull(source.relation());
    }
}
