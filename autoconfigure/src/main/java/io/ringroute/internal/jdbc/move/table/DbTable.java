package io.ringroute.internal.jdbc.move.table;

import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.key.StoredKeys;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.rebalance.store.MovableStore;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One of the application's tables. Each reading of a schema makes its own. */
public final class DbTable {

    /** An index, whose parts are columns or expressions. */
    public record Index(List<String> parts, boolean unique) {}

    public final Table listed;

    /** With its schema only if that is not the connection's, so that it is the same on every shard. */
    public final String name;

    public final String sql;
    public final List<Column> columns;

    /** The columns whose values are copied. */
    public final List<Column> stored;

    public List<Column> primaryKey = List.of();
    public Set<Index> indexes = Set.of();

    /** Null unless the topology records a key for the table. */
    @Nullable
    public KeyDefinition key;

    /** Null where {@link #key} is. */
    @Nullable
    StoredKeys storedKeys;

    public String dataset = "";

    /** Where a mapping or a setting says that the rows stay. Null if none does. */
    @Nullable
    public Distribution place;

    /** Whether a mapping or a setting ties the table to another, and not just a foreign key. */
    public boolean linked;

    /** The columns that may differ between the copies of a reference table. */
    public List<Column> ignored = List.of();

    /** The key's parts and then the split key. */
    public List<Column> keyColumns = List.of();

    DbTable(Table listed, String name, String sql, List<Column> columns) {
        this.listed = listed;
        this.name = name;
        this.sql = sql;
        this.columns = columns;
        this.stored = columns.stream().filter(column -> !column.computed()).toList();
    }

    /** Finds a column by its name as the database or as SQL writes it. */
    public Optional<Column> column(String written) {
        return SqlNames.find(columns, Column::name, written);
    }

    /** Whether rows can collide in something other than the primary key. */
    public boolean hasOtherUniqueIndex() {
        Set<String> id = primaryKey.stream().map(Column::name).collect(Collectors.toSet());
        return indexes.stream()
                .anyMatch(index -> index.unique() && !index.parts().containsAll(id));
    }

    /** For a table that has a key. */
    public void forEachKey(Db db, MovableStore.KeyVisitor visitor) {
        db.forEach(
                Sql.of(keys().query(sql, keyColumns.stream().map(Column::sql).toList())),
                row -> visitor.visit(dataset, keys().read(row, 1), row.getLong(keyColumns.size() + 1)));
    }

    /** For a table that has a key. */
    public StoredKeys keys() {
        return Objects.requireNonNull(storedKeys);
    }

    /** The expressions that {@link StoredKeys#read} takes. */
    public String selectKey(String alias) {
        return keys().select(alias, keyColumns.stream().map(Column::sql).toList());
    }

    @Override
    public String toString() {
        return "'" + name + "'";
    }
}
