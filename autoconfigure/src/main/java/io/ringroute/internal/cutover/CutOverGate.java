package io.ringroute.internal.cutover;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.topology.ShardDatabase;
import io.ringroute.internal.topology.TopologyKeeper;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * This instance's side of a cut-over.
 *
 * <p>A call claims each route in a {@link RouteLock} before it uses it. A claim succeeds only under the current topology, and
 * only if that does not make the route wait. The mover takes no step until every instance is <em>drained</em>: none has
 * an open hold that touches the move and dates from before its last change. So a claimed route stays right until its
 * hold is closed. An instance that does not answer is cut off by the databases, and revokes its holds when it returns.
 */
public final class CutOverGate {

    private static final int LEASES_OF_PATIENCE = 10;

    private final TopologyKeeper keeper;
    private final Duration lease;
    private final Supplier<Topology> current;
    private final Duration maxWait;
    private final InFlight<RouteLock> open = new InFlight<>();

    /** Keeps a call that is let through late from slipping past a check for being drained. */
    private final ReentrantLock lateComers = new ReentrantLock();

    public CutOverGate(TopologyKeeper keeper, Duration maxWait, Duration lease) {
        this.lease = lease;
        this.keeper = keeper;
        this.current = keeper::current;
        this.maxWait = maxWait;
    }

    /** The caller must close it. */
    public RouteLock open() {
        return open(Thread.currentThread());
    }

    /** For reactive code, whose threads serve many callers. */
    public RouteLock openUnthreaded() {
        return open(null);
    }

    private RouteLock open(@Nullable Thread opener) {
        RouteLock routeLock = new RouteLock(this, opener);
        routeLock.place = open.add(routeLock);
        return routeLock;
    }

    /** As {@link #open}, but uses a hold that this thread has opened before if that is free. */
    public RouteLock reopen(@Nullable RouteLock spare) {
        if (spare == null || !Thread.currentThread().equals(spare.opener) || !spare.reset()) {
            return open();
        }
        spare.place = open.add(spare);
        return spare;
    }

    public Duration maxWait() {
        return maxWait;
    }

    /** How long an instance or a mover may be silent before a rebalance goes on without it. */
    public Duration lease() {
        return lease;
    }

    public boolean isIdle() {
        return open.list().isEmpty();
    }

    void release(RouteLock routeLock) {
        open.remove(routeLock, routeLock.place);
    }

    /** Claims a route that the supplier works out, waiting and asking again for as long as a cut-over takes. */
    public <R extends @Nullable Route> R lock(RouteLock routeLock, Store store, Supplier<R> router) {
        long deadline = 0;
        while (true) {
            R route = router.get();
            if (route == null || tryLock(routeLock, store, route)) {
                return route;
            }
            route.shards().forEach(shard -> keeper.availability().require(store, shard));
            deadline = deadline == 0 ? deadline() : deadline;
            await(route, deadline);
        }
    }

    /** Keeps all data where it is, and waits until no SQL shard has a surplus. The caller must close it. */
    public RouteLock lockEverything() {
        boolean hasSql = keeper.stores().stream().anyMatch(store -> store.kind() == Store.JDBC);
        RouteLock routeLock = open();
        try {
            lock(routeLock, hasSql ? Store.JDBC : Store.MONGODB, () -> {
                Topology now = current.get();
                return new Route(now, now.placement().owners(), Route.Targeting.SCATTER, null);
            });
            return routeLock;
        } catch (RuntimeException failure) {
            routeLock.close();
            throw failure;
        }
    }

    /** Returns false if the caller must {@link #await} a change and then route again. */
    public boolean tryLock(RouteLock routeLock, Store store, Route route) {
        if (route.targeting() == Route.Targeting.HOME || route.targeting() == Route.Targeting.EMPTY) {
            return true;
        }
        Topology topology = route.topology();
        CutOverRules.checkSnapshot(routeLock, store, route);
        ChunkMove move = topology.move();
        if (move == null || !CutOverRules.mustWait(store, route, topology, move)) {
            return routeLock.add(store, route, topology.version(), current);
        }
        lateComers.lock();
        try {
            if (delaysTheMoveAnyway(routeLock, topology, move)) {
                return routeLock.add(store, route, 0, current);
            }
        } finally {
            lateComers.unlock();
        }
        // A cut-over is committed or given up in the home shard's record, so without that shard neither will happen.
        ShardUnavailableException homeIsDown = stalledBy(keeper.authority(), move);
        if (homeIsDown != null) {
            throw homeIsDown;
        }
        return false;
    }

    /** The {@link System#nanoTime()} at which a call that begins to wait now gives up. */
    public long deadline() {
        return System.nanoTime() + maxWait.toNanos();
    }

    /** Completes when the route's topology has been replaced, or an outage may have made the wait pointless. */
    public CompletableFuture<@Nullable Void> changeAfter(Route route) {
        return keeper.changeAfter(route.topology());
    }

    public void await(Route route, long deadline) {
        try {
            if (deadline - System.nanoTime() <= 0) {
                throw waitedInVain(route);
            }
            changeAfter(route).get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
        } catch (TimeoutException | ExecutionException late) {
            throw waitedInVain(route);
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new ShardUnavailableException(
                    route.shard(), "the caller was interrupted during a cut-over.", interrupted);
        }
    }

    /** Null if the database is up. */
    private @Nullable ShardUnavailableException stalledBy(ShardDatabase database, ChunkMove move) {
        String problem = keeper.availability().problem(database.store().kind(), database.shard());
        return problem == null
                ? null
                : new ShardUnavailableException(
                        database.shard(),
                        "this call's data is being cut over from '" + move.source() + "' to '" + move.target()
                                + "', which cannot end without "
                                + (move.shards().contains(database.shard()) ? "this shard" : "the home shard")
                                + ". Nothing was sent. The cause: " + problem,
                        null);
    }

    /** Names a shard whose outage holds the cut-over up, if there is one. */
    public ShardUnavailableException waitedInVain(Route route) {
        ChunkMove move = route.topology().move();
        if (move != null) {
            List<ShardDatabase> needed = new ArrayList<>(List.of(keeper.authority()));
            keeper.stores()
                    .forEach(store -> move.shards().stream()
                            .filter(store.shards()::contains)
                            .forEach(shard -> needed.add(new ShardDatabase(store, shard))));
            for (ShardDatabase database : needed) {
                ShardUnavailableException cause = stalledBy(database, move);
                if (cause != null) {
                    return cause;
                }
            }
        }
        return new ShardUnavailableException(
                route.shard(),
                "a rebalance has kept this call waiting for " + maxWait.toMillis()
                        + " ms (ringroute.rebalance.max-wait). Nothing was sent. See /actuator/partitions/rebalance.",
                null);
    }

    /** Whether no call from before the move's last change is still in its way. The topology must have been installed. */
    public boolean isDrained(Topology topology) {
        ChunkMove move = topology.move();
        if (move == null) {
            return true;
        }
        lateComers.lock();
        try {
            boolean drained = true;
            for (RouteLock routeLock : open.list()) {
                if (!routeLock.anyRoute(claim -> CutOverRules.isInTheWay(claim, topology, move))) {
                    continue;
                }
                routeLock.inTheWaySince = routeLock.inTheWaySince == 0 ? System.nanoTime() : routeLock.inTheWaySince;
                if (routeLock.isExpendable()
                        && System.nanoTime() - routeLock.inTheWaySince > LEASES_OF_PATIENCE * lease.toNanos()) {
                    routeLock.revoke(
                            "This cursor stayed open for too long while a rebalance was waiting to move its data.");
                }
                if (routeLock.isExpendable() && routeLock.isRevoked()) {
                    // It may never be closed.
                    release(routeLock);
                } else {
                    drained = false;
                }
            }
            return drained;
        } finally {
            lateComers.unlock();
        }
    }

    /** For an instance that finds that a mover has gone on without it. */
    public void revokeAll() {
        open.list()
                .forEach(
                        routeLock -> routeLock.revoke(
                                "This instance gave no answer during a rebalance and was cut off. What the call wrote outside a transaction may stand."));
    }

    /** For an instance that a mover could not know of until now. */
    public void revokeOutdated() {
        Topology now = current.get();
        for (RouteLock routeLock : open.list()) {
            if (routeLock.anyRoute(claim ->
                    claim.version() == 0 || !CutOverRules.sameData(claim.route().topology(), now))) {
                routeLock.revoke("A rebalance went on while this instance could not reach the shard.");
            }
        }
    }

    /** Making such a call wait would only make the mover wait for the hold that the same thread has open. */
    private boolean delaysTheMoveAnyway(RouteLock asking, Topology topology, ChunkMove move) {
        for (RouteLock routeLock : open.list()) {
            boolean callers = routeLock.equals(asking) || Thread.currentThread().equals(routeLock.opener);
            if (callers
                    && !routeLock.isRevoked()
                    && routeLock.anyRoute(claim -> CutOverRules.isInTheWay(claim, topology, move)
                            && (move.phase() == ChunkMove.Phase.FROZEN
                                    || (claim.store() == Store.JDBC
                                            && CutOverRules.isBroad(claim.route(), topology)
                                            && claim.route().shards().contains(move.orphans()))))) {
                return true;
            }
        }
        return false;
    }

    /** The keeper makes a new object only for a change. */
    @SuppressWarnings("ReferenceEquality")
    public static boolean same(Object one, Object other) {
        return one == other;
    }
}
