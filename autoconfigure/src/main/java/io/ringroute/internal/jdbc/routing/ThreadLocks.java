package io.ringroute.internal.jdbc.routing;

import io.ringroute.DataMovedException;
import io.ringroute.internal.cutover.CallLocks;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.routing.Routing;
import io.ringroute.internal.scope.Scope;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Gives each thread one {@link RouteLock} for its SQL. Calls, statements, transactions and the parts of a scatter each take a
 * share of it, so it stays open until the last of them ends.
 */
final class ThreadLocks implements CallLocks {

    private final Supplier<ThreadState> threads;
    private final CutOverGate gate;
    private final Router router;

    ThreadLocks(Supplier<ThreadState> threads, Routing routing) {
        this.threads = threads;
        this.gate = routing.gate();
        this.router = routing.router();
    }

    /** A share of the thread's hold, which the caller must close. A running Spring transaction gets one too. */
    RouteLock share(ThreadState thread) {
        RouteLock routeLock = thread.routeLock;
        boolean relied = thread.depth > 0 || thread.heldByTransaction;
        if (routeLock == null || (!relied && routeLock.isRevoked()) || !routeLock.share()) {
            routeLock = gate.reopen(routeLock);
            thread.routeLock = routeLock;
        }
        if (!thread.heldByTransaction && SqlRouter.inTransaction() && routeLock.share()) {
            TransactionSynchronizationManager.registerSynchronization(new TransactionLock(routeLock, thread));
            thread.heldByTransaction = true;
        }
        return routeLock;
    }

    /** Begins a call, whose routes stay claimed until {@link #leave}. */
    RouteLock enter(ThreadState thread) {
        RouteLock routeLock = share(thread);
        thread.depth++;
        thread.unheld = null;
        return routeLock;
    }

    void leave(ThreadState thread, RouteLock routeLock) {
        thread.depth--;
        routeLock.close();
    }

    /** As {@link #enter}, for work whose shard has been chosen. If no call or transaction chose it, all of it is claimed. */
    RouteLock enter(ThreadState thread, String shard, @Nullable Scope scope) {
        Route unheld = thread.unheld;
        boolean routed = thread.depth > 0 || thread.heldByTransaction;
        RouteLock routeLock = enter(thread);
        try {
            if ((!routed && unheld == null) || (scope != null && scope.shard() != null)) {
                lockShard(routeLock, shard);
            } else if (!routed && unheld != null) {
                lockAgain(routeLock, unheld, shard);
            }
            return routeLock;
        } catch (RuntimeException failure) {
            leave(thread, routeLock);
            throw failure;
        }
    }

    private void lockShard(RouteLock routeLock, String shard) {
        gate.lock(
                routeLock, Store.JDBC, () -> new Route(router.topology(), List.of(shard), Route.Targeting.SHARD, null));
    }

    /** Nothing held the route between its making and its use. */
    @SuppressWarnings("ReferenceEquality") // A placement is made anew only for a change.
    private void lockAgain(RouteLock routeLock, Route route, String shard) {
        if (route.shards().contains(shard) && gate.tryLock(routeLock, Store.JDBC, route)) {
            return;
        }
        lockShard(routeLock, shard);
        if (router.topology().placement() != route.topology().placement()) {
            throw new DataMovedException("A rebalance went on just as this call began.");
        }
    }

    /** For a statement in a scope that the application has opened in the middle of a routed call. */
    void lockKey(RouteLock routeLock, Key key) {
        gate.lock(routeLock, Store.JDBC, () -> router.routeOfKey(key.text()));
    }

    @Override
    public boolean tryLock(Route route) {
        ThreadState thread = threads.get();
        try (RouteLock routeLock = share(thread)) {
            note(thread, route);
            return gate.tryLock(routeLock, Store.JDBC, route);
        }
    }

    @Override
    public Route lock(Supplier<Route> routes) {
        ThreadState thread = threads.get();
        try (RouteLock routeLock = share(thread)) {
            Route route = gate.lock(routeLock, Store.JDBC, routes);
            note(thread, route);
            return route;
        }
    }

    private static void note(ThreadState thread, Route route) {
        thread.unheld = thread.depth > 0 || thread.heldByTransaction ? null : route;
    }

    @Override
    public Runnable handOver(Runnable part) {
        RouteLock routeLock = reliedOn(threads.get());
        if (routeLock == null || !routeLock.share()) {
            return part;
        }
        return () -> {
            ThreadState thread = threads.get();
            RouteLock own = thread.routeLock;
            thread.routeLock = routeLock;
            thread.depth++;
            try {
                part.run();
            } finally {
                leave(thread, routeLock);
                thread.routeLock = own;
            }
        };
    }

    @Override
    public void check() {
        RouteLock routeLock = reliedOn(threads.get());
        if (routeLock != null) {
            routeLock.check();
        }
    }

    private static @Nullable RouteLock reliedOn(ThreadState thread) {
        return thread.depth > 0 || thread.heldByTransaction ? thread.routeLock : null;
    }
}
