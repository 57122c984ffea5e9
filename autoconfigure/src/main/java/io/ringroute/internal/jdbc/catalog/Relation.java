package io.ringroute.internal.jdbc.catalog;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.catalog.Distribution;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a name in a statement stands for. Columns are named in the form that {@link Syntax#columns} gives.
 *
 * @param name the same for every spelling and on every shard; also what messages call it
 * @param dataset null unless this is a table that something declares, or that foreign keys tie to a keyed table
 * @param columns in the order of {@code select *}
 * @param key for a KEYED table, one for each slot of its key: the parts, and then any split key
 * @param uniqueIndexes the columns of the primary key and of each unique index. An expression, a prefix, a condition or a generated column adds a name that no column has.
 * @param paths for a CHILD, each way to its key. A row belongs to a key if any path leads there. Empty if there are too
 *     many to follow.
 * @param definition a view's select, whose names are resolved like a statement's; null if the server does not show it
 * @param foreignKeys from a KEYED or CHILD table to others of those, which prove that both rows are on one shard
 */
public record Relation(
        Kind kind,
        String name,
        @Nullable Dataset dataset,
        List<Column> columns,
        List<KeyColumn> key,
        List<Set<String>> uniqueIndexes,
        List<Path> paths,
        @Nullable String definition,
        List<Link> foreignKeys) {

    /** One without foreign keys. */
    public Relation(
            Kind kind,
            String name,
            @Nullable Dataset dataset,
            List<Column> columns,
            List<KeyColumn> key,
            List<Set<String>> uniqueIndexes,
            List<Path> paths,
            @Nullable String definition) {
        this(kind, name, dataset, columns, key, uniqueIndexes, paths, definition, List.of());
    }

    /** The kinds of relation. */
    public enum Kind {
        /** Also one partition of a table, or a table that inherits from another, which is distributed as that one is. */
        TABLE,
        VIEW,
        /** Each shard's holds what its definition gave on that shard at the last refresh. */
        MATERIALIZED_VIEW,
        /** A system catalog, a sequence, {@code dual} or a table of Ringroute's own: no tenant's rows, and on every shard. */
        SYSTEM,
        /** Unknown to other connections: a temporary table, one that an open transaction has created, or a mistake. */
        MISSING
    }

    /**
     * A column.
     *
     * @param sql its name in quotes
     * @param type as the server writes it
     */
    public record Column(String name, String sql, String type, boolean nullable) {}

    /**
     * One step from a row to a row that it belongs or refers to.
     *
     * @param parent the other table's {@link Relation#name}
     * @param parentSql that table's name as SQL, valid on every shard
     */
    public record Link(List<Column> columns, String parent, String parentSql, List<Column> parentColumns) {}

    /** The steps from a child to a keyed table, which is the last link's parent. */
    public record Path(List<Link> links, Relation keyed) {}

    /** One of which nothing more is known. */
    public static Relation of(Kind kind, String name) {
        return new Relation(kind, name, null, List.of(), List.of(), List.of(), List.of(), null);
    }

    public @Nullable Distribution distribution() {
        return dataset == null ? null : dataset.distribution();
    }

    /** Whether only {@link SqlCatalog#placeOf} can say where this table is. */
    public boolean isUndeclared() {
        return kind == Kind.TABLE && dataset == null;
    }

    /** The slot of the key that a column holds, or -1. */
    public int slotOf(String column) {
        for (int slot = 0; slot < key.size(); slot++) {
            if (key.get(slot).column().name().equals(column)) {
                return slot;
            }
        }
        return -1;
    }

    @Override
    public String toString() {
        return "'" + name + "'";
    }
}
