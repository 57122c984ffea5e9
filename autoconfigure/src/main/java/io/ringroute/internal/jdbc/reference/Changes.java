package io.ringroute.internal.jdbc.reference;

import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Digest;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * The rows of one table that another shard is to take over from the home shard, by their primary keys. A table with no
 * primary key counts as one row, whose key is empty.
 *
 * @param kept those that the other shard may have already
 */
record Changes(
        DbTable table,
        Collection<List<Object>> removed,
        Collection<List<Object>> kept,
        Collection<List<Object>> added) {

    static Changes between(DbTable table, Map<List<Object>, Digest> before, Map<List<Object>, Digest> after) {
        return new Changes(
                table,
                before.keySet().stream().filter(key -> !after.containsKey(key)).toList(),
                after.keySet().stream()
                        .filter(key -> before.containsKey(key) && !Objects.equals(before.get(key), after.get(key)))
                        .toList(),
                after.keySet().stream().filter(key -> !before.containsKey(key)).toList());
    }

    boolean isEmpty() {
        return removed.isEmpty() && kept.isEmpty() && added.isEmpty();
    }
}
