package io.ringroute.differential.sql;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * A stored row of any table.
 *
 * @param text its tenant or region, if it has one
 * @param number its site or its parent's id, if it has one
 */
record Row(Relation table, int id, Integer amount, String note, String text, Integer number) {

    /** In the order of {@link Relation#columns}. */
    List<Object> values() {
        return Stream.concat(Arrays.stream(new Object[] {id, amount, note}), owner().stream())
                .toList();
    }

    /** The values of {@link Relation#ownerColumns}. */
    List<Object> owner() {
        return Stream.<Object>of(text, number).filter(Objects::nonNull).toList();
    }

    /** The parts of the key that the row belongs to. Empty if it belongs to none. */
    List<Object> keyAmong(List<Row> rows) {
        return table.parent == null
                ? owner()
                : rows.stream()
                        .filter(row -> row.table == table.parent && row.id == number)
                        .findFirst()
                        .orElseThrow()
                        .keyAmong(rows);
    }
}
