package io.ringroute.internal.routing;

import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.Placement;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Route.Targeting;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Decides where calls go, and asks {@link Admission} whether they may. Nothing here touches a database. */
public final class Router {

    /** Refuses a text that a table cannot store in this slot of its key without changing it. */
    public interface KeyCheck {
        void check(int slot, String text);

        default void checkAll(List<String> texts) {
            for (int slot = 0; slot < texts.size(); slot++) {
                check(slot, texts.get(slot));
            }
        }
    }

    private final Map<String, KeyCheck> sqlKeyChecks = new ConcurrentHashMap<>();
    private final TopologyKeeper keeper;
    private final Admission admission;

    private volatile @Nullable RecentRoutes recent;

    public Router(TopologyKeeper keeper, Admission admission) {
        this.keeper = keeper;
        this.admission = admission;
    }

    public void checkSqlKeys(String table, KeyCheck check) {
        sqlKeyChecks.put(table, check);
    }

    private @Nullable KeyCheck keyCheckOf(Dataset dataset) {
        return dataset.store() == Store.JDBC ? sqlKeyChecks.get(dataset.name()) : null;
    }

    public Topology topology() {
        return keeper.current();
    }

    /** Whether the application started with several shards, which turns warnings about harmless habits into refusals. */
    public boolean hasSeveralShards() {
        return keeper.hasSeveralShards();
    }

    /** To every shard that may hold records of the key, with its usual owner first. The route is not locked. */
    public Route routeOfKey(String key) {
        return routeOfKey(topology(), key);
    }

    private Route routeOfKey(Topology now, String key) {
        RecentRoutes routes = recent;
        if (routes == null || !CutOverGate.same(routes.topology, now)) {
            routes = new RecentRoutes(now);
            recent = routes;
        }
        return routes.of(key);
    }

    /** The key that the store must limit this dataset to, or null. Refuses where that cannot be done. */
    public @Nullable Key tenantKey(Dataset dataset, @Nullable Scope scope) {
        KeyDefinition definition = dataset.key();
        if (definition == null || !dataset.scoped()) {
            return null;
        }
        admission.requireScope(dataset, scope);
        Key key = scope == null ? null : scope.key();
        if (key != null && !addresses(key, definition)) {
            throw cannotAddress(key, dataset);
        }
        return key;
    }

    public static ScopeViolationException cannotAddress(Key key, Dataset dataset) {
        return new ScopeViolationException(
                "The scope's key " + key + " cannot address " + dataset.label() + ", whose key is " + dataset.key()
                        + ". Use a scope with such a key, or exempt the entity with @PartitionKey(scoped = false).");
    }

    /** Routes a query, update or delete. The store must also limit the call to the {@link #tenantKey}. */
    public Route route(Dataset dataset, KeyFilter filter, @Nullable Scope scope) {
        if (dataset.distribution() == Distribution.CHILD) {
            return routeChild(dataset.scoped() || (scope != null && scope.shard() != null) ? scope : null);
        }
        Route route = byFilter(dataset, filter, scope);

        return admission.tryLock(dataset.store(), route)
                ? route
                : admission.lock(dataset.store(), () -> byFilter(dataset, filter, scope));
    }

    private Route byFilter(Dataset dataset, KeyFilter filter, @Nullable Scope scope) {
        Topology now = topology();
        Placement placement = now.placement();
        Key tenantKey = tenantKey(dataset, scope);
        KeyDefinition definition = dataset.key();
        if (definition == null || (scope != null && scope.shard() != null)) {
            return unkeyed(now, scope);
        }
        KeyCheck check = keyCheckOf(dataset);
        if (check != null) {
            for (KeyFilter.Term term : filter.terms()) {
                term.slots().forEach((slot, texts) -> texts.forEach(text -> check.check(slot, text)));
            }
            check.checkAll(tenantKey == null ? List.of() : tenantKey.parts());
        }
        int parts = definition.parts().size();
        String key = tenantKey != null ? tenantKey.text() : filter.soleKey(parts);
        if (key != null) {
            Route whole = routeOfKey(now, key);
            if (whole.isSingle()) {
                return whole;
            }
            List<String> shards = placement.shardsFor(key, definition, null);
            if (shards.size() > 1) {
                List<String> narrowed = placement.shardsFor(
                        tenantKey == null ? filter : filter.and(KeyFilter.of(tenantKey)), definition);
                shards = narrowed.isEmpty() ? shards.subList(0, 1) : narrowed;
            }
            return new Route(now, shards, Targeting.KEYED, key);
        }
        List<String> shards = placement.shardsFor(filter, definition);
        if (shards.isEmpty()) {
            return new Route(now, placement.only(placement.owners().get(0)), Targeting.EMPTY, null);
        }
        boolean keyed = shards.size() < placement.owners().size() || filter.limitsAll(parts);
        return new Route(now, shards, keyed ? Targeting.KEYED : Targeting.SCATTER, null);
    }

    /** Routes the write of one whole record of a partitioned dataset. */
    public Route routeRecord(Dataset dataset, RecordKey record, @Nullable Scope scope) {
        Route route = byRecord(dataset, record, scope);

        return admission.tryLock(dataset.store(), route)
                ? route
                : admission.lock(dataset.store(), () -> byRecord(dataset, record, scope));
    }

    /** Routes a row whose key is an id that the database is about to generate. Null unless one shard holds all rows. */
    public @Nullable Route routeUnnumbered(Dataset dataset, @Nullable Scope scope) {
        Key tenantKey = tenantKey(dataset, scope);
        if (tenantKey != null) {
            throw new ScopeViolationException("The key of a new " + dataset.label()
                    + " is its generated id, so it cannot be written in the scope of " + tenantKey
                    + ". Save it in Partitions.acrossTenants(...).");
        }
        Route route = route(dataset, KeyFilter.ANY, Scope.ACROSS_TENANTS);
        return route.isSingle() ? route : null;
    }

    private Route byRecord(Dataset dataset, RecordKey record, @Nullable Scope scope) {
        Key tenantKey = tenantKey(dataset, scope);
        if (tenantKey != null && !tenantKey.text().equals(record.key())) {
            throw new ScopeViolationException("Cannot write this " + dataset.label() + " with the key "
                    + KeyText.quote(record.key()) + " in the scope of " + tenantKey
                    + ". Write it in its own scope, or in Partitions.acrossTenants(...).");
        }
        if (KeyText.isTooLong(record.key())) {
            throw new RoutingException("The key of this " + dataset.label() + " is over the limit of "
                    + KeyText.MAX_BYTES + " bytes. Use a shorter key, such as a digest of this one.");
        }
        KeyCheck check = keyCheckOf(dataset);
        if (check != null) {
            check.checkAll(
                    record.texts(Objects.requireNonNull(dataset.key()).parts().size()));
        }
        Topology now = topology();
        Route whole = now.placement().isUsersOwn() ? null : routeOfKey(now, record.key());
        Route route = whole != null && whole.isSingle()
                ? whole
                : new Route(
                        now,
                        now.placement().only(now.placement().ownerOf(record.key(), record.split())),
                        Targeting.KEYED,
                        record.key());
        String owner = route.shard();
        if (scope != null && scope.shard() != null && !scope.shard().equals(owner)) {
            throw new RoutingException("This " + dataset.label() + " with the key " + record + " belongs on shard '"
                    + owner + "', not on '" + scope.shard() + "'. Write it outside Partitions.onShard(...).");
        }
        return route;
    }

    /** Routes a read of a reference table. Any copy will do, so the read goes where the caller works already. */
    public Route routeReference(@Nullable Scope scope, @Nullable String transactionShard) {
        Route home = routeUnkeyed(scope);
        if (home.targeting() == Targeting.SHARD) {
            return home;
        }
        Key key = scope == null ? null : scope.key();
        String shard = transactionShard != null || key == null
                ? transactionShard
                : home.topology().placement().ownersOf(key.text()).get(0);
        return shard == null ? home : new Route(home.topology(), List.of(shard), Targeting.SHARD, null);
    }

    /** Keeps every keyed SQL row on its shard for as long as the thread's route lock is held. */
    public void lockAllSql() {
        routeChild(null);
    }

    /** A child table's rows have no key, so only the scope can narrow the route. Only SQL has such tables. */
    private Route routeChild(@Nullable Scope scope) {
        return admission.lock(Store.JDBC, () -> byScopeAlone(scope));
    }

    private Route byScopeAlone(@Nullable Scope scope) {
        Topology now = topology();
        if (scope != null && scope.shard() != null) {
            return unkeyed(now, scope);
        }
        Key key = scope == null ? null : scope.key();
        return key == null
                ? new Route(now, now.placement().owners(), Targeting.SCATTER, null)
                : new Route(
                        now,
                        now.placement().ownersOf(key.text()).stream().sorted().toList(),
                        Targeting.KEYED,
                        key.text());
    }

    /** Routes what has no key: to the shard that the caller named, or else home. */
    public Route routeUnkeyed(@Nullable Scope scope) {
        return unkeyed(topology(), scope);
    }

    /** Routes plain SQL by the scope alone. Null if the scope does not say. */
    public @Nullable Route routeByScope(@Nullable Scope scope) {
        if (scope != null && scope.shard() != null) {
            return routeUnkeyed(scope);
        }
        Key key = scope == null ? null : scope.key();
        if (key == null) {
            return null;
        }
        Route route = routeOfKey(key.text());
        if (!route.isSingle()) {
            throw new RoutingException("Plain SQL cannot be routed by the key " + key + ", which is split over shards "
                    + route.shards() + ". Use a repository, or Partitions.onShard(...) for each of them.");
        }
        return route;
    }

    private static Route unkeyed(Topology now, @Nullable Scope scope) {
        return scope != null && scope.shard() != null
                ? new Route(now, List.of(scope.shard()), Targeting.SHARD, null)
                : new Route(now, now.placement().only(now.home()), Targeting.HOME, null);
    }

    private static boolean addresses(Key key, KeyDefinition definition) {
        List<KeyDefinition.Field> parts = definition.parts();
        if (key.parts().size() != parts.size()) {
            return false;
        }
        for (int i = 0; i < parts.size(); i++) {
            if (!parts.get(i).type().accepts(key.parts().get(i))) {
                return false;
            }
        }
        return true;
    }
}
