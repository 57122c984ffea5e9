package io.ringroute.internal.jdbc.tables;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.TopologyRecord;
import io.ringroute.internal.topology.Secrets;
import io.ringroute.internal.topology.TopologyKeeper;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Records the keys that {@code ringroute.jdbc.tables} gives. Rows that 0.1.0 left on another shard do not stop the
 * start, because only a running application's rebalance can move them to their key's shard.
 */
record DeclaredKeys(TopologyKeeper keeper, SqlShardStore store, SqlRouter router, List<DeclaredTable> tables) {

    /** The tables with a key. A table that once had an entity keeps its recorded name and key types. */
    List<Dataset> datasets() {
        List<Dataset> datasets = new ArrayList<>();
        for (DeclaredTable table : tables) {
            KeyDefinition key = table.key();
            if (key != null) {
                Map.Entry<String, KeyDefinition> recorded = keeper.current().keysOf(Store.JDBC).entrySet().stream()
                        .filter(each -> table.names(each.getKey()))
                        .findFirst()
                        .orElse(Map.entry(table.name(), key));
                boolean same = columnsOf(recorded.getValue()).equals(columnsOf(key))
                        && recorded.getValue().parts().size() == key.parts().size();
                datasets.add(new Dataset(
                        Store.JDBC, recorded.getKey(), table.name(), same ? recorded.getValue() : key, true));
            }
        }
        return datasets;
    }

    /** Called once the tables exist. If the setting now gives a table a place instead of a key, the recorded key is removed. */
    void record(MisplacedRows misplaced) {
        for (Dataset table : datasets()) {
            KeyDefinition recorded = keeper.current().keyOf(Store.JDBC, table.name());
            if (recorded != null && !isUntyped(recorded)) {
                keeper.declare(store, table.name(), table.key());
            } else if (!Objects.equals(recorded, table.key())) {
                requireColumns(table);
                record(table.name(), table.key(), misplaced.find(table, keeper.current()));
            } else if (!keeper.current().record().orphaned().isEmpty()) {
                misplaced.find(table, keeper.current());
            }
        }
        keeper.current().keysOf(Store.JDBC).forEach((name, key) -> {
            if (isUntyped(key) && !store.isDeclared(name) && tables.stream().anyMatch(table -> table.names(name))) {
                record(name, null, List.of());
            }
        });
    }

    private void record(String table, @Nullable KeyDefinition key, List<String> holdingOrphans) {
        keeper.change(record -> record.withKey(TopologyRecord.keyId(Store.JDBC, table), key)
                .withOrphaned(Stream.concat(record.orphaned().stream(), holdingOrphans.stream())
                        .toList()));
    }

    private void requireColumns(Dataset table) {
        String columns = Objects.requireNonNull(table.key()).fields().stream()
                .map(KeyDefinition.Field::path)
                .collect(Collectors.joining(", "));
        router.direct(router.anyShard(), connection -> {
            try (Statement statement = connection.createStatement()) {
                return statement.execute("select " + columns + " from " + table.name() + " where 1 = 0");
            } catch (SQLException failure) {
                throw new SetupException(
                        "ringroute.jdbc.tables gives '" + table.name() + "' the key " + columns
                                + ", which cannot be read: " + Secrets.describe(failure),
                        "Correct the names, or create the table first. Write each name as SQL does: one that needs quotes"
                                + " has them inside the value, as in name: '\"Order\"'.");
            }
        });
    }

    private static boolean isUntyped(KeyDefinition key) {
        return key.parts().get(0).type() == KeyType.UNTYPED;
    }

    private static List<String> columnsOf(KeyDefinition key) {
        return key.fields().stream()
                .map(field -> Table.unquoted(field.path()).toLowerCase(Locale.ROOT))
                .toList();
    }
}
