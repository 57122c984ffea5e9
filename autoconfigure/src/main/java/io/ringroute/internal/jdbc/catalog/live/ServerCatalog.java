package io.ringroute.internal.jdbc.catalog.live;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.SqlFailures;
import io.ringroute.internal.jdbc.SqlWork;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.catalog.Relation.Kind;
import io.ringroute.internal.jdbc.catalog.Syntax;
import io.ringroute.internal.jdbc.catalog.Syntax.Folding;
import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.SchemaReader;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.RowCallbackHandler;

/** What one shard's server lists: its tables and views, with their columns. Valid while its connection is lent. */
final class ServerCatalog implements SchemaReader.Source {

    static final Set<String> SYSTEM_SCHEMAS =
            Set.of("information_schema", "pg_catalog", "pg_toast", "mysql", "performance_schema", "sys");

    private static final String CLASSES = " pg_class c join pg_namespace n on n.oid = c.relnamespace ";
    private static final String BACKQUOTED = "`(?:[^`]|``)*+`";

    final Map<Table, Kind> kinds;
    final Map<Table, String> definitions = new HashMap<>();

    /** By their name in lower case, the texts of the application's stored functions and procedures; and of its triggers, by names like {@code insert on orders}. */
    final Map<String, List<String>> bodies = new HashMap<>();

    /** By PostgreSQL partition, or table that inherits: the table that a select reaches its rows through. */
    final Map<Table, Table> parents = new HashMap<>();

    /** The schemas in which a name without one is sought. Empty where tables have no schema. */
    final List<String> searchPath = new ArrayList<>();

    final Namespace own;

    private final String shard;
    private final Connection connection;
    private final Syntax syntax;
    private final Predicate<String> hasKey;
    private final Set<Table> partitions = new HashSet<>();
    private final Map<Table, List<ServerColumn>> columns = new HashMap<>();
    private final Set<List<Object>> invisible = new HashSet<>();
    private final Map<Table, Map<String, Set<String>>> uniqueIndexes = new HashMap<>();

    /** The database and the schema that a connection is in. A server may have only one of the two. */
    record Namespace(@Nullable String catalog, @Nullable String schema) {

        static Namespace of(Connection connection) throws SQLException {
            return new Namespace(connection.getCatalog(), connection.getSchema());
        }
    }

    /** @param hasKey whether a key is known for a table of this name */
    ServerCatalog(String shard, Connection connection, Syntax syntax, Predicate<String> hasKey) throws SQLException {
        this.shard = shard;
        this.connection = connection;
        this.syntax = syntax;
        this.hasKey = hasKey;
        own = Namespace.of(connection);
        kinds = list(connection);
        try (ResultSet rows = connection.getMetaData().getColumns(own.catalog, null, "%", "%")) {
            while (rows.next()) {
                columns.computeIfAbsent(listedIn(rows), table -> new ArrayList<>())
                        .add(ServerColumn.read(connection, rows));
            }
        }
        switch (syntax.engine()) {
            case POSTGRESQL -> readPostgres();
            case MARIADB, MYSQL -> readMariaDb();
            case H2, SQL_SERVER, OTHER -> readStandard();
        }
        // Such a schema is another shard. What a statement reads there is not known, as with an unreadable view.
        Set<String> foreign = kinds.keySet().stream()
                .filter(table -> table.isOurs() && !Objects.equals(table.schema(), own.schema))
                .map(Table::schema)
                .collect(Collectors.toCollection(HashSet::new));
        kinds.replaceAll((table, kind) -> foreign.contains(table.schema()) ? Kind.VIEW : kind);
        definitions.keySet().removeIf(table -> foreign.contains(table.schema()));
    }

    static Syntax syntaxOf(Connection connection) throws SQLException {
        Engine engine = Engine.of(connection);
        Syntax usual = Syntax.of(engine);
        return switch (engine) {
            case POSTGRESQL ->
                new Syntax(
                        engine,
                        ask(connection, "show standard_conforming_strings").equals("off"),
                        true,
                        true,
                        usual.tables(),
                        usual.columns());
            case MARIADB, MYSQL -> {
                String mode = ask(connection, "select @@sql_mode");
                yield new Syntax(
                        engine,
                        !mode.contains("NO_BACKSLASH_ESCAPES"),
                        mode.contains("ANSI_QUOTES"),
                        mode.contains("PIPES_AS_CONCAT"),
                        ask(connection, "select @@lower_case_table_names").equals("0")
                                ? Folding.EXACT
                                : Folding.IGNORED,
                        usual.columns());
            }
            case H2, SQL_SERVER, OTHER -> {
                Folding names = engine == Engine.SQL_SERVER ? usual.tables() : foldingOf(connection.getMetaData());
                yield new Syntax(engine, false, true, true, names, names);
            }
        };
    }

    private static Folding foldingOf(DatabaseMetaData database) throws SQLException {
        if (!database.supportsMixedCaseQuotedIdentifiers()) {
            return Folding.IGNORED;
        } else if (database.supportsMixedCaseIdentifiers()) {
            return Folding.EXACT;
        } else if (database.storesUpperCaseIdentifiers()) {
            return Folding.UPPER;
        }
        return database.storesLowerCaseIdentifiers() ? Folding.LOWER : Folding.IGNORED;
    }

    /** Every name that a statement can select from. One cheap query. */
    static Map<Table, Kind> list(Connection connection) throws SQLException {
        Map<Table, Kind> kinds = new LinkedHashMap<>();
        try (ResultSet rows = connection.getMetaData().getTables(connection.getCatalog(), null, "%", null)) {
            while (rows.next()) {
                Table table = listedIn(rows);
                String type = Objects.requireNonNullElse(rows.getString("TABLE_TYPE"), "INDEX");
                if (type.contains("INDEX") || type.contains("TEMPORARY") || type.equals("TYPE")) {
                    continue;
                }
                if (table.isOurs()
                        || type.equals("SEQUENCE")
                        || SYSTEM_SCHEMAS.contains(
                                String.valueOf(table.schema()).toLowerCase(Locale.ROOT))) {
                    kinds.put(table, Kind.SYSTEM);
                } else if (type.contains("MATERIALIZED")) {
                    kinds.put(table, Kind.MATERIALIZED_VIEW);
                } else {
                    kinds.put(table, type.contains("VIEW") || type.equals("SYNONYM") ? Kind.VIEW : Kind.TABLE);
                }
            }
        }
        return kinds;
    }

    /** Changes when a view is created, replaced or dropped. One cheap query, which on PostgreSQL waits for no table's lock. */
    static int versionOfViews(Connection connection, Engine engine) throws SQLException {
        if (engine == Engine.OTHER) {
            return 0;
        }
        String query = engine == Engine.POSTGRESQL
                ? "select oid, xmin from pg_rewrite"
                : "select TABLE_NAME, VIEW_DEFINITION from INFORMATION_SCHEMA.VIEWS"
                        + (engine == Engine.MARIADB || engine == Engine.MYSQL
                                ? " where TABLE_SCHEMA = database()"
                                : "");
        int version = 0;
        try (Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery(query)) {
            while (rows.next()) {
                version += (rows.getString(1) + " " + rows.getString(2)).hashCode();
            }
        }
        return version;
    }

    private void readBodies(String query) throws SQLException {
        forEach(
                query + " order by 1, 2",
                row -> bodies.computeIfAbsent(row.getString(1).toLowerCase(Locale.ROOT), absent -> new ArrayList<>())
                        .add(row.getString(2)));
    }

    private void readTriggers(String where) throws SQLException {
        readBodies("select concat(event_manipulation, ' on ', event_object_table), action_statement"
                + " from information_schema.triggers where action_statement is not null" + where);
    }

    private void readPostgres() throws SQLException {
        readTriggers("");
        readBodies("select proname, case prosrc when '' then pg_get_functiondef(p.oid) else prosrc end from pg_proc p"
                + " join pg_namespace n on n.oid = pronamespace where nspname not in ('pg_catalog', 'information_schema')"
                + " and not exists (select from pg_depend where classid = 'pg_proc'::regclass and objid = p.oid"
                + " and deptype = 'e')");
        forEach("select unnest(current_schemas(true))", row -> searchPath.add(row.getString(1)));
        forEach(
                "select nspname, relname, pg_get_viewdef(c.oid) from" + CLASSES
                        + "where relkind in ('v', 'm') and nspname not in ('pg_catalog', 'information_schema')",
                row -> define(tableIn(row, 1), row.getString(3)));
        forEach(
                "select n.nspname, c.relname, pn.nspname, p.relname, c.relispartition from" + CLASSES
                        + "join pg_inherits on inhrelid = c.oid join pg_class p on p.oid = inhparent"
                        + " join pg_namespace pn on pn.oid = p.relnamespace where c.relkind in ('r', 'p', 'f') order by inhseqno desc",
                row -> {
                    parents.put(tableIn(row, 1), tableIn(row, 3));
                    if (row.getBoolean(5)) {
                        partitions.add(tableIn(row, 1));
                    }
                });
        forEach(
                "select nspname, relname from" + CLASSES
                        + "join pg_depend on classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e'",
                row -> kinds.replace(tableIn(row, 1), Kind.SYSTEM));
        forEach(
                "select nspname, relname, indexrelid::text, attname, indpred is not null from" + CLASSES
                        + "join pg_index on indrelid = c.oid cross join generate_series(0, indnkeyatts - 1) part"
                        + " left join pg_attribute on attrelid = c.oid and attnum = indkey[part]"
                        + " where indisunique and nspname not in ('pg_catalog', 'pg_toast')",
                row -> addIndexPart(tableIn(row, 1), row.getString(3), row.getString(4), row.getBoolean(5)));
    }

    private void readMariaDb() throws SQLException {
        readTriggers(" and trigger_schema = database()");
        readBodies("select routine_name, routine_definition from information_schema.routines"
                + " where routine_schema = database() and routine_definition is not null");
        String here = " where table_schema = database()";
        // The server writes the database's name, which is another on each shard, before each table in a definition.
        Pattern names = Pattern.compile(
                "'(?:[^'\\\\]|\\\\.)*+'|(?:"
                        + Pattern.quote(Table.quote(connection, ask(connection, "select database()")) + ".") + ")?("
                        + BACKQUOTED + "(?:\\." + BACKQUOTED + ")*+)",
                Pattern.DOTALL);
        forEach(
                "select table_name, view_definition from information_schema.views" + here,
                row -> define(
                        ownTable(row),
                        names.matcher(Objects.requireNonNullElse(row.getString(2), ""))
                                .replaceAll(found -> found.group(1) == null ? "$0" : "$1")));
        forEach(
                "select table_name, index_name, if(sub_part is null, column_name, null) from information_schema.statistics"
                        + here + " and non_unique = 0",
                row -> addIndexPart(ownTable(row), row.getString(2), row.getString(3), false));
        forEach(
                "select table_name, column_name from information_schema.columns" + here
                        + " and extra like '%INVISIBLE%'",
                row -> invisible.add(List.of(ownTable(row), row.getString(2))));
        if (own.schema != null) {
            searchPath.add(own.schema);
        }
    }

    private void readStandard() throws SQLException {
        if (own.schema != null) {
            searchPath.add(own.schema);
        }
        if (syntax.engine() != Engine.OTHER) {
            forEach(
                    "select TABLE_SCHEMA, TABLE_NAME, VIEW_DEFINITION from INFORMATION_SCHEMA.VIEWS",
                    row -> define(tableIn(row, 1), row.getString(3)));
        }
        for (Table table : tables()) {
            try (ResultSet rows =
                    connection.getMetaData().getIndexInfo(own.catalog, table.schema(), table.name(), true, true)) {
                while (rows.next()) {
                    String index = rows.getString("INDEX_NAME");
                    if (index != null) {
                        addIndexPart(
                                table,
                                index,
                                rows.getString("COLUMN_NAME"),
                                rows.getString("FILTER_CONDITION") != null);
                    }
                }
            }
        }
    }

    private void define(Table view, @Nullable String select) {
        if (select != null && !select.isBlank()) {
            definitions.put(view, select.strip().replaceFirst(";$", ""));
        }
    }

    /** @param column null for an expression or a prefix, which the empty name then stands for */
    private void addIndexPart(Table table, String index, @Nullable String column, boolean partial) {
        Set<String> parts = uniqueIndexes
                .computeIfAbsent(table, absent -> new TreeMap<>())
                .computeIfAbsent(index, absent -> new HashSet<>());
        parts.add(column == null ? "" : syntax.columns().ofStored(column));
        if (partial
                || columnsOf(table).stream()
                        .anyMatch(each -> each.generated() && each.name().equals(column))) {
            parts.add("");
        }
    }

    List<Set<String>> uniqueIndexesOf(Table table) {
        return List.copyOf(uniqueIndexes.getOrDefault(table, Map.of()).values());
    }

    List<ServerColumn> columnsOf(Table table) {
        return columns.getOrDefault(table, List.of());
    }

    /** Those that {@code select *} gives, and that an insert without a list of columns fills. */
    List<ServerColumn> visibleColumnsOf(Table table) {
        return columnsOf(table).stream()
                .filter(column -> !invisible.contains(List.of(table, column.name())))
                .toList();
    }

    @Override
    public String shard() {
        return shard;
    }

    @Override
    public <T extends @Nullable Object> T call(SqlWork<Connection, T> work) {
        try {
            return work.apply(connection);
        } catch (SQLException failure) {
            throw SqlFailures.unavailable(shard, failure);
        }
    }

    /** Leaves out partitions, each of which repeats its table's foreign keys. */
    @Override
    public List<Table> tables() {
        return kinds.keySet().stream()
                .filter(table ->
                        kinds.get(table) == Kind.TABLE && (!partitions.contains(table) || hasKey.test(table.name())))
                .toList();
    }

    @Override
    public List<Column> columns(Table table, String sql) {
        return columnsOf(table).stream()
                .map(each -> new Column(
                        each.name(),
                        each.sql(),
                        each.typeName(),
                        each.kind(),
                        each.nullable(),
                        false,
                        false,
                        false,
                        ""))
                .toList();
    }

    private Table ownTable(ResultSet row) throws SQLException {
        return new Table(own.schema, row.getString(1), false);
    }

    private static Table tableIn(ResultSet row, int first) throws SQLException {
        return new Table(row.getString(first), row.getString(first + 1), false);
    }

    private static Table listedIn(ResultSet row) throws SQLException {
        return new Table(row.getString("TABLE_SCHEM"), row.getString("TABLE_NAME"), false);
    }

    private void forEach(String query, RowCallbackHandler action) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery(query)) {
            while (rows.next()) {
                action.processRow(rows);
            }
        }
    }

    private static String ask(Connection connection, String query) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery(query)) {
            return row.next() ? String.valueOf(row.getString(1)) : "";
        }
    }
}
