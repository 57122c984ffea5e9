package io.ringroute.internal.routing;

import io.ringroute.RoutingException;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.scatter.FanOut;
import io.ringroute.internal.scatter.Outcome;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.topology.Availability;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Runs routed calls, for every store alike: the scatter policy, the check that a shard is up, timing and fan-out. */
public final class Dispatcher {

    private static final Log LOG = LogFactory.getLog(Dispatcher.class);

    private static final int MAX_WARNINGS = 1000;

    private final Availability availability;
    private final FanOut fanOut;
    private final ScatterPolicy policy;
    private final Set<String> warned = ConcurrentHashMap.newKeySet();
    private volatile TrafficListener[] listeners = {};

    public Dispatcher(Availability availability, FanOut fanOut, ScatterPolicy policy) {
        this.availability = availability;
        this.fanOut = fanOut;
        this.policy = policy;
    }

    public synchronized void addListener(TrafficListener listener) {
        listeners = Stream.concat(Stream.of(listeners), Stream.of(listener)).toArray(TrafficListener[]::new);
    }

    public FanOut fanOut() {
        return fanOut;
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

    /** Runs one shard's part on the calling thread. */
    public <T extends @Nullable Object> T run(Call call, Route route, String shard, Supplier<T> work) {
        long start = System.nanoTime();
        boolean failed = true;
        try {
            T result = work.get();
            failed = false;
            return result;
        } finally {
            executed(call, route, shard, start, failed);
        }
    }

    /** Reports a part that did not go through {@link #run}, and began at the given {@link System#nanoTime()}. */
    public void executed(Call call, Route route, String shard, long start, boolean failed) {
        long nanos = System.nanoTime() - start;
        for (TrafficListener listener : listeners) {
            listener.executed(call, route.targeting(), shard, nanos, failed);
        }
    }

    /** Reads from all of the route's shards at once. The first failure fails the call; see {@link FanOut#all}. */
    public <T extends @Nullable Object> List<T> scatter(
            Call call, Route route, Function<String, T> work, Consumer<T> discard) {
        return fanOut.all(route.shards(), shard -> run(call, route, shard, () -> work.apply(shard)), discard);
    }

    /** Writes on all of the route's shards at once, and tells how each fared. */
    public <T extends @Nullable Object> List<Outcome<T>> scatterWrite(
            Call call, Route route, Function<String, T> work) {
        return fanOut.settle(route.shards(), shard -> run(call, route, shard, () -> work.apply(shard)));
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
