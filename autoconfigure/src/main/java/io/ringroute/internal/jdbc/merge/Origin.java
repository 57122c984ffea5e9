package io.ringroute.internal.jdbc.merge;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.walk.Query;
import io.ringroute.internal.jdbc.text.walk.Term;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The table's column that a selected value is, unchanged. */
record Origin(String table, String column, String type) {

    /** Follows the value through derived tables and views. Null if it is computed, or in any doubt. */
    static @Nullable Origin of(@Nullable Term value) {
        if (!(value instanceof Term.ColumnOf column)) {
            return null;
        }
        Query query = column.source().query();
        Relation table = column.source().relation();
        if (query != null) {
            return query.branches().size() == 1 ? of(query.branches().get(0).output(column.position())) : null;
        } else if (table == null || column.position() >= table.columns().size()) {
            return null;
        }
        Relation.Column found = table.columns().get(column.position());
        return new Origin(table.name(), found.name(), found.type());
    }

    /** Notes the origins of a select's columns in its statement. It adds no text. See {@link BoundSql#origins}. */
    static Fragment noting(Map<Integer, @Nullable Origin> origins) {
        return sql -> sql.origins.putAll(origins);
    }
}
