package io.ringroute.internal.jdbc.tables;

import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.rebalance.store.Place;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.util.PatternMatchUtils;

/**
 * An entry of {@code ringroute.jdbc.tables}, which has one of a key, a parent and a place.
 *
 * @param ignoredColumns those of a reference table that may differ between shards
 */
public record DeclaredTable(
        String name,
        @Nullable KeyDefinition key,
        @Nullable TableLink parent,
        @Nullable Place place,
        List<String> ignoredColumns) {

    public boolean names(String table) {
        return PatternMatchUtils.simpleMatchIgnoreCase(Table.unquoted(name), Table.unquoted(table));
    }
}
