package io.ringroute.internal.jdbc.tables;

import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.key.KeyDefinition;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.util.PatternMatchUtils;

/**
 * An entry of {@code ringroute.jdbc.tables}, which gives a key, a parent or a place.
 *
 * @param ignoredColumns those of a reference table that may differ between shards
 */
public record DeclaredTable(
        String name,
        @Nullable KeyDefinition key,
        @Nullable TableLink parent,
        Distribution distribution,
        List<String> ignoredColumns) {

    public boolean names(String table) {
        return PatternMatchUtils.simpleMatchIgnoreCase(Table.unquoted(name), Table.unquoted(table));
    }
}
