package io.ringroute.internal.jdbc.statement;

import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.routing.ShardConnection;
import io.ringroute.internal.jdbc.text.NewRow;
import io.ringroute.internal.jdbc.text.TableUse;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scope;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Routes each table and each new row of one request, and locks those routes. Under the tenant filter the scope decides.
 * Without it the text decides, and the scope stands in for a key that the text does not give.
 */
record KeyRoutes(Planner planner, Request request, @Nullable Scope scope) {

    /** Stands for any rows that only the scope can route. */
    private static final Dataset UNKEYED = new Dataset(Store.JDBC, "", "", Distribution.CHILD, null, true);

    Route of(TableUse use) {
        Dataset keyed = Tables.keyedDatasetOf(use);
        KeyFilter keys = use.keyed() == null ? KeyFilter.ANY : use.keys(request);
        checkScopeFits(use.keyed(), keys);
        Route route = of(keyed, keys, keyed == null || keyed.scoped());
        if (keyed != null) {
            planner.shared.catalog.requireFindable(keyed, route);
        }
        return route;
    }

    /** @param byScope whether the scope's key may stand in for the table's */
    private Route of(@Nullable Dataset keyed, KeyFilter keys, boolean byScope) {
        Router router = planner.router;
        if (keyed != null && isLimited(keyed)) {
            return router.route(keyed, keys, scope);
        } else if (scope != null && scope.shard() != null) {
            return planner.requireUsual(scope).route();
        }
        boolean given =
                keyed != null && keys.limitsAll(definitionOf(keyed).parts().size());
        if (!given && scope != null && scope.key() != null && byScope) {
            KeyFilter ofScope = keyed == null ? null : keyOfScope(keyed);
            Route whole = router.route(UNKEYED, KeyFilter.ANY, scope);
            // The text may give the split key.
            return whole.isSingle() || keyed == null || ofScope == null
                    ? whole
                    : router.route(keyed, keys.and(ofScope), Scope.ACROSS_TENANTS);
        } else if (!given && planner.connection.isOnGivenShard(scope) && !planner.connection.isFilteredByMapper()) {
            return planner.requireUsual(scope).route();
        }
        return keyed == null
                ? router.route(UNKEYED, keys, Scope.ACROSS_TENANTS)
                : router.route(keyed, keys, unlimited(given));
    }

    /** Null for a row that belongs where the row that it is copied from is. */
    @Nullable
    Route of(NewRow row) throws SQLException {
        Relation table = row.table();
        Relation root = row.keyed();
        Dataset keyed = root == null ? null : root.dataset();
        KeyFilter keys = keyed == null ? KeyFilter.ANY : row.keys(request);
        if (keyed != null) {
            KeyDefinition definition = definitionOf(keyed);
            int parts = definition.parts().size();
            String key = keys.soleKey(parts);
            String split = definition.split() == null ? null : keys.soleValue(parts);
            if (key != null
                    && (definition.split() == null
                            || split != null
                            || planner.router.routeOfKey(key).isSingle())) {
                return planner.router.routeRecord(
                        keyed, new RecordKey(key, split), isLimited(keyed) ? scope : unlimited(true));
            }
        }
        if (row.isCopied()) {
            return null;
        } else if (keyed == null && !table.paths().isEmpty()) {
            keyed = table.paths().get(0).keyed().dataset();
        }
        checkScopeFits(root, keys);
        Route possible = of(keyed, keys, keyed == null || !planner.shared.confine);
        boolean onShard = scope != null && scope.shard() != null;
        if (table.distribution() == Distribution.CHILD && (onShard || !possible.isSingle())) {
            return besideParent(row, possible, onShard);
        } else if (!possible.isSingle()) {
            throw new RoutingException("This SQL inserts into " + table + ", but does not give "
                    + table.key().stream().map(key -> key.column().name()).toList()
                    + " as parameters or literals of the key's type, so the row's shard is not known. Give them so, or"
                    + " run it in Partitions.run(key, ...).");
        }
        return possible;
    }

    private Route besideParent(NewRow row, Route possible, boolean onShard) throws SQLException {
        Dataset child = Objects.requireNonNull(row.table().dataset());
        List<String> shards = onShard ? planner.router.topology().placement().owners() : possible.shards();
        for (Relation.Path path : row.table().paths()) {
            Relation.Link link = path.links().get(0);
            List<@Nullable Object> values = row.link(link, request);
            String shard = values == null || values.stream().anyMatch(Objects::isNull)
                    ? null
                    : planner.probes.shardOfParent(child, link, values, shards, scope);
            if (shard != null && onShard && !shard.equals(possible.shard())) {
                throw new RoutingException("This row of " + row.table() + " belongs with its parent on shard '" + shard
                        + "', not on '" + possible.shard() + "'. Write it outside Partitions.onShard(...).");
            } else if (shard != null) {
                return onShard
                        ? possible
                        : new Route(possible.topology(), List.of(shard), Route.Targeting.KEYED, possible.key());
            }
        }
        // The parent may come later in the transaction, and the foreign key has the last word.
        String shard = onShard ? possible.shard() : planner.boundShard();
        if (shard == null && planner.followsOtherText) {
            planner.awaitsEarlierItem = true;
            shard = possible.shard();
        } else if (shard == null) {
            throw new RoutingException("This SQL inserts into " + row.table() + ", whose rows live with their parents,"
                    + " but names no parent that a shard has. Insert the parent first, and give its id as a parameter"
                    + " or a literal; or run it in Partitions.run(key, ...).");
        }
        return planner.shardRoute(shard);
    }

    /** A key with no entity has no type to refuse the scope "007", which leads to another shard than the rows of 7. */
    private void checkScopeFits(@Nullable Relation table, KeyFilter keys) {
        Key key = scope == null ? null : scope.key();
        Dataset keyed = table == null ? null : table.dataset();
        if (key == null || table == null || keyed == null || !keyed.scoped()) {
            return;
        }
        List<KeyDefinition.Field> parts = definitionOf(keyed).parts();
        for (int slot = 0; slot < parts.size() && parts.size() == key.parts().size(); slot++) {
            String given = key.parts().get(slot);
            String stored = parts.get(slot).type() == KeyType.UNTYPED
                    ? table.key().get(slot).textOf(given)
                    : null;
            if (stored != null && !stored.equals(given) && (isFiltered() || !keys.limitsAll(parts.size()))) {
                throw new ScopeViolationException(
                        "The scope's key " + key + " cannot address " + table + ", which stores that value as "
                                + KeyText.quote(stored) + ". Open the scope with that spelling.");
            }
        }
    }

    /** Whether the tenant filter limits the table to the scope's key. */
    boolean isLimited(@Nullable Dataset keyed) {
        return keyed != null && keyed.scoped() && isFiltered();
    }

    /** The SQL that a mapper has written has the tenant filter, whatever {@code confine} is. */
    private boolean isFiltered() {
        return planner.shared.confines(scope)
                || (planner.connection.isFilteredByMapper() && scope != null && scope.key() != null);
    }

    /** Null unless the scope has a key that the table's rows can have. */
    @Nullable
    KeyFilter keyOfScope(Dataset keyed) {
        Key key = scope == null ? null : scope.key();
        return key != null && key.parts().size() == definitionOf(keyed).parts().size() ? KeyFilter.of(key) : null;
    }

    /**
     * The scope without its key. Null makes the router ask whether a scope is required, which it must not do for SQL that
     * gives its key and would have had a shard without it.
     */
    private @Nullable Scope unlimited(boolean keyIsGiven) {
        ShardConnection connection = planner.connection;
        if (scope != null) {
            return scope.shard() == null ? Scope.ACROSS_TENANTS : new Scope(null, scope.shard());
        }
        return keyIsGiven && !planner.shared.confine && connection.hasUsualShard() ? Scope.ACROSS_TENANTS : null;
    }

    private static KeyDefinition definitionOf(Dataset keyed) {
        return Objects.requireNonNull(keyed.key());
    }
}
