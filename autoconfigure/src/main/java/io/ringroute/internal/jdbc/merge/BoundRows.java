package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.relational.merge.Unmergeable;
import java.nio.ByteBuffer;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Rows from the shards, written as a derived table whose values are parameters. A union with the query that they came
 * from, cut to no rows, lends each column its collation. So the database compares, groups and adds them as its own.
 */
final class BoundRows {

    private static final int MAX_NAME = 64;

    /** @param column which column of the origin holds such values, from 1; or 0 for a row number */
    private record Slot(String name, int column, ValueType type) {}

    private final ShardReads run;
    private final BoundSql origin;
    private final ResultSetMetaData columns;
    private final List<String> labels = new ArrayList<>();
    private final List<Slot> slots = new ArrayList<>();
    private final List<@Nullable Object[]> rows = new ArrayList<>();
    private final Map<Integer, String> enums = new HashMap<>();

    private BoundRows(ShardReads run, BoundSql origin, ResultSetMetaData columns) throws SQLException {
        this.run = run;
        this.origin = origin;
        this.columns = columns;
        for (int column = 1; column <= columns.getColumnCount(); column++) {
            labels.add(columns.getColumnLabel(column));
        }
    }

    /** For whole rows of a query. */
    static BoundRows like(ShardReads run, BoundSql origin, ResultSetMetaData columns) throws SQLException {
        BoundRows rows = new BoundRows(run, origin, columns);
        for (int column = 1; column <= columns.getColumnCount(); column++) {
            rows.slots.add(new Slot(name(column), column, ValueType.of(run.engine, columns, column)));
        }
        return rows;
    }

    /** For {@link #rank}ing the values of one column of a query. */
    static BoundRows ranking(ShardReads run, BoundSql origin, ResultSetMetaData columns, int column)
            throws SQLException {
        BoundRows rows = new BoundRows(run, origin, columns);
        rows.slots.add(new Slot(name(column), column, ValueType.of(run.engine, columns, column)));
        rows.slots.add(new Slot("rr_row", 0, new ValueType(ValueType.Kind.INTEGER, run.isMySqlFamily() ? "" : "int")));
        return rows;
    }

    static String name(int column) {
        return "rr_c" + column;
    }

    /** Names a query's columns by their positions, since its own labels may be missing or repeat. */
    static Fragment renamed(Engine engine, Object query, String alias, List<String> names) {
        String list = "(" + String.join(", ", names) + ")";
        return engine == Engine.MARIADB
                ? Fragment.of("(with rr_named", list, " as (", query, ") select * from rr_named) ", alias)
                : Fragment.of("(", query, ") ", alias, list);
    }

    List<String> labels() {
        return labels;
    }

    /** A column's own label as an alias. That of an expression may be longer than a name can be. */
    String label(int column) {
        String label = labels.get(column - 1);
        String quote = run.isMySqlFamily() ? "`" : "\"";
        return label.isBlank() || label.length() > MAX_NAME
                ? name(column)
                : quote + label.replace(quote, quote + quote) + quote;
    }

    /**
     * A column as an item of a select list.
     *
     * @param sortedOutside whether an outer select may sort by it, and so needs it to be no enum that has become text
     */
    String output(int column, boolean sortedOutside) throws SQLException {
        if (sortedOutside && !sortExpression(column).equals(name(column))) {
            throw Unmergeable.because(
                    "sorts a derived table that has an enum, where it could select concat(...) of it");
        }
        return name(column);
    }

    int scale(int column) throws SQLException {
        return columns.getScale(column);
    }

    ValueType type(int column) {
        return slots.get(column - 1).type();
    }

    /** Adds the cursor's row, and gives about how many bytes it takes. */
    long add(ResultSet cursor) throws SQLException {
        @Nullable Object[] row = new Object[slots.size()];
        long bytes = 0;
        for (int i = 0; i < row.length; i++) {
            row[i] = slots.get(i).type().read(cursor, i + 1, run.isMySqlFamily());
            bytes += row[i] instanceof String text
                    ? text.length()
                    : row[i] instanceof ByteBuffer data ? data.capacity() : Long.BYTES;
        }
        rows.add(row);
        return bytes;
    }

    /** The database's rank of each value, in the order of the values. */
    long[] rank(List<Object> values) throws SQLException {
        rows.clear();
        values.forEach(value -> rows.add(new Object[] {value, rows.size()}));
        String sorted = sortExpression(slots.get(0).column());
        return run.ask(run.sql("select rr_row, dense_rank() over (order by ", sorted, ") from ", table()), answer -> {
            long[] ranks = new long[values.size()];
            while (answer.next()) {
                ranks[answer.getInt(1)] = answer.getLong(2);
            }
            return ranks;
        });
    }

    /** The derived table, with its alias. */
    Fragment table() {
        return sql -> {
            sql.add("(");
            if (run.engine == Engine.H2) {
                // Its collation is the database's, or part of the type.
                addArrays(sql);
            } else {
                addOrigin(sql);
                if (run.engine == Engine.POSTGRESQL) {
                    addArrays(sql.add(" union all "));
                } else {
                    addValues(sql);
                }
            }
            sql.add(") rr_rows");
        };
    }

    private void addOrigin(BoundSql sql) throws SQLException {
        List<String> selected = slots.stream()
                .map(slot -> (slot.column() == 0 ? "0" : name(slot.column()))
                        + (slot.type().isBit() ? " + 0 as " : " as ")
                        + slot.name())
                .toList();
        List<String> names = IntStream.rangeClosed(1, labels.size())
                .mapToObj(BoundRows::name)
                .toList();
        sql.add("select ", String.join(", ", selected), " from ", renamed(run.engine, origin, "rr_origin", names));
        sql.add(" where 1 = 0");
    }

    /** One parameter for each column, so that the text does not grow with the rows. */
    private void addArrays(BoundSql sql) throws SQLException {
        List<String> casts = slots.stream()
                .map(slot -> "cast(" + slot.name() + " as " + slot.type().sql() + ") as " + slot.name())
                .toList();
        sql.add("select ", String.join(", ", casts), " from unnest(");
        for (int i = 0; i < slots.size(); i++) {
            int slot = i;
            boolean bytes = slots.get(i).type().kind() == ValueType.Kind.BYTES;
            Stream<@Nullable Object> values = rows.stream().map(row -> row[slot]);
            Object[] array = bytes
                    ? values.map(BoundRows::plain).toArray(byte[][]::new)
                    : values.map(value -> value == null ? null : value.toString())
                            .toArray(String[]::new);
            sql.add(i == 0 ? "" : ", ", "cast(").addParameter((statement, at) -> statement.setObject(at, array));
            sql.add(" as ", bytes ? slots.get(i).type().sql() : "varchar", " array)");
        }
        sql.add(
                ") rr_values(",
                Fragment.join(", ", slots.stream().map(Slot::name).toList()),
                ")");
    }

    private void addValues(BoundSql sql) throws SQLException {
        String separator = " union all values ";
        for (@Nullable Object[] row : rows) {
            sql.add(separator, run.engine == Engine.MYSQL ? "row(" : "(");
            for (int i = 0; i < row.length; i++) {
                Object value = plain(row[i]);
                String type = slots.get(i).type().sql();
                sql.add(i == 0 ? "" : ", ", type.isEmpty() ? "" : "cast(");
                if (value == null) {
                    sql.add("null");
                } else {
                    sql.addParameter((statement, at) -> statement.setObject(at, value));
                }
                sql.add(type.isEmpty() ? "" : " as " + type + ")");
            }
            sql.add(")");
            separator = ", ";
        }
    }

    @SuppressWarnings("ByteBufferBackingArray") // Each buffer wraps a whole array.
    private static @Nullable Object plain(@Nullable Object value) {
        return value instanceof ByteBuffer bytes ? bytes.array() : value;
    }

    /** What sorts a column. MariaDB and MySQL sort an enum by position, but make plain text of it in a union. */
    String sortExpression(int column) throws SQLException {
        String labelsOfEnum = enums.get(column);
        if (labelsOfEnum == null) {
            labelsOfEnum = run.isMySqlFamily() ? enumLabels(column) : "";
            enums.put(column, labelsOfEnum);
        }
        return labelsOfEnum.isEmpty()
                ? name(column)
                : "if(" + name(column) + " is null, null, field(" + name(column) + ", " + labelsOfEnum + "))";
    }

    /** The drivers report an enum or a set as {@code char}, so the column's definition must tell. */
    private String enumLabels(int column) throws SQLException {
        String label = labels.get(column - 1);
        Origin from = origin.origins.get(
                label.startsWith(SortKey.ADDED) ? -Integer.parseInt(label.substring(SortKey.ADDED.length())) : column);
        if (!Set.of("CHAR", "ENUM", "SET").contains(columns.getColumnTypeName(column))
                || (from == null
                        ? columns.getTableName(column).isEmpty()
                        : from.type().equalsIgnoreCase("char"))) {
            return "";
        }
        String type = from == null ? "" : definitionOf(from);
        if (!type.startsWith("enum(")) {
            throw Unmergeable.because(
                    "sorts by a set, or by a column that may be one, where it could sort by concat(...) of it");
        }
        return type.substring("enum(".length(), type.length() - 1);
    }

    private String definitionOf(Origin column) throws SQLException {
        int dot = column.table().lastIndexOf('.');
        BoundSql query = run.sql("select column_type from information_schema.columns where table_schema = ");
        if (dot < 0) {
            query.add("database()");
        } else {
            query.addParameter(
                    (statement, at) -> statement.setString(at, column.table().substring(0, dot)));
        }
        query.add(" and table_name = ")
                .addParameter((statement, at) ->
                        statement.setString(at, column.table().substring(dot + 1)));
        query.add(" and column_name = ").addParameter((statement, at) -> statement.setString(at, column.column()));
        return run.ask(query, answer -> answer.next() ? answer.getString(1) : "");
    }
}
