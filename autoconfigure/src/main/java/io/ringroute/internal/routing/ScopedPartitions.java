package io.ringroute.internal.routing;

import io.ringroute.DataMovedException;
import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.placement.Placement;
import io.ringroute.internal.scope.PublisherScopes;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The {@link Partitions} bean. */
public final class ScopedPartitions implements Partitions {

    private final Scopes scopes;
    private final TopologyKeeper keeper;
    private final CutOverGate gate;

    public ScopedPartitions(Scopes scopes, TopologyKeeper keeper, CutOverGate gate) {
        this.scopes = scopes;
        this.keeper = keeper;
        this.gate = gate;
    }

    @Override
    public void run(Object key, Runnable work) {
        Scope previous = scopes.swap(Scope.of(Key.of(key)));
        try {
            work.run();
        } finally {
            scopes.swap(previous);
        }
    }

    @Override
    public <T extends @Nullable Object> T call(Object key, Supplier<T> work) {
        return within(Scope.of(Key.of(key)), work);
    }

    @Override
    public <T extends @Nullable Object> T acrossTenants(Supplier<T> work) {
        return within(Scope.ACROSS_TENANTS, work);
    }

    @Override
    public <T extends @Nullable Object> T onShard(String name, Supplier<T> work) {
        if (!keeper.shards().names().contains(name)) {
            throw new RoutingException("There is no shard " + KeyText.quote(name) + ". Use one of "
                    + keeper.shards().names() + ".");
        }
        Scope outer = scopes.current();
        T result = scopes.within(onShard(outer, name), work);
        return PublisherScopes.isPublisher(result)
                ? PublisherScopes.bind(result, scopes, subscriber -> onShard(outer != null ? outer : subscriber, name))
                : result;
    }

    @Override
    public <T extends @Nullable Object> Map<String, T> onEachShard(Supplier<T> work) {
        SortedSet<String> shards = new TreeSet<>(keeper.shards().names());
        shards.addAll(keeper.current().record().shardsInUse());
        Map<String, T> results = new LinkedHashMap<>();
        // A cut-over between two shards' turns would show its records twice or not at all.
        try (RouteLock routeLock = gate.lockEverything()) {
            Placement placement = keeper.current().placement();
            shards.forEach(shard -> results.put(shard, failIfDataMoves(placement, onShard(shard, work))));
            routeLock.check();
        }
        return Collections.unmodifiableMap(results);
    }

    @Override
    public Optional<Object> currentKey() {
        return Optional.ofNullable(scopes.current())
                .map(Scope::key)
                .map(key -> key.isComposite() ? key.parts() : key.text());
    }

    /** A publisher runs after the route lock is closed, so a cut-over cannot wait for it. The publisher fails if data moves. */
    private <T extends @Nullable Object> T failIfDataMoves(Placement placement, T result) {
        return !PublisherScopes.isPublisher(result)
                ? result
                : PublisherScopes.checking(result, () -> {
                    if (keeper.current().isRebalancing()
                            || !CutOverGate.same(placement, keeper.current().placement())) {
                        throw new DataMovedException(
                                "The publishers of onEachShard cannot see each record once while a rebalance moves data. Use a query with no key, or wait.");
                    }
                });
    }

    private <T extends @Nullable Object> T within(Scope scope, Supplier<T> work) {
        T result = scopes.within(scope, work);
        return PublisherScopes.isPublisher(result) ? PublisherScopes.bind(result, scopes, subscriber -> scope) : result;
    }

    private static Scope onShard(@Nullable Scope outer, String shard) {
        return new Scope(outer == null ? null : outer.key(), shard);
    }
}
