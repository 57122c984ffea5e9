package io.ringroute.internal.jdbc.catalog.live;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.catalog.KeyColumn;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.Relation.Kind;
import io.ringroute.internal.jdbc.catalog.Syntax;
import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Ownership;
import io.ringroute.internal.jdbc.move.table.Reference;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.SchemaReader;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.jdbc.tables.DeclaredTable;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.placement.Store;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Describes each of a server's tables and views, by the keys, settings and mappings, and by the mover's {@link Ownership}. */
final class Relations {

    private final ServerCatalog server;
    private final Syntax syntax;
    private final SqlTables mappings;
    private final SqlShardStore store;
    private final Schema schema;
    private final Set<DbTable> referredTo;
    private final Map<Table, DbTable> tables = new HashMap<>();
    private final Map<DbTable, Dataset> datasets = new HashMap<>();
    private final Map<DbTable, Distribution> mapped = new HashMap<>();
    private final Map<Table, Relation> described = new HashMap<>();

    Relations(
            ServerCatalog server,
            Syntax syntax,
            SqlTables mappings,
            SqlShardStore store,
            Map<String, KeyDefinition> keys,
            Set<String> apart) {
        this.server = server;
        this.syntax = syntax;
        this.mappings = mappings;
        this.store = store;
        SchemaReader reader = new SchemaReader(server, mappings, true);
        // A recorded key outlives its entity, and perhaps its column.
        Map<String, KeyDefinition> present = new TreeMap<>(keys);
        present.entrySet()
                .removeIf(key -> reader.table(key.getKey())
                        .filter(table -> key.getValue().fields().stream()
                                .allMatch(field -> table.column(field.path()).isPresent()))
                        .isEmpty());
        reader.keyed(present, dataset -> false);
        schema = reader.readReferences(present);
        referredTo = schema.referenceTables();
        referredTo.stream()
                .filter(table -> declared(table).equals(Optional.of(Distribution.HOME)))
                .forEach(table -> mappings.warn("Tables on every shard have a foreign key to " + table
                        + ", but its entry in ringroute.jdbc.tables keeps its rows from being copied, so their inserts"
                        + " fail on a shard that lacks the row. Remove the entry, or drop the foreign key."));
        referredTo.removeIf(table -> apart.contains(table.name));
        schema.tables.forEach(table -> tables.put(table.listed, table));
        Stream.concat(mappings.catalog().datasets(Store.JDBC), mappings.declaredKeys().stream())
                .sorted(Comparator.comparing((Dataset dataset) -> dataset.key() == null)
                        .thenComparing(Dataset::label))
                .forEach(dataset ->
                        reader.table(dataset.name()).ifPresent(table -> datasets.putIfAbsent(table, dataset)));
        mappings.catalog()
                .mapped(Store.JDBC)
                .forEach((name, distribution) -> reader.table(name)
                        .ifPresent(table -> mapped.merge(
                                table, distribution, (known, told) -> known == Distribution.HOME ? told : known)));
    }

    boolean hasKeyColumns(Table table) {
        DbTable read = tables.get(table);
        return read != null && schema.hasKeyColumns(read);
    }

    Relation of(Table table) {
        Relation known = described.get(table);
        if (known == null) {
            known = describe(table);
            described.put(table, known);
        }
        return known;
    }

    private Relation describe(Table table) {
        Kind kind = server.kinds.getOrDefault(table, Kind.MISSING);
        String name = isOwn(table) ? table.name() : table.schema() + "." + table.name();
        DbTable read = tables.get(table);
        Distribution distribution = read == null ? null : distributionOf(read);
        Dataset dataset = null;
        List<KeyColumn> key = List.of();
        List<Relation.Path> paths = List.of();
        Table parent = server.parents.get(table);
        if (parent != null && distribution != Distribution.KEYED && inherits(parent, distribution)) {
            dataset = of(parent).dataset();
            key = of(parent).key();
            paths = of(parent).paths();
        } else if (read != null && distribution != null) {
            key = keyOf(read);
            paths = distribution == Distribution.CHILD ? pathsOf(read) : List.of();
            dataset = datasetOf(read, distribution, paths);
        } else if (kind == Kind.TABLE && store.isToolTable(table.name())) {
            kind = Kind.SYSTEM;
        }
        if (kind == Kind.TABLE && (dataset == null || !dataset.distribution().isSpread()) && hasSpreadHeir(table)) {
            // A select gives its heirs' rows too, so the table acts as a view that cannot be read.
            return Relation.of(Kind.VIEW, name);
        }
        return new Relation(
                kind,
                name,
                dataset,
                server.visibleColumnsOf(table).stream()
                        .map(column -> column.described(syntax))
                        .toList(),
                key,
                server.uniqueIndexesOf(table),
                paths,
                server.definitions.get(table),
                read == null || !isSpread(read) ? List.of() : foreignKeysOf(read));
    }

    private List<Relation.Link> foreignKeysOf(DbTable table) {
        return schema.references.stream()
                .filter(join -> join.enforced() && join.from().equals(table) && isSpread(join.to()))
                .filter(this::refersToOneRow)
                .map(this::linkOf)
                .toList();
    }

    /** MariaDB and MySQL allow a foreign key to columns that are not unique, whose values other shards may have too. */
    private boolean refersToOneRow(Reference join) {
        List<String> names = columnsOf(join.to(), join.toColumns()).stream()
                .map(Relation.Column::name)
                .toList();
        return (syntax.engine() != Engine.MARIADB && syntax.engine() != Engine.MYSQL)
                || server.uniqueIndexesOf(join.to().listed).stream().anyMatch(names::containsAll);
    }

    private boolean isSpread(DbTable table) {
        Distribution distribution = distributionOf(table);
        return distribution != null && distribution.isSpread();
    }

    private boolean isOwn(Table table) {
        return Objects.equals(table.schema(), server.own.schema());
    }

    /** The table as every shard knows it. */
    Table onAnyShard(Table table) {
        return new Table(isOwn(table) ? null : table.schema(), table.name(), false);
    }

    private boolean inherits(Table parent, @Nullable Distribution own) {
        Distribution inherited = of(parent).distribution();
        return inherited != null && (own == null || inherited.isSpread());
    }

    private boolean hasSpreadHeir(Table table) {
        return server.parents.containsValue(table)
                && server.parents.entrySet().stream()
                        .filter(each -> each.getValue().equals(table))
                        .map(Map.Entry::getKey)
                        .anyMatch(heir -> (tables.containsKey(heir) && schema.ownership.moves(tables.get(heir)))
                                || hasSpreadHeir(heir));
    }

    /** Goes by the key, then the settings, then the mappings, then the foreign keys. */
    private @Nullable Distribution distributionOf(DbTable table) {
        if (table.key != null) {
            return Distribution.KEYED;
        }
        return declared(table)
                // A mapper does not know of the foreign keys that only the database has.
                .or(() -> Optional.ofNullable(mapped.get(table))
                        .map(told -> told == Distribution.HOME && referredTo.contains(table)
                                ? Distribution.REFERENCE
                                : told))
                // The server lacks the key's column, so nothing tells whose a row is.
                .map(told -> told == Distribution.KEYED ? Distribution.CHILD : told)
                .or(() -> Optional.of(Distribution.CHILD).filter(child -> schema.ownership.moves(table)))
                .orElse(referredTo.contains(table) ? Distribution.REFERENCE : null);
    }

    private Optional<Distribution> declared(DbTable table) {
        return mappings.declared().stream()
                .filter(entry -> entry.names(table.name))
                .map(DeclaredTable::distribution)
                .findFirst();
    }

    private Dataset datasetOf(DbTable table, Distribution distribution, List<Relation.Path> paths) {
        Dataset known = datasets.get(table);
        if (known != null && known.distribution() == distribution) {
            return known;
        }
        boolean scoped = distribution.isSpread()
                && (paths.isEmpty()
                        || paths.stream()
                                .anyMatch(path -> Objects.requireNonNull(
                                                path.keyed().dataset())
                                        .scoped()));
        return new Dataset(
                Store.JDBC,
                table.key == null ? table.sql : table.dataset,
                known == null ? table.name : known.label(),
                distribution,
                table.key,
                scoped);
    }

    private List<KeyColumn> keyOf(DbTable table) {
        return IntStream.range(0, table.keyColumns.size())
                .<KeyColumn>mapToObj(slot -> {
                    ServerColumn stored = columnOf(table, table.keyColumns.get(slot));
                    return new TypedKeyColumn(
                            stored.described(syntax),
                            stored,
                            stored.kind(),
                            syntax.engine(),
                            table.name,
                            store.isDeclared(table.dataset) ? table.keys() : null,
                            slot);
                })
                .toList();
    }

    private List<Relation.Path> pathsOf(DbTable table) {
        List<List<Reference>> paths = schema.ownership.paths(table);
        return paths.size() > Ownership.MAX_PATHS
                ? List.of()
                : paths.stream()
                        .map(path -> new Relation.Path(
                                path.stream().map(this::linkOf).toList(),
                                of(path.get(path.size() - 1).to().listed)))
                        .toList();
    }

    private Relation.Link linkOf(Reference join) {
        return new Relation.Link(
                columnsOf(join.from(), join.columns()),
                join.to().name,
                join.to().sql,
                columnsOf(join.to(), join.toColumns()));
    }

    private List<Relation.Column> columnsOf(DbTable table, List<Column> columns) {
        return columns.stream()
                .map(column -> columnOf(table, column).described(syntax))
                .toList();
    }

    private ServerColumn columnOf(DbTable table, Column column) {
        return server.columnsOf(table.listed).get(table.columns.indexOf(column));
    }
}
