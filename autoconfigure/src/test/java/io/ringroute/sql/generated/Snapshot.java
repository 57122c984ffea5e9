package io.ringroute.sql.generated;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.jdbc.core.JdbcTemplate;

/** Rows by their marks, with every value in a text form that loses nothing. */
record Snapshot(Map<Long, Row> rows) {

    record Row(String table, List<String> values) {}

    private static final Set<Integer> BYTES = Set.of(Types.BINARY, Types.VARBINARY, Types.BLOB);
    private static final int LONGEST_SHOWN = 300;

    static Snapshot read(JdbcTemplate jdbc, String product, List<Table> tables, String condition) {
        Map<Long, Row> rows = new TreeMap<>();
        for (Table table : tables) {
            String values = table.columns().stream()
                    .map(column -> exactly(column, product))
                    .collect(Collectors.joining(", "));
            jdbc.query("select mark, " + values + " from " + table.name + " where " + condition, row -> {
                if (rows.put(row.getLong(1), new Row(table.name, valuesOf(row))) != null) {
                    throw new AssertionError("The row " + row.getLong(1) + " is twice in " + table.name);
                }
            });
        }
        return new Snapshot(rows);
    }

    private static String exactly(Table.Column column, String product) {
        String name = column.name();
        return switch (product) {
            // Unlike a cast, this keeps trailing spaces. It gives "()" for a null.
            case "postgres" -> "row(" + name + ")::text";
            case "h2" -> name;
            default ->
                column.type().sql().matches("(float|double).*")
                        ? "concat(cast(" + name + " as double))"
                        : column.type().sql().matches(".*(char|text|binary|blob|bit|point).*")
                                ? "hex(" + name + ")"
                                : "concat(" + name + ")";
        };
    }

    private static List<String> valuesOf(ResultSet row) throws SQLException {
        List<String> values = new ArrayList<>();
        for (int i = 2; i <= row.getMetaData().getColumnCount(); i++) {
            byte[] bytes = BYTES.contains(row.getMetaData().getColumnType(i)) ? row.getBytes(i) : null;
            String text = bytes != null ? HexFormat.of().formatHex(bytes) : row.getString(i);
            values.add(text == null || text.length() <= LONGEST_SHOWN ? text : text.length() + "#" + text.hashCode());
        }
        return values;
    }

    /** Each row that is missing, extra or changed. */
    List<String> differencesFrom(Snapshot expected) {
        return Stream.concat(rows.keySet().stream(), expected.rows.keySet().stream())
                .distinct()
                .filter(mark -> !Objects.equals(rows.get(mark), expected.rows.get(mark)))
                .map(mark -> "\nexpected " + expected.rows.get(mark) + "\nbut read " + rows.get(mark))
                .toList();
    }

    List<Long> marks(Table table) {
        return rows.keySet().stream()
                .filter(mark -> rows.get(mark).table().equals(table.name))
                .toList();
    }
}
