package io.ringroute.internal.jdbc.statement;

import io.ringroute.DataMovedException;
import io.ringroute.RoutingException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.scope.Scope;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Checks what is written through an updatable result set, for which the driver makes statements of its own. */
final class RowChanges {

    private final PlainStatements shared;
    private final Relation table;
    private final @Nullable Scope scope;
    private final Route route;

    /** The new row's key, by slot. */
    private final @Nullable String[] key;

    private boolean inserting;

    RowChanges(PlainStatements shared, Relation table, @Nullable Scope scope, Route route) {
        this.shared = shared;
        this.table = table;
        this.scope = scope;
        this.route = route;
        key = new String[table.key().size()];
    }

    void check(ResultSet rows, String method, Object[] arguments) throws SQLException {
        switch (method) {
            case "moveToInsertRow", "moveToCurrentRow" -> {
                inserting = method.equals("moveToInsertRow");
                Arrays.fill(key, null);
            }
            case "insertRow" -> {
                checkPlacement();
                checkNewRow();
            }
            case "updateRow", "deleteRow" -> checkPlacement();
            default -> {
                if (method.startsWith("update")) {
                    int position =
                            arguments[0] instanceof String label ? rows.findColumn(label) : (Integer) arguments[0];
                    checkColumn(rows, position, arguments.length > 1 ? arguments[1] : null);
                }
            }
        }
    }

    private void checkColumn(ResultSet rows, int position, @Nullable Object value) throws SQLException {
        String column =
                shared.catalog.syntax().columns().ofStored(rows.getMetaData().getColumnName(position));
        int slot = table.slotOf(column);
        boolean isLink = table.paths().stream()
                .flatMap(path -> path.links().get(0).columns().stream())
                .anyMatch(link -> link.name().equals(column));
        String text = slot < 0 ? null : table.key().get(slot).textOf(value);
        if (slot >= 0 && inserting) {
            key[slot] = text;
        } else if ((slot >= 0
                        && (text == null || !text.equals(table.key().get(slot).textOf(rows.getObject(position)))))
                || (shared.confines(scope)
                        && (isLink
                                || table.columns().stream()
                                        .noneMatch(each -> each.name().equals(column))))) {
            throw new RoutingException("The column '" + column + "' may give a row of " + table
                    + " its partition key, which a result set cannot change. Use a statement.");
        }
    }

    private void checkNewRow() {
        Dataset dataset = Objects.requireNonNull(table.dataset());
        boolean confined = shared.confines(scope);
        if (dataset.key() == null || Arrays.asList(key).contains(null)) {
            if (confined || scope == null) {
                throw new RoutingException(
                        "This new row of " + table + " gives no partition key. Use an insert statement.");
            }
            return;
        }
        int parts = dataset.key().parts().size();
        List<String> texts = Arrays.stream(key).map(Objects::requireNonNull).toList();
        shared.router.routeRecord(
                dataset,
                new RecordKey(KeyText.join(texts.subList(0, parts)), texts.size() > parts ? texts.get(parts) : null),
                new Scope(confined && scope != null ? scope.key() : null, route.shard()));
    }

    /** Outside a transaction nothing keeps the rows on their shard while the result set is open. */
    @SuppressWarnings("ReferenceEquality") // Only a change of placement makes a new Placement.
    private void checkPlacement() {
        String own = route.key();
        if (own != null
                ? !shared.router.routeOfKey(own).shards().contains(route.shard())
                : shared.router.topology().placement() != route.topology().placement()) {
            throw new DataMovedException("A rebalance may have moved these rows since they were read.");
        }
    }
}
