package io.ringroute.internal.jdbc.tables;

import io.ringroute.internal.key.KeyDefinition;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Warns of the unique indexes on one shard that two shards could each satisfy with the same values. */
record UniqueIndexes(Connection connection, SqlTables report) {

    void checkKeyed(String table, KeyDefinition key) throws SQLException {
        List<String> keyColumns =
                stored(key.fields().stream().map(KeyDefinition.Field::path).toList());
        List<List<String>> sufficient = referencesOf(table);
        sufficient.add(keyColumns);
        for (Set<String> columns : lacking(table, sufficient)) {
            report.warnOfUniqueIndex("The unique index on " + table + " " + columns + " lacks the key " + keyColumns
                    + ", so it holds only within a shard. Add the key's columns to it.");
        }
    }

    void checkChildren(Set<String> keyed) throws SQLException {
        Set<String> children = new TreeSet<>();
        for (TableLink link : report.links()) {
            children.add(link.table());
            if (link.ownsTarget()) {
                children.add(link.target());
            }
        }
        children.removeAll(keyed);
        for (String child : children) {
            for (Set<String> columns : lacking(child, referencesOf(child))) {
                report.warnOfUniqueIndex("The unique index on " + child + " " + columns
                        + " holds only within a shard, since the table's rows live with a partitioned entity. Add the"
                        + " columns that refer to that entity to the index.");
            }
        }
    }

    /** Rows that refer to one partitioned row are on its shard, so an index with such a reference holds everywhere. */
    private List<List<String>> referencesOf(String table) throws SQLException {
        List<List<String>> references = new ArrayList<>();
        for (TableLink link : report.links()) {
            if (link.table().equals(table)) {
                references.add(stored(link.columns()));
            }
        }
        return references;
    }

    /** The columns of each unique index that includes neither the primary key nor any of the given lists. */
    private List<Set<String>> lacking(String table, List<List<String>> sufficient) throws SQLException {
        DatabaseMetaData database = connection.getMetaData();
        int dot = table.lastIndexOf('.');
        String schema = dot < 0 ? connection.getSchema() : stored(table.substring(0, dot));
        String name = stored(table.substring(dot + 1));
        Map<String, Set<String>> indexes = new TreeMap<>();
        Set<String> primaryKey = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
        try (ResultSet unique = database.getIndexInfo(connection.getCatalog(), schema, name, true, true);
                ResultSet primary = database.getPrimaryKeys(connection.getCatalog(), schema, name)) {
            while (unique.next()) {
                if (unique.getString("COLUMN_NAME") != null) {
                    indexes.computeIfAbsent(
                                    unique.getString("INDEX_NAME"),
                                    index -> new TreeSet<>(String.CASE_INSENSITIVE_ORDER))
                            .add(unique.getString("COLUMN_NAME"));
                }
            }
            while (primary.next()) {
                primaryKey.add(primary.getString("COLUMN_NAME"));
            }
        }
        return indexes.values().stream()
                .filter(columns -> sufficient.stream().noneMatch(columns::containsAll))
                .filter(columns -> primaryKey.isEmpty() || !columns.containsAll(primaryKey))
                .toList();
    }

    private List<String> stored(List<String> identifiers) throws SQLException {
        List<String> names = new ArrayList<>();
        for (String identifier : identifiers) {
            names.add(stored(identifier));
        }
        return names;
    }

    /** An identifier as the database's catalog has it. */
    private String stored(String identifier) throws SQLException {
        DatabaseMetaData database = connection.getMetaData();
        if ("\"`[".indexOf(identifier.charAt(0)) >= 0) {
            return identifier.substring(1, identifier.length() - 1);
        } else if (database.storesUpperCaseIdentifiers()) {
            return identifier.toUpperCase(Locale.ROOT);
        }
        return database.storesLowerCaseIdentifiers() ? identifier.toLowerCase(Locale.ROOT) : identifier;
    }
}
