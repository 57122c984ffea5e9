package io.ringroute.internal.mongodb.routing;

import com.mongodb.MongoException;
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
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.mongodb.shard.SessionPools;
import io.ringroute.internal.placement.ChunkKeys;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.rebalance.store.Membership;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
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

    private static final SessionPools.Kind BLOCKING = new SessionPools.Kind("blocking", SessionPools.PLAIN);

    private final MongoRouter mongo;
    private final boolean blocking;
    private final @Nullable RoutedSession transaction;
    private final List<String> shards = new ArrayList<>(1);
    private @Nullable RouteLock routeLock;

    /** The topology whose orphans to hide. Null while the routes name only keys that have no orphans in view. */
    private @Nullable Topology broad;

    private boolean collated;
    private boolean writes;
    private boolean sealed;
    private long trustedUntil;

    /** The request itself, and the writes that it has under way on other threads. */
    private int users = 1;

    private boolean closed;

    /** A blocking caller's thread may own other locks too. A reactive call has no owning thread. */
    public RequestLock(MongoRouter mongo, Request request, boolean blocking) {
        this.blocking = blocking;
        this.writes =
                request.operation().writesDocuments() || request.call().name().equals("mapReduce");
        this.mongo = mongo;
        this.transaction = request.isPinnedToOneShard() ? request.session() : null;
    }

    /** Locks the route against a cut-over, or throws {@link Wait}. */
    public void acquire(Route route) {
        if (transaction != null && route.targeting() == Route.Targeting.HOME) {
            // The transaction's snapshot begins here, although nothing on this route can move.
            transaction.routeLock(mongo.admission().gate(), blocking).asSnapshot(route.topology());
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
                    ? transaction.routeLock(gate, blocking)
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

    /** Ends the locking, because the request can no longer be planned again. Later routes must be within those locked. */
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

    /** Marks the request as a write, for a pipeline that ends in {@code $out} or {@code $merge}. */
    public void noteOutput() {
        writes = true;
    }

    /** Ends the planning. A cut-over may revoke the lock of a request that only reads, since that request can be repeated. */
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

    /** Call before trusting a result. Renews a lease only if the background checks have let that lease run out. */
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
        return MongoFailures.isFencedOff(failure) ? inDoubt(failure) : MongoFailures.translate(shard, failure);
    }

    private ShardUnavailableException inDoubt(RuntimeException cause) {
        return new ShardUnavailableException(
                shards.isEmpty() ? mongo.router().topology().home() : shards.get(0),
                "this instance gave no answer during a rebalance and was cut off. The write may or may not have been made.",
                cause);
    }

    /** Whether a write outside the caller's session needs a session that a mover can fence: see {@link MongoMembershipTable}. */
    public boolean needsFence(String shard, Target target) {
        return routeLock != null
                && mongo.sessions().isFenced(shard)
                && mongo.targets().isAcknowledged(shard, target);
    }

    /** Runs such a write on any thread, and gives it a session of the blocking driver, or null if it needs no fence. */
    public <T extends @Nullable Object> T sendFenced(String shard, Target target, Function<@Nullable Object, T> write) {
        enter();
        SessionPools.BorrowedSession borrowed = null;
        boolean answered = false;
        try {
            if (needsFence(shard, target)) {
                borrowed = mongo.borrowSession(shard, BLOCKING, MongoShards.Purpose.APPLICATION);
            }
            check();
            T result = write.apply(borrowed == null ? null : borrowed.session);
            answered = true;
            return result;
        } catch (MongoException failure) {
            answered = MongoFailures.isAnswer(failure);
            throw MongoFailures.isFencedOff(failure) ? inDoubt(failure) : failure;
        } finally {
            if (borrowed != null) {
                borrowed.giveBack(answered);
            }
            leave();
        }
    }

    /** Whether this instance still has its lease on the shard. Keeps the earliest end of all the request's leases. */
    private boolean trust(String shard) {
        long now = System.nanoTime();
        long left = membership().leaseLeft(shard, now);
        trustedUntil = shards.isEmpty() || now + left - trustedUntil < 0 ? now + left : trustedUntil;
        return left > 0;
    }

    private Membership membership() {
        return mongo.sessions().membership();
    }

    /** Begins a write, which keeps the routes locked until {@link #leave}, even if the caller stops waiting. */
    private synchronized void enter() {
        if (closed) {
            throw new DataMovedException("The caller no longer waits for this write, so it was not sent.");
        }
        users++;
    }

    private synchronized void leave() {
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
