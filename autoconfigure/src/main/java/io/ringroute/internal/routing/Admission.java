package io.ringroute.internal.routing;

import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.topology.Availability;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a call may run, for both stores. Every rule that can refuse or delay a call before anything is sent
 * belongs here. A call meets them in this order:
 *
 * <ol>
 *   <li>the scope requirement, in {@link #requireScope}, which {@link Router} calls for each tenant's dataset;
 *   <li>the scatter policy, the shards' availability and counting, in {@link #admit}, which the adapter calls once it
 *       has a route.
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

    public Admission(Availability availability, CutOverGate gate, ScatterPolicy policy, boolean scopeRequired) {
        this.availability = availability;
        this.gate = gate;
        this.policy = policy;
        this.scopeRequired = scopeRequired;
    }

    public synchronized void addListener(TrafficListener listener) {
        listeners = Stream.concat(Stream.of(listeners), Stream.of(listener)).toArray(TrafficListener[]::new);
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

    /** Call once for each call, or each record of a batch, before running it. Refuses if it may not or cannot run. */
    public void admit(Call call, Route route, @Nullable Scope scope) {
        // Code that asked to work across tenants does not scatter by accident.
        if (route.targeting() == Route.Targeting.SCATTER
                && policy != ScatterPolicy.ALLOW
                && !Scope.ACROSS_TENANTS.equals(scope)) {
            applyPolicy(call, route);
        }
        for (TrafficListener listener : listeners) {
            listener.routed(call, route);
        }
        List<String> shards = route.shards();
        for (int i = 0; i < shards.size(); i++) {
            if (!availability.isUp(call.store(), shards.get(i))) {
                executed(call, route, shards.get(i), System.nanoTime(), true);
                availability.require(call.store(), shards.get(i));
            }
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
