package io.ringroute.differential.sql;

import io.ringroute.testing.SqlDatabase;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** One database with the test's tables, reached without Ringroute. */
final class Direct implements AutoCloseable {

    private static final String ALL_ROWS = Relation.tables().stream()
            .map(table -> "select '%s', id, amount, note, %s, %s from %s"
                    .formatted(
                            table,
                            table.key.isEmpty() ? "cast(null as char(1))" : table.key.get(0),
                            table.parent != null ? table.link() : table.key.size() == 2 ? "site" : "id + null",
                            table.table()))
            .collect(Collectors.joining(" union all "));

    final SqlDatabase address;
    final SingleConnectionDataSource dataSource;
    private final JdbcTemplate jdbc;
    private final List<Row> start;

    Direct(String engine, List<Row> start) {
        this.start = start;
        address = SqlDatabase.of(engine);
        dataSource = new SingleConnectionDataSource(address.url(), address.username(), address.password(), true);
        jdbc = new JdbcTemplate(dataSource);
        for (Relation relation : Relation.values()) {
            jdbc.execute(relation.creation());
        }
    }

    /** Gives the rows that the database holds, and puts in those that each case starts from. */
    List<Row> takeRows() {
        List<Row> rows = jdbc.query(
                ALL_ROWS,
                (row, number) -> new Row(
                        Relation.valueOf(row.getString(1)),
                        row.getInt(2),
                        row.getObject(3) == null ? null : row.getInt(3),
                        row.getString(4),
                        row.getString(5),
                        row.getObject(6) == null ? null : row.getInt(6)));
        Set<Row> held = Set.copyOf(rows);
        for (Relation table : Relation.tables()) {
            restore(table, held);
        }
        return rows;
    }

    private void restore(Relation table, Set<Row> held) {
        if (!isChanged(table, held)) {
            return;
        }
        jdbc.update("delete from " + table.table());
        List<Row> rows = start.stream().filter(row -> row.table() == table).toList();
        if (!rows.isEmpty()) {
            String tuple =
                    "(" + String.join(", ", Collections.nCopies(table.columns().size(), "?")) + ")";
            jdbc.update(
                    "insert into " + table.table() + " (" + String.join(", ", table.columns()) + ") values "
                            + String.join(", ", Collections.nCopies(rows.size(), tuple)),
                    rows.stream().flatMap(row -> row.values().stream()).toArray());
        }
    }

    /** Restoring a parent deletes its children, so they count as changed with it. */
    private boolean isChanged(Relation table, Set<Row> held) {
        return (table.parent != null && isChanged(table.parent, held))
                || !held.stream()
                        .filter(row -> row.table() == table)
                        .collect(Collectors.toSet())
                        .equals(start.stream()
                                .filter(row -> row.table() == table)
                                .collect(Collectors.toSet()));
    }

    @Override
    public void close() {
        dataSource.destroy();
    }
}
