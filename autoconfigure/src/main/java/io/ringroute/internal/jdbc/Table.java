package io.ringroute.internal.jdbc;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A table or view as the database lists it. */
public record Table(@Nullable String schema, String name, boolean view) {

    private static final Set<String> SYSTEM_SCHEMAS = Set.of("information_schema", "pg_catalog", "sys");

    /** The application's tables and views: not ours, nor those of a schema that has a record of its own and so is another shard. */
    public static List<Table> ofApplication(Connection connection) throws SQLException {
        List<Table> tables = in(connection, null);
        String own = connection.getSchema();
        Set<String> foreign = tables.stream()
                .filter(table -> table.isOurs() && !Objects.equals(table.schema(), own))
                .map(Table::schema)
                .filter(Objects::nonNull)
                .collect(Collectors.toCollection(HashSet::new));
        return tables.stream()
                .filter(table -> !table.isOurs() && !foreign.contains(table.schema()))
                .toList();
    }

    /** Those of one schema, or with null of every schema of the connection's catalog. */
    public static List<Table> in(Connection connection, @Nullable String schema) throws SQLException {
        List<Table> tables = new ArrayList<>();
        String[] types = {"TABLE", "BASE TABLE", "PARTITIONED TABLE", "VIEW"};
        try (ResultSet rows = connection.getMetaData().getTables(connection.getCatalog(), schema, "%", types)) {
            while (rows.next()) {
                String found = rows.getString("TABLE_SCHEM");
                // The schema was taken as a pattern, in which '_' matches anything.
                if (found == null
                        || (schema == null
                                ? !SYSTEM_SCHEMAS.contains(found.toLowerCase(Locale.ROOT))
                                : found.equals(schema))) {
                    tables.add(new Table(
                            found, rows.getString("TABLE_NAME"), "VIEW".equals(rows.getString("TABLE_TYPE"))));
                }
            }
        }
        return tables;
    }

    public boolean isOurs() {
        return name.toLowerCase(Locale.ROOT).startsWith("ringroute_");
    }

    public String sql(Connection connection) throws SQLException {
        return (schema == null ? "" : quote(connection, schema) + ".") + quote(connection, name);
    }

    /** A name as a mapping or a setting writes it, without its quotes. */
    public static String unquoted(String written) {
        return written.replaceAll("[\"`]", "");
    }

    public static String quote(Connection connection, String identifier) throws SQLException {
        String mark = connection.getMetaData().getIdentifierQuoteString();
        return mark + identifier.replace(mark, mark + mark) + mark;
    }
}
