package io.ringroute.internal.relational;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.routing.Nesting;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Routes calls that give only an id. */
public final class IdLookup {

    private final ShardCalls calls;
    private final EntityTable table;
    private final KeyConditions conditions;
    private final Call read;
    private final Call write;

    public IdLookup(ShardCalls calls, EntityTable table) {
        this.calls = calls;
        this.table = table;
        this.conditions = new KeyConditions(table, table.idPath());
        Supplier<Call.Shape> shape = () -> new Call.Shape(
                table.idColumns().stream().map(SqlColumn::bareName).collect(Collectors.toCollection(TreeSet::new)),
                new TreeSet<>());
        this.read = Call.on(table.dataset(), "find", false, shape);
        this.write = Call.on(table.dataset(), "delete", true, shape);
    }

    /**
     * Reads one record. A transaction that has no shard takes the record's, so that the record can be edited.
     *
     * @param absent the answer if no shard has it
     */
    public <T extends @Nullable Object> T find(Object id, Supplier<T> work, Predicate<T> isFound, Supplier<T> absent) {
        Route route = calls.route(table, conditions.equalTo(id));
        if (route.isSingle()) {
            return calls.on(table, read, route, work);
        }
        route = calls.byUniqueValue(table, route, Map.of(table.idPath(), id));
        // A method that needs its transaction or its thread runs only once, below, after plain SQL has found the shard.
        if (!calls.inTransaction() && !table.needsCallersThread()) {
            List<T> found = calls.scatters().search(table, read, route, work).stream()
                    .filter(isFound)
                    .toList();
            if (found.size() > 1) {
                throw ambiguous();
            }
            return found.isEmpty() ? absent.get() : found.get(0);
        }
        String bound = calls.boundShard();
        if (bound != null && route.shards().contains(bound)) {
            // The record may be one that this transaction has made, which no other connection can see.
            T result = calls.admitted(table, read, route, bound, work);
            if (isFound.test(result)) {
                calls.admit(read, new Route(route.topology(), List.of(bound), Route.Targeting.SHARD, null));
                return result;
            }
        }
        String shard = locate(read, route, id);
        if (shard == null) {
            return absent.get();
        }
        return bound != null && calls.mayReadBeside()
                ? calls.beside(table, read, route, shard, work)
                : calls.admitted(table, read, route, shard, work);
    }

    /** Makes a reference, which reads nothing now but will be loaded from its transaction's shard. */
    public <T extends @Nullable Object> T reference(Object id, Supplier<T> work) {
        Route route = calls.route(table, conditions.equalTo(id));
        String shard = route.isSingle() ? route.shard() : calls.inTransaction() ? locate(read, route, id) : null;
        return shard == null ? work.get() : calls.at(table, shard, work);
    }

    public <T extends @Nullable Object> List<T> findAll(Collection<?> ids, Supplier<T> work) {
        Route route = routeOf(ids);
        if (!route.isSingle() && calls.scatters().joinsTransaction()) {
            route = narrow(read, route, ids);
        } else if (route.shards().size() > 1 && !calls.isDirect(route) && table.leadsToReferences()) {
            // One run of the method has one session, whose query then asks the shards.
            return Collections.singletonList(calls.within(Nesting.ROUTE_EACH_QUERY, work));
        }
        return calls.isDirect(route)
                ? Collections.singletonList(calls.on(table, read, route, work))
                : calls.scatters(table.needsCallersThread()).readEach(table, read, route, work);
    }

    /** Runs a delete wherever the records are. */
    public void delete(Collection<?> ids, Runnable delete) {
        Supplier<@Nullable Object> work = () -> {
            delete.run();
            return null;
        };
        Route route = routeOf(ids);
        if (ids.isEmpty()) {
            return;
        } else if (route.isSingle()) {
            calls.on(table, write, route, work);
            return;
        } else if (ids.size() > 1 && !calls.inTransaction()) {
            calls.scatters(table.needsCallersThread()).writeEach(table, write, route, work);
            return;
        }
        Route found = narrow(write, route, ids);
        if (found.targeting() != Route.Targeting.EMPTY) {
            calls.admitted(table, write, route, found.shard(), work);
        }
    }

    /**
     * Narrows a route to the one shard that has the records, which must be the transaction's if that is bound. Otherwise a
     * read keeps its route, if the transaction allows.
     */
    public Route narrow(Call call, Route route, Collection<?> ids) {
        NavigableSet<String> shards = new TreeSet<>();
        Optional.ofNullable(calls.boundShard()).ifPresent(shards::add);
        for (Object id : ids) {
            Optional.ofNullable(locate(call, route, id)).ifPresent(shards::add);
            if (shards.size() > 1 && !call.write() && calls.mayReadBeside()) {
                return route;
            } else if (shards.size() > 1) {
                throw calls.inOneTransaction(call, shards);
            }
        }
        return shards.isEmpty()
                ? new Route(route.topology(), List.of(route.shard()), Route.Targeting.EMPTY, null)
                : new Route(route.topology(), List.copyOf(shards), Route.Targeting.SHARD, null);
    }

    private Route routeOf(Collection<?> ids) {
        return calls.route(table, ids.isEmpty() ? KeyFilter.NONE : conditions.in(ids));
    }

    /** The shard, other than the transaction's, that has the id. */
    private @Nullable String locate(Call call, Route route, Object id) {
        calls.admit(call, route);
        Key tenantKey = calls.tenantKey(table);
        List<Object> key = tenantKey == null ? List.of() : table.valuesOf(tenantKey);
        String bound = calls.boundShard();
        List<Boolean> hasId = calls.scatters()
                .ask(
                        call,
                        route,
                        shard -> !shard.equals(bound)
                                && calls.sql().direct(shard, connection -> table.find(connection, id, key))
                                        == EntityTable.Presence.SAME_KEY);
        int first = hasId.indexOf(true);
        if (first != hasId.lastIndexOf(true)) {
            throw ambiguous();
        }
        return first < 0 ? null : route.shards().get(first);
    }

    private RoutingException ambiguous() {
        return new RoutingException(
                "Several shards hold a " + table.dataset().label()
                        + " with this id. Look it up by its partition key too, and generate ids that are unique across shards.");
    }
}
