package io.ringroute.internal.jdbc.reference;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.move.dialect.PostgresDialect;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Reference;
import io.ringroute.internal.jdbc.move.table.Schema;
import io.ringroute.internal.jdbc.move.table.SchemaReader;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.key.KeyDefinition;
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
 * @param triggers the text of each table's triggers, for the tables that have any
 */
record Layout(Schema schema, List<DbTable> tables, Map<DbTable, String> triggers) {

    static Layout read(Db db, Engine engine, SqlTables mappings, Map<String, KeyDefinition> keys, Set<String> names) {
        SchemaReader reader = new SchemaReader(db, mappings);
        reader.keyed(keys, dataset -> false);
        Schema schema = reader.readReferences(keys);
        Layout layout = new Layout(schema, new ArrayList<>(), new HashMap<>());
        Set<DbTable> seen = new HashSet<>();
        schema.tables.forEach(table -> layout.place(table, names, seen));
        for (DbTable table : layout.tables) {
            db.call(connection -> SchemaReader.readIndexes(connection, table));
            db.texts(triggersOf(table, engine))
                    .forEach(text -> layout.triggers.merge(table, " " + text, String::concat));
        }
        return layout;
    }

    private void place(DbTable table, Set<String> names, Set<DbTable> seen) {
        if (names.contains(table.name) && seen.add(table)) {
            parentsOf(table).forEach(parent -> place(parent, names, seen));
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

    Stream<DbTable> parentsOf(DbTable table) {
        return schema.references.stream()
                .filter(reference -> reference.from().equals(table))
                .map(Reference::to);
    }

    /** Why the table's rows cannot be on every shard, as a sentence, or null. */
    @Nullable
    String obstacle(DbTable table) {
        String subject = "Every shard needs the rows of " + table + ", but ";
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
        return triggers.containsKey(table)
                && Pattern.compile("(?i)\\b(into|update|delete\\s+from)\\s+(\\S+\\.)?[\"`]?"
                                + Pattern.quote(other.listed.name()) + "\\b")
                        .matcher(triggers.get(table))
                        .find();
    }
}
