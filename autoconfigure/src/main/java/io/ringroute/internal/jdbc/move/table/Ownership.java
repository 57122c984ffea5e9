package io.ringroute.internal.jdbc.move.table;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Which tables move, and through which rows each of their rows gets its key. A table moves if it has a key, refers to a
 * table that moves, or is owned by one.
 */
public final class Ownership {

    /** Each path to a key becomes a subquery, so a table with more is an obstacle. */
    public static final int MAX_PATHS = 32;

    private final Map<DbTable, Integer> depths = new LinkedHashMap<>();
    private final Map<DbTable, List<Reference>> owners = new HashMap<>();
    private final Map<DbTable, List<List<Reference>>> paths = new HashMap<>();

    /**
     * @param owning joins from a table to another whose rows refer to its rows and own them
     * @param apart the tables of entities that live on the home shard
     */
    Ownership(List<DbTable> tables, List<Reference> references, List<Reference> owning, Set<DbTable> apart) {
        List<Reference> joins = Stream.concat(references.stream(), owning.stream())
                .filter(join -> join.from().key == null
                        && !apart.contains(join.from())
                        && !join.from().equals(join.to()))
                .toList();
        List<DbTable> level = tables.stream().filter(table -> table.key != null).toList();
        for (int depth = 0; !level.isEmpty(); depth++) {
            for (DbTable table : level) {
                depths.put(table, depth);
            }
            level = joins.stream()
                    .filter(join -> moves(join.to()) && !moves(join.from()))
                    .map(Reference::from)
                    .distinct()
                    .toList();
        }
        for (DbTable table : tables()) {
            List<Reference> all = joins.stream()
                    .filter(join -> join.from().equals(table) && moves(join.to()))
                    .toList();
            // A parent that every row has is enough. The other references are checked to stay in the key.
            owners.put(
                    table,
                    all.stream()
                            .filter(join -> !owning.contains(join)
                                    && depthOf(join.to()) < depthOf(table)
                                    && join.columns().stream().noneMatch(Column::nullable))
                            .findFirst()
                            .map(List::of)
                            .orElse(all));
        }
        tables().forEach(table -> paths.put(table, walk(table, Set.of())));
    }

    private List<List<Reference>> walk(DbTable table, Set<DbTable> passed) {
        if (table.key != null) {
            return List.of(List.of());
        }
        Set<DbTable> further = Stream.concat(passed.stream(), Stream.of(table)).collect(Collectors.toSet());
        return owners(table).stream()
                .filter(join -> !further.contains(join.to()))
                .flatMap(join -> walk(join.to(), further).stream()
                        .map(rest ->
                                Stream.concat(Stream.of(join), rest.stream()).toList()))
                .limit(MAX_PATHS + 1)
                .toList();
    }

    private int depthOf(DbTable table) {
        return depths.getOrDefault(table, Integer.MAX_VALUE);
    }

    Set<DbTable> tables() {
        return depths.keySet();
    }

    public boolean moves(DbTable table) {
        return depths.containsKey(table);
    }

    /** The joins to the rows that a row of the table may belong to. */
    public List<Reference> owners(DbTable table) {
        return owners.getOrDefault(table, List.of());
    }

    /** Whether a table that moves can hold a row that belongs to no key, since no constraint demands a parent. */
    public boolean mayLackParent(DbTable table) {
        List<Reference> own = owners(table);
        return table.key == null
                && !(own.size() == 1
                        && own.get(0).enforced()
                        && own.get(0).columns().stream().noneMatch(Column::nullable));
    }

    /** The joins by which other tables' rows belong to this one's. */
    public List<Reference> dependents(DbTable table) {
        return tables().stream()
                .flatMap(other -> owners(other).stream())
                .filter(join -> join.to().equals(table))
                .toList();
    }

    /** Each chain of joins from the table to one with a key. A table with a key has the empty chain. */
    public List<List<Reference>> paths(DbTable table) {
        return paths.getOrDefault(table, List.of());
    }

    /** Whether the rows at the two ends of the reference could have different keys. */
    public boolean mayCross(Reference reference) {
        List<Reference> own = owners(reference.from());
        return moves(reference.to())
                && !reference.staysInKey()
                && !(own.size() == 1 && own.get(0).joinsLike(reference));
    }
}
