package io.ringroute.internal.jdbc.unique;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.Syntax;
import io.ringroute.internal.jdbc.unique.GlobalIndex.Kind;
import io.ringroute.internal.jdbc.unique.GlobalIndex.Part;
import io.ringroute.internal.key.SetupException;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** Reads from one server which unique indexes need claims, and refuses those that claims cannot make hold. */
final class IndexReader {

    private static final String POSTGRES_PARTS = """
            select i.relname, pg_get_indexdef(indexrelid, k + 1, false), a.attname, pg_get_expr(indpred, indrelid),
              coalesce((to_jsonb(x) ->> 'indnullsnotdistinct')::boolean, false),
              (select format(' collate %I.%I', nspname, collname) from pg_collation c join pg_namespace n on n.oid = collnamespace
                where c.oid = indcollation[k] and collname <> 'default'),
              case when indisexclusion then 'X' when typname = 'money' then 'E' else typcategory::text end || typname
                || case when indcollation[k] <> a.attcollation then '~' else '' end
            from pg_index x join pg_class i on i.oid = indexrelid cross join generate_series(0, indnkeyatts - 1) k
              left join pg_attribute a on a.attrelid = indrelid and a.attnum = indkey[k]
              join pg_attribute p on p.attrelid = indexrelid and p.attnum = k + 1 join pg_type t on t.oid = coalesce(a.atttypid, p.atttypid)
            where indrelid = ?::regclass and (indisunique or indisexclusion) and indisvalid and not i.relispartition
            order by indisprimary desc, i.relname, k""";

    private static final Pattern EXACT =
            Pattern.compile("(?i)(var)?char.*|.*text|.*int(eger)?|uuid|(var)?binary.*|enum");

    /** One part of an index, as the server lists it. */
    private record Listed(
            String index,
            String sql,
            @Nullable String column,
            String condition,
            boolean nullsAreEqual,
            String collation,
            String type) {}

    /** @param formula of a generated column, or empty */
    private record Described(
            String name, String type, boolean nullable, String initial, String formula, String extra) {}

    /** @param table the table that a trigger is on, or empty */
    private record Routine(String name, String table, String text) {}

    private final Connection connection;
    private final JdbcTemplate server;
    private final Syntax syntax;
    private final Engine engine;
    private final List<Routine> routines;

    IndexReader(Connection connection, Syntax syntax) {
        this.connection = connection;
        this.syntax = syntax;
        engine = syntax.engine();
        server = new JdbcTemplate(new SingleConnectionDataSource(connection, true));
        String sql = switch (engine) {
            case POSTGRESQL ->
                "select proname, coalesce(relname, ''), case when lanname = 'c' then '*' else prosrc end from pg_proc p"
                        + " join pg_language l on l.oid = prolang left join pg_trigger on tgfoid = p.oid left join pg_class c on c.oid = tgrelid"
                        + " where pronamespace not in ('pg_catalog'::regnamespace, 'information_schema'::regnamespace) and proname !~ '^ringroute_'";
            case MARIADB, MYSQL ->
                "select trigger_name, event_object_table, action_statement from information_schema.triggers where trigger_schema = database()"
                        + " union all select routine_name, '', routine_definition from information_schema.routines where routine_schema = database()";
            case H2 -> "select trigger_name, event_object_table, '*' from information_schema.triggers";
            case SQL_SERVER, OTHER ->
                throw new SetupException(
                        "ringroute.unique=global needs PostgreSQL, MariaDB, MySQL or H2.",
                        "Set ringroute.unique=shard.");
        };
        routines = server.query(sql, (row, n) -> new Routine(text(row, 1), text(row, 2), text(row, 3)));
    }

    /**
     * Null if each of the table's unique indexes holds by itself.
     *
     * @param generated whether a column's values are leased, or made so that they cannot repeat
     */
    @Nullable
    UniqueTable read(Table table, String sql, Relation relation, Predicate<String> generated) throws SQLException {
        Dataset dataset = Objects.requireNonNull(relation.dataset());
        Map<String, Described> columns = columnsOf(table, sql);
        Map<String, List<Listed>> listed = partsOf(table, sql).stream()
                .collect(Collectors.groupingBy(Listed::index, LinkedHashMap::new, Collectors.toList()));
        List<UniqueTable.Unique> uniques = new ArrayList<>();
        Map<String, GlobalIndex> indexes = new LinkedHashMap<>();
        Set<String> watched = new HashSet<>();
        for (List<Listed> parts : listed.values()) {
            Listed first = parts.get(0);
            List<String> names = parts.stream()
                    .map(part -> part.column == null ? "" : fold(part.column))
                    .toList();
            if (!first.type.startsWith("X")) {
                uniques.add(
                        new UniqueTable.Unique(first.index, names, !first.condition.isEmpty(), first.nullsAreEqual));
            }
            Predicate<String> counts = name -> columns.containsKey(name)
                    && names.contains(name)
                    && !(first.nullsAreEqual && columns.get(name).nullable);
            if (colocating(relation).noneMatch(each -> each.stream().allMatch(counts))
                    && names.stream().filter(counts).noneMatch(name -> isGenerated(columns, name, generated))) {
                GlobalIndex index = indexOf(dataset, sql, parts, columns);
                indexes.putIfAbsent(index.id(), index);
                parts.forEach(part -> addNamed(part.sql + " " + part.condition, columns, watched));
            }
        }
        if (indexes.isEmpty()) {
            return null;
        }
        refuseUnseenWrites(table, sql, indexes.values(), watched);
        Set<String> changing = new HashSet<>();
        for (Routine routine : routines) {
            if (routine.table.equals(table.name())) {
                // A trigger whose text is not known, or that passes the whole row on, may change any column.
                boolean any = routine.text.equals("*") || routine.text.matches("(?is).*\\bnew\\s*:?=.*");
                addNamed(any ? String.join(" ", columns.keySet()) : routine.text, columns, changing);
            }
        }
        Map<String, UniqueTable.Column> described = new HashMap<>();
        for (Described column : columns.values()) {
            if (column.extra.toLowerCase(Locale.ROOT).contains("on update")) {
                changing.add(fold(column.name));
            }
            boolean steady = column.formula.isEmpty() && !changing.contains(fold(column.name));
            boolean postgres = engine == Engine.POSTGRESQL;
            described.put(
                    fold(column.name),
                    new UniqueTable.Column(
                            Table.quote(connection, column.name),
                            postgres ? column.type : "",
                            steady && EXACT.matcher(column.type).matches(),
                            steady,
                            steady && column.nullable && column.initial.matches("(?i)(null)?")));
        }
        return new UniqueTable(
                dataset,
                sql,
                described,
                uniques,
                List.copyOf(indexes.values()),
                watched,
                watched.stream().anyMatch(changing::contains));
    }

    /** Rows that agree in one of these lists of columns are on one shard. */
    private static Stream<List<String>> colocating(Relation relation) {
        Stream<List<Relation.Column>> links = relation.foreignKeys().stream().map(Relation.Link::columns);
        return Stream.concat(
                        Stream.of(
                                relation.key().stream().map(key -> key.column()).toList()),
                        links)
                .filter(each -> !each.isEmpty())
                .map(each -> each.stream().map(Relation.Column::name).toList());
    }

    private static boolean isGenerated(Map<String, Described> columns, String name, Predicate<String> generated) {
        Described column = Objects.requireNonNull(columns.get(name));
        return column.initial.matches("(?is).*uuid\\w*\\(.*") || generated.test(name);
    }

    /** Adds the columns that the text seems to name, and those that they are generated from. */
    private static void addNamed(String text, Map<String, Described> columns, Set<String> named) {
        columns.forEach((name, column) -> {
            if (names(text, "", column.name) && named.add(name)) {
                addNamed(column.formula, columns, named);
            }
        });
    }

    /** Whether text that is not parsed has the name, after a match of the pattern. */
    static boolean names(String text, String before, String name) {
        return Pattern.compile("(?iu)" + before + "(?<!\\w)" + Pattern.quote(Table.unquoted(name)) + "(?!\\w)")
                .matcher(Table.unquoted(text))
                .find();
    }

    /** Whether text that is not parsed seems to store values in the table's watched columns. */
    static boolean writes(String text, String table, Set<String> watched) {
        String schema = "\\s+(?:\\w+\\.)?";
        return names(text, "\\b(?:insert|replace|into|ignore|copy)" + schema, table)
                || (names(text, "\\b(?:update|only|join)" + schema, table)
                        && watched.stream()
                                .anyMatch(column ->
                                        names(text, "(?s)\\bupdate\\b[^;]*\\bset\\b(?:(?!\\bwhere\\b)[^;])*", column)));
    }

    private void refuseUnseenWrites(Table table, String sql, Collection<GlobalIndex> indexes, Set<String> watched)
            throws SQLException {
        GlobalIndex first = indexes.iterator().next();
        for (Routine routine : routines) {
            if (writes(routine.text, table.name(), watched)) {
                throw refusal(
                        first.dataset(),
                        first.name(),
                        "the trigger or routine '" + routine.name + "' writes the table unseen",
                        "Make that write in the application");
            }
        }
        if (engine == Engine.POSTGRESQL
                && !server.queryForList("select 1 where row_security_active(?::regclass)", sql)
                        .isEmpty()) {
            throw refusal(
                    first.dataset(),
                    first.name(),
                    "row-level security hides other tenants' values",
                    "Keep the value in a table without a policy");
        } else if (engine == Engine.H2
                && !server.queryForList("select 1 from information_schema.settings where setting_name = 'COLLATION'"
                                + " and setting_value <> 'OFF'")
                        .isEmpty()) {
            throw refusal(first.dataset(), first.name(), "H2 has been given a collation", "Use varchar_ignorecase");
        }
        try (ResultSet keys =
                connection.getMetaData().getImportedKeys(connection.getCatalog(), table.schema(), table.name())) {
            while (keys.next()) {
                String column = keys.getString("FKCOLUMN_NAME");
                int rule = keys.getInt("DELETE_RULE");
                for (GlobalIndex index : indexes) {
                    // Null takes a row out of a plain index, but may put it into any other.
                    String others = index.parts().stream()
                            .filter(part -> part.column() == null || index.nullsAreEqual())
                            .map(Part::sql)
                            .collect(Collectors.joining(" ", index.condition() + " ", ""));
                    if (rule == DatabaseMetaData.importedKeySetNull
                            ? names(others, "", column)
                            : rule == DatabaseMetaData.importedKeySetDefault && watched.contains(fold(column))) {
                        throw refusal(
                                index.dataset(),
                                index.name(),
                                "a foreign key's ON DELETE changes '" + column + "' unseen",
                                "Make that change in the application");
                    }
                }
            }
        }
    }

    private static SetupException refusal(Dataset dataset, String index, String reason, String remedy) {
        return new SetupException(
                "With ringroute.unique=global, the index '" + index + "' of " + dataset.label()
                        + " cannot be made to hold over all shards, because " + reason + ".",
                remedy + ", or add the partition key to the index.");
    }

    private GlobalIndex indexOf(Dataset dataset, String table, List<Listed> listed, Map<String, Described> columns)
            throws SQLException {
        Listed first = listed.get(0);
        List<Part> parts = new ArrayList<>();
        StringBuilder types = new StringBuilder();
        for (Listed part : listed) {
            Kind kind = part.type.startsWith("X") ? null : kindOf(table, part);
            if (kind == null) {
                throw refusal(
                        dataset,
                        part.index,
                        "it is an exclusion constraint, has NULLS ALL DISTINCT, or is over an array, a row or a FLOAT",
                        "Use a unique index over other types");
            }
            String column = part.column == null ? null : fold(part.column);
            Described described = columns.get(column);
            // The mark ~ says that a query of the column follows another collation than the index.
            String type = described == null || part.type.endsWith("~") ? "" : described.type.toLowerCase(Locale.ROOT);
            Class<?> foundBy = type.matches("(var)?char.*|.*text")
                    ? String.class
                    : type.matches(".*int(eger)?") ? Long.class : type.equals("uuid") ? UUID.class : null;
            String given = engine == Engine.POSTGRESQL && described != null
                    ? "cast(? as " + described.type + ")"
                    : "coalesce((select " + part.sql + " from " + table + " where 1 = 0), ?)";
            parts.add(new Part("(" + part.sql + ")", column, kind, part.collation, foundBy, given));
            types.append(part.type).append(described == null ? "" : described.formula);
        }
        return GlobalIndex.of(
                engine, dataset, table, first.index, parts, first.condition, first.nullsAreEqual, types.toString());
    }

    private @Nullable Kind kindOf(String table, Listed part) throws SQLException {
        if (engine == Engine.POSTGRESQL) {
            // An enum's hash is that of its oid, which is another on each shard.
            return switch (part.type.charAt(0)) {
                case 'A', 'C' -> null;
                case 'E', 'V' -> Kind.PLAIN;
                default -> Kind.HASHED;
            };
        }
        try (Statement statement = connection.createStatement();
                ResultSet none = statement.executeQuery("select " + part.sql + " from " + table + " where 1 = 0")) {
            ResultSetMetaData value = none.getMetaData();
            String type = value.getColumnTypeName(1).toLowerCase(Locale.ROOT);
            if (type.equals("uuid")) {
                return Kind.PLAIN;
            } else if (type.equals(engine == Engine.H2 ? "timestamp with time zone" : "timestamp")) {
                return Kind.INSTANT;
            }
            return switch (value.getColumnType(1)) {
                case Types.CHAR, Types.VARCHAR, Types.LONGVARCHAR, Types.CLOB -> Kind.TEXT;
                case Types.BINARY, Types.VARBINARY, Types.LONGVARBINARY, Types.BLOB -> Kind.BYTES;
                case Types.TINYINT, Types.SMALLINT, Types.INTEGER, Types.BIGINT, Types.DECIMAL, Types.NUMERIC ->
                    Kind.NUMBER;
                case Types.BIT, Types.BOOLEAN, Types.DOUBLE -> engine == Engine.H2 ? Kind.PLAIN : Kind.NUMBER;
                case Types.REAL, Types.FLOAT, Types.ARRAY, Types.TIME_WITH_TIMEZONE -> null;
                default -> Kind.PLAIN;
            };
        }
    }

    private List<Listed> partsOf(Table table, String sql) {
        String query = switch (engine) {
            case POSTGRESQL -> POSTGRES_PARTS;
            case MARIADB, MYSQL -> """
                select index_name, coalesce(concat('left(`', replace(column_name, '`', '``'), '`, ', sub_part, ')'),
                  concat('`', replace(column_name, '`', '``'), '`') /*!80013 , replace(expression, concat(char(92), char(39)), char(39)) */),
                  if(sub_part is null, column_name, null), null, false, null,
                  (select collation_name from information_schema.columns c where c.table_schema = database() and c.table_name = ?
                    and c.column_name = s.column_name)
                from information_schema.statistics s where table_schema = database() and table_name = ? and non_unique = 0
                order by index_name <> 'PRIMARY', index_name, seq_in_index""";
            case H2, SQL_SERVER, OTHER -> """
                select i.index_name, quote_ident(column_name), column_name, null, nulls_distinct = 'NO', null,
                  case when nulls_distinct = 'ALL' then 'X' end
                from information_schema.indexes i join information_schema.index_columns c
                  on c.index_schema = i.index_schema and c.index_name = i.index_name
                where i.table_schema = ? and i.table_name = ? and is_unique
                order by index_type_name <> 'PRIMARY KEY', i.index_name, ordinal_position""";
        };
        List<String> arguments = engine == Engine.POSTGRESQL
                ? List.of(sql)
                : List.of(engine == Engine.H2 ? String.valueOf(table.schema()) : table.name(), table.name());
        return server.query(
                query,
                (row, n) -> new Listed(
                        text(row, 1),
                        text(row, 2),
                        row.getString(3),
                        text(row, 4),
                        row.getBoolean(5),
                        text(row, 6),
                        text(row, 7)),
                arguments.toArray());
    }

    private Map<String, Described> columnsOf(Table table, String sql) {
        String standard = "select column_name, data_type, is_nullable = 'YES', column_default, generation_expression, ";
        String query = switch (engine) {
            case POSTGRESQL ->
                "select attname, format_type(atttypid, atttypmod), not attnotnull, pg_get_expr(adbin, adrelid),"
                        + " case when attgenerated <> '' then pg_get_expr(adbin, adrelid) end, '' from pg_attribute"
                        + " left join pg_attrdef on adrelid = attrelid and adnum = attnum"
                        + " where attrelid = ?::regclass and attnum > 0 and not attisdropped";
            case MARIADB, MYSQL ->
                standard + "extra from information_schema.columns where table_schema = database() and table_name = ?";
            case H2, SQL_SERVER, OTHER ->
                standard + "'on update ' || column_on_update from information_schema.columns"
                        + " where table_schema = ? and table_name = ?";
        };
        List<String> arguments = engine == Engine.H2
                ? List.of(String.valueOf(table.schema()), table.name())
                : List.of(engine == Engine.POSTGRESQL ? sql : table.name());
        return server
                .query(
                        query,
                        (row, n) -> new Described(
                                text(row, 1),
                                text(row, 2),
                                row.getBoolean(3),
                                text(row, 4),
                                text(row, 5),
                                text(row, 6)),
                        arguments.toArray())
                .stream()
                .collect(Collectors.toMap(column -> fold(column.name), column -> column));
    }

    private String fold(String column) {
        return syntax.columns().ofStored(column);
    }

    private static String text(ResultSet row, int column) throws SQLException {
        return Objects.requireNonNullElse(row.getString(column), "");
    }
}
