package io.ringroute.internal.routing;

import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.placement.Move;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.topology.Site;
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
 * <p>A call claims each route in a {@link Hold} before it uses it. A claim succeeds only under the current topology, and
 * only if that does not make the route wait. The mover takes no step until every instance is <em>drained</em>: none has
 * an open hold that touches the move and dates from before its last change. So a claimed route stays right until its
 * hold is closed. An instance that does not answer is cut off by the databases, and revokes its holds when it returns.
 */
public final class Gate {

    private static final int LEASES_OF_PATIENCE = 10;

    private final TopologyKeeper keeper;
    private final long patienceNanos;
    private final Supplier<Topology> current;
    private final Duration maxWait;
    private final InFlight<Hold> open = new InFlight<>();

    /** Keeps a call that is let through late from slipping past a check for being drained. */
    private final ReentrantLock lateComers = new ReentrantLock();

    public Gate(TopologyKeeper keeper, Duration maxWait, Duration lease) {
        this.patienceNanos = LEASES_OF_PATIENCE * lease.toNanos();
        this.keeper = keeper;
        this.current = keeper::current;
        this.maxWait = maxWait;
    }

    /** The caller must close it. */
    public Hold open() {
        return open(Thread.currentThread());
    }

    /** For reactive code, whose threads serve many callers. */
    public Hold openUnthreaded() {
        return open(null);
    }

    private Hold open(@Nullable Thread opener) {
        Hold hold = new Hold(this, opener);
        hold.place = open.add(hold);
        return hold;
    }

    /** As {@link #open}, but uses a hold that this thread has opened before if that is free. */
    public Hold reopen(@Nullable Hold spare) {
        if (spare == null || !Thread.currentThread().equals(spare.opener) || !spare.reset()) {
            return open();
        }
        spare.place = open.add(spare);
        return spare;
    }

    public Duration maxWait() {
        return maxWait;
    }

    public boolean isIdle() {
        return open.list().isEmpty();
    }

    void release(Hold hold) {
        open.remove(hold, hold.place);
    }

    /** Claims a route that the supplier works out, waiting and asking again for as long as a cut-over takes. */
    public <R extends @Nullable Route> R claim(Hold hold, Store store, Supplier<R> router) {
        long deadline = 0;
        while (true) {
            R route = router.get();
            if (route == null || tryClaim(hold, store, route)) {
                return route;
            }
            route.shards().forEach(shard -> keeper.availability().require(store, shard));
            deadline = deadline == 0 ? deadline() : deadline;
            await(route, deadline);
        }
    }

    /** Keeps all data where it is, and waits until no SQL shard has a surplus. The caller must close it. */
    public Hold holdEverything() {
        boolean hasSql = keeper.stores().stream().anyMatch(store -> store.kind() == Store.JDBC);
        Hold hold = open();
        try {
            claim(hold, hasSql ? Store.JDBC : Store.MONGODB, () -> {
                Topology now = current.get();
                return new Route(now, now.placement().owners(), Route.Targeting.SCATTER, null);
            });
            return hold;
        } catch (RuntimeException failure) {
            hold.close();
            throw failure;
        }
    }

    /** Returns false if the caller must {@link #await} a change and then route again. */
    public boolean tryClaim(Hold hold, Store store, Route route) {
        if (route.targeting() == Route.Targeting.HOME || route.targeting() == Route.Targeting.EMPTY) {
            return true;
        }
        Topology topology = route.topology();
        CutOverRules.checkSnapshot(hold, store, route);
        Move move = topology.move();
        if (move == null || !CutOverRules.mustWait(store, route, topology, move)) {
            return hold.add(store, route, topology.version(), current);
        }
        lateComers.lock();
        try {
            if (delaysTheMoveAnyway(hold, topology, move)) {
                return hold.add(store, route, 0, current);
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
    private @Nullable ShardUnavailableException stalledBy(Site site, Move move) {
        String problem = keeper.availability().problem(site.store().kind(), site.shard());
        return problem == null
                ? null
                : new ShardUnavailableException(
                        site.shard(),
                        "this call's data is being cut over from '" + move.source() + "' to '" + move.target()
                                + "', which cannot end without "
                                + (move.shards().contains(site.shard()) ? "this shard" : "the home shard")
                                + ". Nothing was sent. The cause: " + problem,
                        null);
    }

    /** Names a shard whose outage holds the cut-over up, if there is one. */
    public ShardUnavailableException waitedInVain(Route route) {
        Move move = route.topology().move();
        if (move != null) {
            List<Site> needed = new ArrayList<>(List.of(keeper.authority()));
            keeper.stores()
                    .forEach(store -> move.shards().stream()
                            .filter(store.shards()::contains)
                            .forEach(shard -> needed.add(new Site(store, shard))));
            for (Site site : needed) {
                ShardUnavailableException cause = stalledBy(site, move);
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
        Move move = topology.move();
        if (move == null) {
            return true;
        }
        lateComers.lock();
        try {
            boolean drained = true;
            for (Hold hold : open.list()) {
                if (!hold.anyClaim(claim -> CutOverRules.isInTheWay(claim, topology, move))) {
                    continue;
                }
                hold.inTheWaySince = hold.inTheWaySince == 0 ? System.nanoTime() : hold.inTheWaySince;
                if (hold.isExpendable() && System.nanoTime() - hold.inTheWaySince > patienceNanos) {
                    hold.revoke("This cursor stayed open for too long while a rebalance was waiting to move its data.");
                }
                if (hold.isExpendable() && hold.isRevoked()) {
                    // It may never be closed.
                    release(hold);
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
                        hold -> hold.revoke(
                                "This instance gave no answer during a rebalance and was cut off. What the call wrote outside a transaction may stand."));
    }

    /** For an instance that a mover could not know of until now. */
    public void revokeOutdated() {
        Topology now = current.get();
        for (Hold hold : open.list()) {
            if (hold.anyClaim(claim ->
                    claim.version() == 0 || !CutOverRules.sameData(claim.route().topology(), now))) {
                hold.revoke("A rebalance went on while this instance could not reach the shard.");
            }
        }
    }

    /** Making such a call wait would only make the mover wait for the hold that the same thread has open. */
    private boolean delaysTheMoveAnyway(Hold asking, Topology topology, Move move) {
        for (Hold hold : open.list()) {
            boolean callers = hold.equals(asking) || Thread.currentThread().equals(hold.opener);
            if (callers
                    && !hold.isRevoked()
                    && hold.anyClaim(claim -> CutOverRules.isInTheWay(claim, topology, move)
                            && (move.phase() == Move.Phase.FROZEN
                                    || (claim.store() == Store.JDBC
                                            && CutOverRules.isBroad(claim.route(), topology)
                                            && claim.route().shards().contains(move.surplus()))))) {
                return true;
            }
        }
        return false;
    }

    /** The keeper makes a new object only for a change. */
    @SuppressWarnings("ReferenceEquality")
    static boolean same(Object one, Object other) {
        return one == other;
    }
}
