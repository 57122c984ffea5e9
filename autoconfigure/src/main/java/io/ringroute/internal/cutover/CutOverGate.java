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
 * This instance's side of a cut-over, the moment at which a chunk of keys changes shards while the application runs.
 *
 * <h2>The protocol</h2>
 *
 * <p>One instance at a time is the <em>mover</em>. It announces each step by writing a {@link ChunkMove} into the
 * topology record, where {@link ChunkMove#since()} is the version of that write. Then it waits at a barrier until every
 * instance reports that it is <em>drained</em>: the instance routes by that version, and none of its calls from an earlier
 * version still uses the chunk.
 *
 * <pre>
 * phase     keys served by  the mover                        calls for the chunk, and scatters
 * COPYING   the source      copies records, then changes     run
 * FROZEN    nobody          copies the last changes          wait
 * CLEANING  the target      deletes the source's records     run (entering this phase is the commit point)
 * UNDOING   the source      deletes an abandoned copy        run
 * </pre>
 *
 * <p>Records on the shard that does not serve them are <em>orphans</em>. MongoDB's scatters filter them out. SQL cannot,
 * so a SQL scatter also waits while the move has the flag {@code SQL_SURPLUS}.
 *
 * <p>A call, cursor or transaction opens a {@link RouteLock}, locks each route before using it, and closes the lock when
 * done. {@link CutOverRules} says which routes a move concerns.
 *
 * <h2>Invariants</h2>
 *
 * <ol>
 *   <li><b>A route is locked only while its topology is current.</b> {@link RouteLock#add} compares the topology under
 *       the lock's monitor, and {@link #isDrained} reads under the same monitor after the new topology is installed. So
 *       either the drain check sees the route, or the call sees the new topology and is routed again.
 *   <li><b>A locked route stays right until its lock is closed or revoked</b>, because the mover takes no step before
 *       every instance is drained.
 *   <li><b>Once drained for a version, an instance stays so.</b> A waiting route is let through only if its lock or its
 *       thread delays the move already, since waiting would then deadlock with the mover. Such a route counts as older
 *       than the move, and {@code lateComers} keeps the exception from racing with the drain check.
 *   <li><b>A revoked lock yields no answer.</b> Holders call {@link RouteLock#check} after getting a connection and before
 *       trusting a result, and get a {@code DataMovedException}.
 *   <li><b>A silent instance cannot write after the mover has gone on.</b> After one lease the mover evicts the instance
 *       from the shard's membership table, and the database fences its connections and sessions. On its return the
 *       instance calls {@link #revokeAll}. Databases that cannot fence need ringroute.rebalance.single-instance.
 *   <li><b>A transaction's snapshot never meets moved data.</b> A route whose data has changed shards since the
 *       transaction's first statement revokes the lock.
 *   <li><b>Callers wait a bounded time, before anything is sent.</b> They give up after ringroute.rebalance.max-wait, or
 *       at once if a shard that the cut-over needs is down. The mover waits without limit for a lock that may write,
 *       and ten leases for one that only reads or whose holders are all idle, which it then revokes.
 * </ol>
 */
public final class CutOverGate {

    private static final int LEASES_OF_PATIENCE = 10;

    private final TopologyKeeper keeper;
    private final Duration lease;
    private final Supplier<Topology> current;
    private final Duration maxWait;
    private final InFlight<RouteLock> open = new InFlight<>();

    /** Keeps a route that is let through during a freeze from slipping past the drain check. */
    private final ReentrantLock lateComers = new ReentrantLock();

    public CutOverGate(TopologyKeeper keeper, Duration maxWait, Duration lease) {
        this.lease = lease;
        this.keeper = keeper;
        this.current = keeper::current;
        this.maxWait = maxWait;
    }

    /** Opens a route lock for the calling thread. The caller must close the lock. */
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

    /** As {@link #open}, but reuses a closed lock of this thread, which saves an allocation on each call. */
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

    /** The routes, locked by calls that may write, which can reach any key's rows on this SQL shard. */
    public List<Route> sqlScattersOn(String shard) {
        List<Route> routes = new ArrayList<>();
        for (RouteLock routeLock : open.list()) {
            if (!routeLock.isExpendable()) {
                routeLock.anyRoute(locked -> locked.store() == Store.JDBC
                        && locked.route().shards().contains(shard)
                        && CutOverRules.isBroad(locked.route(), locked.route().topology())
                        && routes.add(locked.route()));
            }
        }
        return routes;
    }

    void release(RouteLock routeLock) {
        open.remove(routeLock, routeLock.place);
    }

    /** Locks the route that the supplier works out, waiting and asking again for as long as a cut-over takes. */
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

    /** Keeps all data where it is, and waits until no SQL shard has orphans of a move. The caller must close the lock. */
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

    /**
     * As {@link #lockEverything} for SQL, but never waits. Each row then stays on the shard that serves it in the returned
     * topology, and the caller must allow for the orphans of that topology's move.
     */
    public Topology lockDespiteOrphans(RouteLock routeLock) {
        while (true) {
            Topology now = current.get();
            Route route = new Route(now, now.placement().owners(), Route.Targeting.SCATTER, null);
            if (routeLock.add(Store.JDBC, route, now.version(), current)) {
                return now;
            }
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

    /** Whether no route from before the move's last step still uses the chunk. The topology must have been installed. */
    public boolean isDrained(Topology topology) {
        ChunkMove move = topology.move();
        if (move == null) {
            return true;
        }
        lateComers.lock();
        try {
            boolean drained = true;
            for (RouteLock routeLock : open.list()) {
                if (!routeLock.anyRoute(locked -> CutOverRules.isInTheWay(locked, topology, move))) {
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

    /** For an instance that has just joined a membership table: revokes the locks that a mover may have passed over unseen. */
    public void revokeOutdated() {
        Topology now = current.get();
        for (RouteLock routeLock : open.list()) {
            if (routeLock.anyRoute(locked -> locked.version() == 0
                    || !CutOverRules.sameData(locked.route().topology(), now))) {
                routeLock.revoke("A rebalance went on while this instance could not reach the shard.");
            }
        }
    }

    /** Whether the asking lock, or another of this thread, blocks the mover. Making that caller wait would deadlock. */
    private boolean delaysTheMoveAnyway(RouteLock asking, Topology topology, ChunkMove move) {
        for (RouteLock routeLock : open.list()) {
            boolean callers = routeLock.equals(asking) || Thread.currentThread().equals(routeLock.opener);
            if (callers
                    && !routeLock.isRevoked()
                    && routeLock.anyRoute(locked -> CutOverRules.isInTheWay(locked, topology, move)
                            && (move.phase() == ChunkMove.Phase.FROZEN
                                    || (locked.store() == Store.JDBC
                                            && CutOverRules.isBroad(locked.route(), topology)
                                            && locked.route().shards().contains(move.orphans()))))) {
                return true;
            }
        }
        return false;
    }

    /** Compares topologies or placements by identity, since the keeper makes a new one only for a change. */
    @SuppressWarnings("ReferenceEquality")
    public static boolean same(Object one, Object other) {
        return one == other;
    }
}
