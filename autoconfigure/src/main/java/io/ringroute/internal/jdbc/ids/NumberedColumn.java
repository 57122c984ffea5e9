package io.ringroute.internal.jdbc.ids;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.Table;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A column that the server numbers when an insert leaves it out: an identity, an auto-increment, or one whose default
 * draws from a sequence. Names are quoted, and valid on every shard.
 *
 * @param table its schema, unless that is the shard's own, and its name
 * @param sequence null for a counter that has no name
 * @param before the part of the column's default before the number, which for most columns is empty
 * @param after the part after the number
 * @param max the largest number that the column's type holds
 * @param always whether a given value needs OVERRIDING SYSTEM VALUE
 * @param onNull whether the server also numbers a row that is given null
 * @param onZero the same, for 0
 */
public record NumberedColumn(
        List<String> table,
        String column,
        @Nullable String sequence,
        String before,
        String after,
        long max,
        boolean always,
        boolean onNull,
        boolean onZero) {

    private static final String NAME = "(?:\"(?:[^\"]|\"\")*\"|`[^`]*`)";
    private static final Pattern NEXT_VALUE = Pattern.compile("nextval\\('((?:[^']|'')*)'::regclass\\)|nextval\\((?:"
            + NAME + "\\.)?(" + NAME + ")\\)|NEXT VALUE FOR (" + NAME + "\\." + NAME + ")");

    // Each query gives: schema or null, table, column, type, default, an identity's sequence, always, on null, on zero.
    // Given no table, pg_get_expr takes no lock, and so cannot wait for the caller's own transaction.
    private static final String POSTGRESQL = """
            select nullif(nspname, current_schema()), relname, a.attname, format_type(a.atttypid, null), pg_get_expr(adbin, 0),
              (select objid::regclass::text from pg_depend join pg_attribute root on root.attrelid = refobjid and root.attnum = refobjsubid
                where deptype = 'i' and classid = 'pg_class'::regclass and root.attname = a.attname
                and refobjid = coalesce(pg_partition_root(c.oid), c.oid) limit 1),
              a.attidentity = 'a', false, false
            from pg_attribute a join pg_class c on c.oid = a.attrelid join pg_namespace n on n.oid = relnamespace
              left join pg_attrdef on adrelid = a.attrelid and adnum = a.attnum and a.attgenerated = ''
            where relkind in ('r', 'p') and relpersistence <> 't' and not a.attisdropped and lower(relname) like ?
              and (a.attidentity <> '' or pg_get_expr(adbin, 0) like '%nextval(%')""";
    private static final String H2 = """
            select nullif(table_schema, current_schema), table_name, column_name, data_type, column_default, null,
              identity_generation = 'ALWAYS', default_on_null, is_identity = 'YES' and exists (select 1 from information_schema.settings
                where setting_name = 'MODE' and upper(setting_value) in ('MYSQL', 'MARIADB'))
            from information_schema.columns
            where lower(table_name) like ? and (is_identity = 'YES' or column_default like '%NEXT VALUE FOR %')""";
    private static final String MYSQL = """
            select null, table_name, column_name, column_type, if(extra like '%auto_increment%', null, column_default), null, false,
              extra like '%auto_increment%', extra like '%auto_increment%' and @@sql_mode not like '%NO_AUTO_VALUE_ON_ZERO%'
            from information_schema.columns
            where table_schema = database() and lower(table_name) like ?
              and (extra like '%auto_increment%' or column_default like '%nextval(`%')""";

    /** Those of the tables whose name, in lower case, is like the pattern. */
    static List<NumberedColumn> read(Connection connection, String tables) throws SQLException {
        String query = switch (Engine.of(connection)) {
            case POSTGRESQL -> POSTGRESQL;
            case H2 -> H2;
            case MARIADB, MYSQL -> MYSQL;
            case SQL_SERVER, OTHER -> null;
        };
        List<NumberedColumn> columns = new ArrayList<>();
        if (query != null) {
            try (PreparedStatement select = connection.prepareStatement(query)) {
                select.setString(1, tables);
                try (ResultSet rows = select.executeQuery()) {
                    while (rows.next()) {
                        columns.add(of(connection, rows));
                    }
                }
            }
        }
        return columns;
    }

    private static NumberedColumn of(Connection connection, ResultSet row) throws SQLException {
        String schema = row.getString(1);
        String name = Table.quote(connection, row.getString(2));
        String sequence = row.getString(6);
        String before = "";
        String after = "";
        String expression = Objects.requireNonNullElse(row.getString(5), "");
        Matcher call = NEXT_VALUE.matcher(expression);
        if (call.find()) {
            sequence = call.group(1) != null
                    ? call.group(1).replace("''", "'")
                    : Objects.requireNonNullElse(call.group(2), call.group(3));
            before = expression.substring(0, call.start());
            after = expression.substring(call.end());
        }
        return new NumberedColumn(
                schema == null ? List.of(name) : List.of(Table.quote(connection, schema), name),
                Table.quote(connection, row.getString(3)),
                sequence,
                before,
                after,
                (before + after).isEmpty() ? maxOf(row.getString(4).toLowerCase(Locale.ROOT)) : Long.MAX_VALUE,
                row.getBoolean(7),
                row.getBoolean(8),
                row.getBoolean(9));
    }

    private static long maxOf(String type) {
        int bits = switch (type.split("[( ]", -1)[0]) {
            case "tinyint" -> 7;
            case "smallint" -> 15;
            case "mediumint" -> 23;
            case "int", "integer" -> 31;
            default -> 63;
        };
        return bits == 63 ? Long.MAX_VALUE : (1L << (type.contains("unsigned") ? bits + 1 : bits)) - 1;
    }

    /** Whether the column holds the number itself, and not a text or a sum that is made from it. */
    public boolean isPlain() {
        return before.isEmpty() && after.isEmpty();
    }

    String tableSql() {
        return String.join(".", table);
    }

    boolean is(String otherTable, String otherColumn) {
        return Counter.bare(tableSql()).equals(Counter.bare(otherTable))
                && Counter.bare(column).equals(Counter.bare(otherColumn));
    }

    GeneratedIds.Source source() {
        return sequence == null ? new GeneratedIds.Identity() : new GeneratedIds.Sequence(sequence, false);
    }
}
