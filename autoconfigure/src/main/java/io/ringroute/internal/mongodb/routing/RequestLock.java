package io.ringroute.internal.mongodb.routing;

import io.ringroute.DataMovedException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.cutover.CutOverRules;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.request.RoutedSession;
import io.ringroute.internal.mongodb.request.Target;
import io.ringroute.internal.mongodb.shard.MongoFailures;
import io.ringroute.internal.mongodb.shard.MongoMembershipTable;
import io.ringroute.internal.placement.ChunkKeys;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.rebalance.store.Membership;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The routes that one request relies on, from its planning until its last result. See {@link CutOverGate}. */
public final class RequestLock implements AutoCloseable {

    /** The request must be planned again, after a wait. Nothing has been written for it. */
    public static final class Wait extends RuntimeException {

        private static final long serialVersionUID = 1L;

        public final transient Route route;

        /** The shard whose lease must be renewed, or null to wait for another topology. */
        public final @Nullable String lapsed;

        Wait(Route route, @Nullable String lapsed) {
            super(null, null, false, false);
            this.route = route;
            this.lapsed = lapsed;
        }
    }

    private final MongoRouter mongo;
    private final boolean blocking;
    private final @Nullable RoutedSession transaction;
    private final List<String> shards = new ArrayList<>(1);
    private @Nullable RouteLock routeLock;
    private @Nullable Topology broad;
    private boolean collated;
    private boolean writes;
    private boolean sealed;
    private long trustedUntil;

    /** The request itself, and the writes that it has under way on other threads. */
    private int users = 1;

    private boolean closed;

    /** A blocking caller may have other calls open on its thread. An event loop's are strangers. */
    public RequestLock(MongoRouter mongo, Request request, boolean blocking) {
        this.blocking = blocking;
        this.writes =
                request.operation().writesDocuments() || request.call().name().equals("mapReduce");
        this.mongo = mongo;
        this.transaction = request.isPinnedToOneShard() ? request.session() : null;
    }

    /** Throws {@link Wait} unless the route may be used. */
    public void claim(Route route) {
        if (transaction != null && route.targeting() == Route.Targeting.HOME) {
            // Its snapshot begins here, although nothing that it reads can move.
            transaction.hold(mongo.admission().gate(), blocking).asSnapshot(route.topology());
        }
        if (sealed || route.targeting() == Route.Targeting.HOME || route.targeting() == Route.Targeting.EMPTY) {
            return;
        }
        for (int i = 0; i < route.shards().size(); i++) {
            String shard = route.shards().get(i);
            if (!shards.contains(shard) && mongo.admission().availability().isUp(Store.MONGODB, shard)) {
                if (!trust(shard)) {
                    throw new Wait(route, shard);
                }
                shards.add(shard);
            }
        }
        CutOverGate gate = mongo.admission().gate();
        if (routeLock == null) {
            routeLock = transaction != null
                    ? transaction.hold(gate, blocking)
                    : blocking ? gate.open() : gate.openUnthreaded();
        }
        if (!gate.tryLock(routeLock, Store.MONGODB, route)) {
            throw new Wait(route, null);
        }
        // The filter must fit the newest route, or it could hide a key that has just arrived.
        if (broad != null || CutOverRules.isBroad(route, route.topology())) {
            broad = route.topology();
        }
    }

    /** Says that all later routes are within those claimed, since the request can no longer be planned again. */
    public void seal() {
        sealed = true;
    }

    public void noteCollation() {
        collated = true;
    }

    /** Null unless the shard has documents of the collection that this request must not see. */
    public @Nullable OrphanFilter orphansOn(String shard, Target target) {
        ChunkKeys chunkKeys = broad == null || target.database() != null ? null : broad.orphansOn(shard);
        return chunkKeys == null
                ? null
                : new OrphanFilter(
                        mongo.catalog(),
                        target,
                        chunkKeys,
                        collated,
                        mongo.store().direct().uuids());
    }

    /** For a pipeline that ends in a collection. */
    public void noteOutput() {
        writes = true;
    }

    /** Ends the planning. A rebalance need not wait for ever for a request that only reads. */
    public void planned() {
        if (mayBeRepeated() && routeLock != null) {
            routeLock.asExpendable();
        }
    }

    public boolean mayBeRepeated() {
        return !writes && transaction == null;
    }

    /** Call after getting a session and before sending with it. */
    public void check() {
        if (routeLock != null) {
            routeLock.check();
        }
    }

    /** Call before trusting a result. It asks a shard only if the regular checks have not got through to it. */
    public void confirm() {
        if (!shards.isEmpty() && System.nanoTime() - trustedUntil >= 0) {
            shards.stream()
                    .filter(shard -> membership().leaseLeft(shard, System.nanoTime()) <= 0)
                    .forEach(membership()::renew);
            long now = System.nanoTime();
            trustedUntil = now
                    + shards.stream()
                            .mapToLong(shard -> membership().leaseLeft(shard, now))
                            .min()
                            .orElse(0);
        }
        try {
            check();
        } catch (DataMovedException cutOff) {
            throw writes && transaction == null ? inDoubt(cutOff) : cutOff;
        }
    }

    /** Gives the failure to throw for a write. */
    public RuntimeException explain(String shard, RuntimeException failure) {
        return MongoMembershipTable.isFencedOff(failure) ? inDoubt(failure) : MongoFailures.translate(shard, failure);
    }

    ShardUnavailableException inDoubt(RuntimeException cause) {
        return new ShardUnavailableException(
                shards.isEmpty() ? mongo.home() : shards.get(0),
                "this instance gave no answer during a rebalance and was cut off. The write may or may not have been made.",
                cause);
    }

    /** False if the request touches only data that never moves. */
    boolean locksRoutes() {
        return routeLock != null;
    }

    private boolean trust(String shard) {
        long now = System.nanoTime();
        long left = membership().leaseLeft(shard, now);
        trustedUntil = shards.isEmpty() || now + left - trustedUntil < 0 ? now + left : trustedUntil;
        return left > 0;
    }

    private Membership membership() {
        return mongo.sessions().membership();
    }

    /** Begins a write, which keeps the routes held until {@link #leave}, even if the caller stops waiting. */
    synchronized void enter() {
        if (closed) {
            throw new DataMovedException("The caller no longer waits for this write, so it was not sent.");
        }
        users++;
    }

    synchronized void leave() {
        if (--users == 0 && routeLock != null && transaction == null) {
            routeLock.close();
        }
    }

    public synchronized boolean isClosed() {
        return closed;
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            leave();
        }
    }
}
