package io.ringroute.internal.jdbc.move.table;

import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.tables.DeclaredTable;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.jdbc.tables.TableLink;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.rebalance.store.Refusal;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads one shard's tables and references, from its catalog, the recorded keys and the mappings. */
public final class SchemaReader {

    /** One shard's database. */
    public interface Source {
        String shard();

        <T extends @Nullable Object> T call(SqlWork<Connection, T> work);

        List<Table> tables();

        List<Column> columns(Table table, String sql);
    }

    private record OfMover(Db db) implements Source {
        @Override
        public String shard() {
            return db.shard;
        }

        @Override
        public <T extends @Nullable Object> T call(SqlWork<Connection, T> work) {
            return db.call(work);
        }

        @Override
        public List<Table> tables() {
            return list(db);
        }

        @Override
        public List<Column> columns(Table table, String sql) {
            return db.dialect.columns(db, table, sql);
        }
    }

    private final Source db;
    private final boolean ignoresForeignKeys;
    private final SqlTables mappings;
    private final List<Table> listed;
    private final List<DbTable> tables = new ArrayList<>();
    private final List<Reference> references = new ArrayList<>();
    private final List<String> problems = new ArrayList<>();
    private final @Nullable String ownSchema;

    public SchemaReader(Db db, SqlTables mappings) {
        this(new OfMover(db), mappings, db.dialect.ignoresForeignKeys());
    }

    public SchemaReader(Source db, SqlTables mappings, boolean ignoresForeignKeys) {
        this.mappings = mappings;
        this.db = db;
        this.ignoresForeignKeys = ignoresForeignKeys;
        listed = db.tables();
        ownSchema = db.<@Nullable String>call(Connection::getSchema);
        for (Table table : listed) {
            if (!table.view()) {
                String sql = db.call(new Table(isOwn(table) ? null : table.schema(), table.name(), false)::sql);
                tables.add(new DbTable(table, nameOf(table), sql, db.columns(table, sql)));
            }
        }
    }

    public static List<Table> list(Db db) {
        return db.dialect.wholeTables(db, db.call(Table::ofApplication));
    }

    private boolean isOwn(Table table) {
        return table.schema() == null || table.schema().equals(ownSchema);
    }

    private String nameOf(Table table) {
        return (isOwn(table) ? "" : table.schema() + ".") + table.name();
    }

    /** The tables that have a recorded key. Nothing is known yet of their references. */
    public List<DbTable> keyed(Map<String, KeyDefinition> keys, Predicate<String> hasRows) {
        keys.forEach((dataset, key) -> {
            Optional<Table> found = find(dataset);
            table(dataset).ifPresent(table -> setKey(table, dataset, key));
            if (found.isEmpty() && hasRows.test(dataset)) {
                problems.add("'" + dataset + "' is outside the database of shard '" + db.shard()
                        + "', or in another shard's schema. Move it into the shard's own.");
            }
        });
        return tables.stream().filter(table -> table.key != null).toList();
    }

    private void setKey(DbTable table, String dataset, KeyDefinition key) {
        List<Column> columns = columns(
                table, key.fields().stream().map(KeyDefinition.Field::path).toList());
        if (columns.isEmpty()) {
            throw new Refusal(
                    table + " on shard '" + db.shard() + "' lacks a column of its recorded key " + key + ". Add it.");
        } else if (table.key == null) {
            table.key = key;
            table.storedKeys = mappings.keysOf(dataset, key);
            table.dataset = dataset;
            table.keyColumns = columns;
        } else if (!columns.equals(table.keyColumns)) {
            problems.add(table + " is mapped with two keys, " + table.key + " and " + key + ". Give it one.");
        }
    }

    public Schema read(Map<String, KeyDefinition> keys, Predicate<String> hasRows) {
        keyed(keys, hasRows).forEach(table -> problems.addAll(mappings.obstacles(table.dataset)));
        Ownership ownership = readOwnership();
        // The schema needs the primary keys to break cycles.
        ownership.tables().forEach(table -> db.call(connection -> readIndexes(connection, table)));
        return new Schema(keys, listed, tables, references, ownership, ignoresForeignKeys, problems);
    }

    /** Works out which tables live with those that {@link #keyed} has found. Reads no indexes. */
    public Schema readReferences(Map<String, KeyDefinition> keys) {
        return new Schema(keys, listed, tables, references, readOwnership(), ignoresForeignKeys, problems);
    }

    private Ownership readOwnership() {
        tables.forEach(table -> db.call(connection -> readForeignKeys(connection, table)));
        Set<DbTable> apart = mappings.catalog()
                .datasets(Store.JDBC)
                .filter(dataset -> dataset.key() == null)
                .flatMap(dataset -> table(dataset.name()).stream())
                .collect(Collectors.toCollection(HashSet::new));
        readPlaces(apart);
        List<Reference> owning = new ArrayList<>();
        for (TableLink link : mappings.links().stream()
                .sorted(Comparator.comparing(TableLink::toString))
                .toList()) {
            resolve(link).ifPresent(reference -> {
                apart.removeAll(List.of(reference.from(), reference.to()));
                reference.from().linked = true;
                reference.to().linked |= link.ownsTarget();
                if (references.stream().noneMatch(reference::joinsLike)) {
                    references.add(reference);
                }
                if (link.ownsTarget()) {
                    owning.add(reference.reversed());
                }
            });
        }
        return new Ownership(tables, references, owning, apart);
    }

    /** @param apart takes the tables that a setting keeps from moving */
    private void readPlaces(Set<DbTable> apart) {
        apart.forEach(table -> table.place = Distribution.HOME);
        mappings.catalog().mapped(Store.JDBC).forEach((name, distribution) -> {
            if (!distribution.isSpread()) {
                table(name).ifPresent(table -> table.place = distribution);
            }
        });
        for (DeclaredTable entry : mappings.declared()) {
            TableLink parent = entry.parent();
            if (parent != null
                    && table(parent.table()).isEmpty() != table(parent.target()).isEmpty()) {
                problems.add("ringroute.jdbc.tables ties '" + parent.table() + "' to '" + parent.target()
                        + "', but shard '" + db.shard() + "' has only one of the two. Correct the names.");
            }
        }
        for (DbTable table : tables) {
            mappings.declared().stream()
                    .filter(entry -> entry.names(table.name))
                    .findFirst()
                    .filter(entry -> !entry.distribution().isSpread() && table.key == null)
                    .ifPresent(entry -> {
                        table.place = entry.distribution();
                        table.ignored = entry.ignoredColumns().stream()
                                .flatMap(name -> table.column(name).stream())
                                .toList();
                        apart.add(table);
                    });
        }
    }

    private Optional<Reference> resolve(TableLink link) {
        return table(link.table())
                .flatMap(from -> table(link.target())
                        .map(to -> new Reference(
                                from,
                                columns(from, link.columns()),
                                to,
                                link.targetColumns().isEmpty()
                                        ? db.call(connection -> readIndexes(connection, to)).primaryKey
                                        : columns(to, link.targetColumns()),
                                false,
                                false)))
                .filter(reference -> {
                    boolean whole = !reference.columns().isEmpty()
                            && reference.columns().size()
                                    == reference.toColumns().size();
                    if (!whole) {
                        problems.add("The columns by which " + reference.from() + " is mapped to " + reference.to()
                                + " are not on shard '" + db.shard() + "'. Bring its schema up to date.");
                    }
                    return whole;
                });
    }

    /** Empty if one is missing. */
    private static List<Column> columns(DbTable table, List<String> names) {
        List<Column> found =
                names.stream().flatMap(name -> table.column(name).stream()).toList();
        return found.size() == names.size() ? found : List.of();
    }

    /** The table that a mapping or a setting names. */
    public Optional<DbTable> table(String written) {
        return find(written).flatMap(this::described);
    }

    private Optional<DbTable> described(Table found) {
        return tables.stream().filter(table -> table.listed.equals(found)).findFirst();
    }

    /** A name may leave its schema to the search path, or give a catalog too. */
    private Optional<Table> find(String written) {
        String catalog = db.call(connection -> String.valueOf(connection.getCatalog()));
        return Stream.<Function<Table, String>>of(
                        this::nameOf,
                        table -> table.schema() + "." + table.name(),
                        Table::name,
                        table -> catalog + "." + (table.schema() == null ? "" : table.schema() + ".") + table.name())
                .flatMap(naming -> SqlNames.find(listed, naming, written).stream())
                .findFirst();
    }

    private DbTable readForeignKeys(Connection connection, DbTable table) throws SQLException {
        Map<String, Reference> found = new TreeMap<>();
        try (ResultSet rows = connection
                .getMetaData()
                .getImportedKeys(connection.getCatalog(), table.listed.schema(), table.listed.name())) {
            while (rows.next()) {
                DbTable to = described(
                                new Table(rows.getString("PKTABLE_SCHEM"), rows.getString("PKTABLE_NAME"), false))
                        .orElse(null);
                if (to != null) {
                    boolean deferrable = rows.getInt("DEFERRABILITY") != DatabaseMetaData.importedKeyNotDeferrable;
                    Reference reference = found.computeIfAbsent(
                            rows.getString("FK_NAME"),
                            name -> new Reference(table, new ArrayList<>(), to, new ArrayList<>(), true, deferrable));
                    reference.columns().add(exactly(table, rows.getString("FKCOLUMN_NAME")));
                    reference.toColumns().add(exactly(to, rows.getString("PKCOLUMN_NAME")));
                }
            }
        }
        references.addAll(found.values());
        return table;
    }

    public static DbTable readIndexes(Connection connection, DbTable table) throws SQLException {
        DatabaseMetaData database = connection.getMetaData();
        Map<Integer, Column> id = new TreeMap<>();
        try (ResultSet rows =
                database.getPrimaryKeys(connection.getCatalog(), table.listed.schema(), table.listed.name())) {
            while (rows.next()) {
                id.put(rows.getInt("KEY_SEQ"), exactly(table, rows.getString("COLUMN_NAME")));
            }
        }
        Map<String, DbTable.Index> indexes = new HashMap<>();
        try (ResultSet rows = database.getIndexInfo(
                connection.getCatalog(), table.listed.schema(), table.listed.name(), false, true)) {
            while (rows.next()) {
                String name = rows.getString("INDEX_NAME");
                boolean unique = !rows.getBoolean("NON_UNIQUE");
                if (name != null && !name.startsWith("ringroute_")) {
                    indexes.computeIfAbsent(name, absent -> new DbTable.Index(new ArrayList<>(), unique))
                            .parts()
                            .add(rows.getString("COLUMN_NAME"));
                }
            }
        }
        table.primaryKey = List.copyOf(id.values());
        table.indexes = Set.copyOf(indexes.values());
        return table;
    }

    private static Column exactly(DbTable table, String name) {
        return table.column('"' + name + '"').orElseThrow();
    }
}
