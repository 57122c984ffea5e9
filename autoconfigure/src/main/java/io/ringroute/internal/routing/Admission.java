package io.ringroute.internal.routing;

import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.cutover.CallLocks;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.topology.Availability;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a call may run, for both stores. A rule that refuses or delays a call before anything is sent belongs
 * here. A call meets the rules in this order:
 *
 * <ol>
 *   <li>The scope requirement: {@link Router} calls {@link #requireScope} while it works out the route.
 *   <li>The scatter policy, in {@link #admit}.
 *   <li>Availability, in {@link #admit}: a call for a shard that is down fails at once.
 *   <li>The cut-over wait: the route is locked at the {@link CutOverGate}. MongoDB does so in {@link #admit}, and plans
 *       the request again after a wait. SQL does so before the second rule, because it may choose a connection long
 *       before it sends a statement: {@link Router} calls {@link #lock}, and a plain statement goes to the gate itself.
 *   <li>Counting, at the end of {@link #admit}. An attempt that has to wait is not counted.
 * </ol>
 */
public final class Admission {

    private static final Log LOG = LogFactory.getLog(Admission.class);
    private static final int MAX_WARNINGS = 1000;

    private final Availability availability;
    private final CutOverGate gate;
    private final ScatterPolicy policy;
    private final boolean scopeRequired;
    private final Set<String> warned = ConcurrentHashMap.newKeySet();
    private volatile TrafficListener[] listeners = {};
    private volatile @Nullable CallLocks sqlLocks;

    public Admission(Availability availability, CutOverGate gate, ScatterPolicy policy, boolean scopeRequired) {
        this.availability = availability;
        this.gate = gate;
        this.policy = policy;
        this.scopeRequired = scopeRequired;
    }

    public synchronized void addListener(TrafficListener listener) {
        listeners = Stream.concat(Stream.of(listeners), Stream.of(listener)).toArray(TrafficListener[]::new);
    }

    /** From now on {@link Router} returns a SQL table's route only once it is locked, which may wait for a cut-over. */
    public void lockSqlRoutesIn(CallLocks locks) {
        sqlLocks = locks;
    }

    public Availability availability() {
        return availability;
    }

    public CutOverGate gate() {
        return gate;
    }

    /** Refuses a call on a tenant's dataset outside any scope, if the application requires scopes. */
    void requireScope(Dataset dataset, @Nullable Scope scope) {
        if (scope == null && scopeRequired) {
            throw new ScopeViolationException(
                    dataset.label() + " belongs to tenants, but this code runs outside any scope."
                            + " Wrap it in Partitions.run(tenant, ...), or in Partitions.acrossTenants(...) to see all tenants.");
        }
    }

    /** Returns false if the route cannot be locked at once, so that the caller must use {@link #lock}. */
    boolean tryLock(Store store, Route route) {
        CallLocks locks = locksOf(store);
        return locks == null || locks.tryLock(route);
    }

    /** Locks the supplier's route, waiting and routing again for as long as a cut-over takes. */
    Route lock(Store store, Supplier<Route> router) {
        CallLocks locks = locksOf(store);
        return locks == null ? router.get() : locks.lock(router);
    }

    private @Nullable CallLocks locksOf(Store store) {
        return store == Store.JDBC ? sqlLocks : null;
    }

    /** As {@link #admit(Call, Route, Scope, Consumer)}, for a route that is locked already. */
    public void admit(Call call, Route route, @Nullable Scope scope) {
        admit(call, route, scope, alreadyLocked -> {});
    }

    /**
     * Call once for each call, or each record of a batch, before running it. Refuses if it may not or cannot run.
     *
     * @param lock locks the route, or throws if the call must wait and be routed again
     */
    public void admit(Call call, Route route, @Nullable Scope scope, Consumer<Route> lock) {
        // Code that asked to work across tenants does not scatter by accident.
        if (route.targeting() == Route.Targeting.SCATTER
                && policy != ScatterPolicy.ALLOW
                && !Scope.ACROSS_TENANTS.equals(scope)) {
            applyPolicy(call, route);
        }
        List<String> shards = route.shards();
        for (int i = 0; i < shards.size(); i++) {
            String problem = availability.problem(call.store(), shards.get(i));
            if (problem != null) {
                count(call, route);
                executed(call, route, shards.get(i), System.nanoTime(), true);
                throw new ShardUnavailableException(shards.get(i), problem, null);
            }
        }
        lock.accept(route);
        count(call, route);
    }

    private void count(Call call, Route route) {
        for (TrafficListener listener : listeners) {
            listener.routed(call, route);
        }
    }

    /** Counts one shard's part of an admitted call, which began at the given {@link System#nanoTime()}. */
    public void executed(Call call, Route route, String shard, long start, boolean failed) {
        long nanos = System.nanoTime() - start;
        for (TrafficListener listener : listeners) {
            listener.executed(call, route.targeting(), shard, nanos, failed);
        }
    }

    private void applyPolicy(Call call, Route route) {
        String message = "The call '" + call + "'" + fieldsOf(call) + " gives no partition key, so it asks every shard."
                + " Add the key to the query, or run it in Partitions.acrossTenants(...) if this is meant.";
        // On one shard nothing is lost by it, but a team that is about to shard wants to hear of it.
        if (policy == ScatterPolicy.DENY && !route.isSingle()) {
            throw new RoutingException(message + " It is refused because ringroute.scatter is 'deny'.");
        }
        if (warned.size() < MAX_WARNINGS && warned.add(message)) {
            LOG.warn(message);
        }
    }

    private static String fieldsOf(Call call) {
        if (call.shape() == null) {
            return "";
        }
        Call.Shape shape = call.shape().get();
        return KeyText.printable(" by "
                + Stream.concat(shape.fixed().stream(), shape.other().stream()).toList());
    }
}
