package io.ringroute.internal.datajdbc;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.routing.SqlTransactions;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.relational.Condition;
import io.ringroute.internal.relational.EntityTable.Presence;
import io.ringroute.internal.relational.MethodResults;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.routing.Call;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;
import org.springframework.data.relational.core.query.Query;

/** Routes one kind of aggregate's writes, and adds the tenant filter. Children follow their root's transaction. */
record AggregateWrites(ShardCalls calls, AggregateTable table) {

    /** Writes roots, whose keys are read again because a callback may have set them since the call was routed. */
    <R extends @Nullable Object> R roots(List<?> roots, Supplier<R> work) {
        return calls.sql().withRouteLock(() -> routeRoots(roots, work));
    }

    private <R extends @Nullable Object> R routeRoots(List<?> roots, Supplier<R> work) {
        Call call = Call.on(table.dataset(), "save", true, null);
        boolean reported = calls.isRouted(table);
        SortedMap<String, Route> routes = new TreeMap<>();
        for (Object root : roots) {
            Route route = routeOf(root, reported);
            routes.put(route.shard(), route);
            if (!reported) {
                calls.admit(call, route);
            }
        }
        if (routes.size() > 1) {
            throw SqlTransactions.isBindable()
                    ? calls.inOneTransaction(call, routes.keySet())
                    : needsRepository(routes.keySet());
        }
        Route route = Objects.requireNonNull(routes.get(routes.firstKey()));
        if (reported) {
            return calls.at(table, route.shard(), work);
        } else if (table.columns().hasChildren()
                && !SqlTransactions.isBindable()
                && calls.router().hasSeveralShards()) {
            throw new RoutingException("A " + table.dataset().label() + " has rows in several tables, which only a"
                    + " transaction keeps on one shard. Save it in a @Transactional method, or through a repository.");
        }
        return calls.admitted(table, call, route, route.shard(), work);
    }

    private Route routeOf(Object root, boolean checked) {
        if (!table.isPartitioned()) {
            return calls.route(table, KeyFilter.ANY);
        }
        Route unnumbered = table.key().awaitsId(root, table.idPath())
                ? calls.router().routeUnnumbered(table.dataset(), calls.scope())
                : null;
        if (unnumbered != null) {
            return unnumbered;
        }
        RecordKey key = table.key().recordKeyOf(root);
        Route route = calls.router().routeRecord(table.dataset(), key, calls.scope());
        if (!checked) {
            table.checkKeyUnchanged(root, key, route);
        }
        return route;
    }

    /**
     * Updates a root. In a scope it first makes sure, under a lock, that the id is not another tenant's.
     *
     * @param absent what to do in place of the update if the scope has no such row
     */
    boolean update(Object root, BooleanSupplier update, BooleanSupplier absent) {
        return roots(List.of(root), () -> {
            Object id = table.idOf(root);
            Presence presence = id == null || calls.tenantKey(table) == null
                    ? Presence.SAME_KEY
                    : table.lock(id, table.slotValuesOf(root));
            if (presence == Presence.OTHER_KEY) {
                throw table.otherKey();
            }
            boolean updated = (presence == Presence.ABSENT ? absent : update).getAsBoolean();
            if (!updated && table.isPartitioned()) {
                table.refuseOtherKey(root, calls.router().topology().placement().owners());
            }
            return updated;
        });
    }

    /** Runs a statement for those of the ids that are in the scope. It runs even if that is none of them. */
    void byIds(Iterable<?> given, Consumer<List<Object>> statement) {
        List<Object> ids = List.copyOf(MethodResults.elementsOf(given));
        Runnable work = () -> {
            Key scope = calls.tenantKey(table);
            statement.accept(
                    scope == null
                            ? ids
                            : ids.stream()
                                    .filter(id -> table.lock(id, table.valuesOf(scope)) == Presence.SAME_KEY)
                                    .toList());
        };
        if (calls.isRouted(table)) {
            work.run();
        } else {
            calls.sql().withRouteLock(() -> {
                table.ids().delete(ids, work);
                return ids;
            });
        }
    }

    /** Runs a statement for the query's matches in the scope, and adds up its counts. */
    long byQuery(Query query, ToLongFunction<Query> statement) {
        return calls.sql().withRouteLock(() -> routeQuery(query, statement));
    }

    private long routeQuery(Query query, ToLongFunction<Query> statement) {
        Query filtered = CriteriaReading.withTenantFilter(query, table, calls.tenantKey(table));
        Supplier<Long> work = () -> statement.applyAsLong(filtered);
        if (calls.isRoutedQuery(table)) {
            return work.get();
        }
        Condition condition = CriteriaReading.of(query, table);
        Call call = Call.on(table.dataset(), "delete", true, () -> condition.shape(table));
        Route route = calls.route(table, condition.filter());
        return route.isSingle()
                ? calls.on(table, call, route, work)
                : calls.scatters().writeEach(table, call, route, work).stream()
                        .mapToLong(Long::longValue)
                        .sum();
    }

    private RoutingException needsRepository(Collection<String> shards) {
        return new RoutingException(
                "This batch of " + table.dataset().label() + " belongs on the shards " + shards
                        + ". Save it with a repository's saveAll(...), which writes each shard's part in a transaction of its own.");
    }
}
