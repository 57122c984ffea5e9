package io.ringroute.internal.jdbc.unique;

import io.ringroute.internal.catalog.Dataset;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A table with global indexes. Columns are named in the form that {@code Syntax.columns()} gives.
 *
 * @param uniques every unique index, also those that hold by themselves, with the primary key first
 * @param watched the columns on which the global indexes' values depend
 * @param changesItself whether a trigger or the like may change those columns in any write
 */
record UniqueTable(
        Dataset dataset,
        String sql,
        Map<String, Column> columns,
        List<Unique> uniques,
        List<GlobalIndex> indexes,
        Set<String> watched,
        boolean changesItself) {

    /**
     * @param type PostgreSQL's name for it, or empty
     * @param exact whether the server stores a value as it is given
     * @param steady whether only an assignment changes it
     * @param defaultsToNull whether an insert that leaves it out stores null
     */
    record Column(String sql, String type, boolean exact, boolean steady, boolean defaultsToNull) {}

    /** @param columns with an empty name for each expression or prefix */
    record Unique(String name, List<String> columns, boolean partial, boolean nullsAreEqual) {}
}
