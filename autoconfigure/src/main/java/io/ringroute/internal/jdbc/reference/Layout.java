package io.ringroute.internal.jdbc.reference;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.move.dialect.PostgresDialect;
import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Reference;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.SchemaReader;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.key.KeyDefinition;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The reference tables of one version of the catalog.
 *
 * @param tables parents first
 * @param triggers the text of each reference table's triggers, for the tables that have any
 * @param writers for a reference table, a table of another kind whose trigger writes to it
 * @param computedDefaults the names of each table's columns whose default calls a function
 */
record Layout(
        Schema schema,
        List<DbTable> tables,
        Map<DbTable, String> triggers,
        Map<DbTable, DbTable> writers,
        Map<DbTable, Set<String>> computedDefaults) {

    static Layout read(Db db, Engine engine, SqlTables mappings, Map<String, KeyDefinition> keys, Set<String> names) {
        SchemaReader reader = new SchemaReader(db, mappings);
        reader.keyed(keys, dataset -> false);
        Schema schema = reader.readReferences(keys);
        Layout layout = new Layout(schema, new ArrayList<>(), new HashMap<>(), new HashMap<>(), new HashMap<>());
        Set<DbTable> seen = new HashSet<>();
        schema.tables.forEach(table -> layout.place(table, names, seen));
        for (DbTable table : layout.tables) {
            db.call(connection -> SchemaReader.readIndexes(connection, table));
            layout.computedDefaults.put(table, db.call(connection -> computedDefaultsOf(table, connection)));
            db.texts(triggersOf(table, engine))
                    .forEach(text -> layout.triggers.merge(table, " " + text, String::concat));
        }
        for (DbTable other : schema.tables) {
            if (layout.tables.contains(other)) {
                continue;
            }
            String text = String.join(" ", db.texts(triggersOf(other, engine)));
            layout.tables.stream()
                    .filter(table -> writes(text, table))
                    .forEach(table -> layout.writers.put(table, other));
        }
        return layout;
    }

    private static Set<String> computedDefaultsOf(DbTable table, Connection connection) throws SQLException {
        Set<String> names = new HashSet<>();
        try (ResultSet column = connection
                .getMetaData()
                .getColumns(connection.getCatalog(), table.listed.schema(), table.listed.name(), null)) {
            while (column.next()) {
                if (table.listed.name().equals(column.getString("TABLE_NAME"))
                        && String.valueOf(column.getString("COLUMN_DEF")).contains("(")) {
                    names.add(column.getString("COLUMN_NAME"));
                }
            }
        }
        return names;
    }

    /** Whether one migration may give the column another value on each shard. */
    boolean isGenerated(DbTable table, Column column) {
        return column.identity()
                || column.kind() == Column.Kind.UUID
                || computedDefaults.getOrDefault(table, Set.of()).contains(column.name())
                || referencesFrom(table)
                        .anyMatch(reference -> !reference.to().equals(table)
                                && reference.columns().contains(column)
                                && reference.toColumns().stream()
                                        .anyMatch(target -> target.identity()
                                                || computedDefaults
                                                        .getOrDefault(reference.to(), Set.of())
                                                        .contains(target.name())));
    }

    /** The columns that close a cycle of foreign keys, and can be null until every table has its rows. */
    List<Column> lateColumns(DbTable table) {
        return referencesFrom(table)
                .filter(this::isLate)
                .flatMap(reference -> reference.optionalColumns().stream())
                .toList();
    }

    private boolean isLate(Reference reference) {
        return !reference.optionalColumns().isEmpty() && reaches(reference.to(), reference.from(), new HashSet<>());
    }

    private boolean reaches(DbTable from, DbTable to, Set<DbTable> seen) {
        return from.equals(to) || (seen.add(from) && parentsOf(from).anyMatch(parent -> reaches(parent, to, seen)));
    }

    private void place(DbTable table, Set<String> names, Set<DbTable> seen) {
        if (names.contains(table.name) && seen.add(table)) {
            referencesFrom(table)
                    .filter(reference -> !isLate(reference))
                    .forEach(reference -> place(reference.to(), names, seen));
            tables.add(table);
        }
    }

    private static Sql triggersOf(DbTable table, Engine engine) {
        String standard = " from information_schema.triggers where event_object_table = ? and event_object_schema = ";
        return switch (engine) {
            case POSTGRESQL ->
                Sql.of(
                        "select prosrc from pg_trigger join pg_proc p on p.oid = tgfoid where not tgisinternal",
                        " and tgenabled <> 'D' and tgrelid = ",
                        PostgresDialect.oidOf(table.sql));
            case MARIADB, MYSQL -> Sql.with("select action_statement" + standard + "database()", table.name);
            case H2, SQL_SERVER, OTHER ->
                Sql.with("select ''" + standard + "?", table.listed.name(), table.listed.schema());
        };
    }

    private Stream<Reference> referencesFrom(DbTable table) {
        return schema.references.stream().filter(reference -> reference.from().equals(table));
    }

    Stream<DbTable> parentsOf(DbTable table) {
        return referencesFrom(table).map(Reference::to);
    }

    /** Why the table's rows cannot be on every shard, as a sentence, or null. */
    @Nullable
    String obstacle(DbTable table) {
        String subject = "Every shard needs the rows of " + table + ", but ";
        if (writers.containsKey(table) && table.ignored.isEmpty()) {
            return subject + "a trigger of " + writers.get(table)
                    + " changes them on one shard alone. Make that change from the application, or list the columns that it sets under ignored-columns in ringroute.jdbc.tables.";
        }
        for (Column column : table.stored) {
            if (column.type().matches("(oid|lo)\\[]")) {
                return subject + "its column " + column
                        + " is an array of large objects, and those are not copied. Store the values as bytea[].";
            }
        }
        for (DbTable other : schema.tables) {
            if (!tables.contains(other) && parentsOf(table).anyMatch(other::equals)) {
                return subject + "they refer to " + other + ", whose rows are not on every shard. Give " + table
                        + " a partition key, or drop that foreign key.";
            } else if (schema.ownership.moves(other) && triggerWrites(table, other)) {
                return subject + "its trigger writes to " + other + ", and would do so on each. Write those rows from"
                        + " the application.";
            }
        }
        return table.primaryKey.isEmpty()
                        && schema.references.stream().anyMatch(each -> each.to().equals(table))
                ? subject + "it has no primary key to tell them apart by. Add one."
                : null;
    }

    /** The other reference tables in which a write to this one may run a trigger's code. */
    Stream<DbTable> followersOf(DbTable table, boolean cascades) {
        return tables.stream()
                .filter(other -> triggerWrites(table, other)
                        || (cascades
                                && triggers.containsKey(other)
                                && parentsOf(other).anyMatch(table::equals)));
    }

    private boolean triggerWrites(DbTable table, DbTable other) {
        return writes(triggers.getOrDefault(table, ""), other);
    }

    private static boolean writes(String code, DbTable table) {
        return !code.isEmpty()
                && Pattern.compile("(?i)\\b(into|update|delete\\s+from)\\s+(\\S+\\.)?[\"`]?"
                                + Pattern.quote(table.listed.name()) + "\\b")
                        .matcher(code)
                        .find();
    }
}
