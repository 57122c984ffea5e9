package io.ringroute.internal.jdbc.routing;

import io.ringroute.DataMovedException;
import io.ringroute.internal.cutover.CallLocks;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scope;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Gives each thread one {@link RouteLock} for its SQL. Calls, statements, transactions and the parts of a scatter each take a
 * share of it, so it stays open until the last of them ends.
 */
final class ThreadLocks implements CallLocks {

    /** One thread's route lock, and who relies on it. */
    static final class State {
        /** Kept after it is closed, so that the next call can reopen it and need not allocate one. */
        private @Nullable RouteLock routeLock;

        /** How many calls that rely on the lock the thread is inside. */
        private int depth;

        private boolean sharedWithTransaction;

        /** The last route that was made outside any call or transaction, and so did not stay locked. */
        private @Nullable Route unlocked;

        boolean isInCall() {
            return depth > 0;
        }

        private boolean isInUse() {
            return isInCall() || sharedWithTransaction;
        }
    }

    /** A Spring transaction's share of the lock. A route may be locked long before the flush that uses it. */
    private static final class TransactionShare implements TransactionSynchronization {
        private final RouteLock routeLock;
        private final State thread;

        TransactionShare(RouteLock routeLock, State thread) {
            this.routeLock = routeLock;
            this.thread = thread;
        }

        /** A batch may run countless transactions inside this one, and their routes must not pile up in its lock. */
        @Override
        public void suspend() {
            thread.sharedWithTransaction = false;
            if (!thread.isInCall()) {
                thread.routeLock = null;
            }
        }

        @Override
        public void resume() {
            thread.sharedWithTransaction = true;
            thread.routeLock = routeLock;
        }

        @Override
        public void afterCompletion(int status) {
            thread.sharedWithTransaction = false;
            routeLock.close();
        }

        @Override
        public int getOrder() {
            return Ordered.HIGHEST_PRECEDENCE;
        }
    }

    private final Supplier<State> threads;
    private final CutOverGate gate;
    private final Router router;

    ThreadLocks(Supplier<State> threads, CutOverGate gate, Router router) {
        this.threads = threads;
        this.gate = gate;
        this.router = router;
    }

    /** A share of the thread's route lock, which the caller must close. A running Spring transaction gets one too. */
    RouteLock share(State thread) {
        RouteLock routeLock = thread.routeLock;
        if (routeLock == null || (!thread.isInUse() && routeLock.isRevoked()) || !routeLock.share()) {
            routeLock = gate.reopen(routeLock);
            thread.routeLock = routeLock;
        }
        if (!thread.sharedWithTransaction && SqlTransactions.isBindable() && routeLock.share()) {
            TransactionSynchronizationManager.registerSynchronization(new TransactionShare(routeLock, thread));
            thread.sharedWithTransaction = true;
        }
        return routeLock;
    }

    /** Begins a call, whose routes stay locked until {@link #leave}. */
    RouteLock enter(State thread) {
        RouteLock routeLock = share(thread);
        thread.depth++;
        thread.unlocked = null;
        return routeLock;
    }

    void leave(State thread, RouteLock routeLock) {
        thread.depth--;
        routeLock.close();
    }

    /** As {@link #enter}, for work whose shard has been chosen. If no locked route led there, the whole shard is locked. */
    RouteLock enter(State thread, String shard, @Nullable Scope scope) {
        Route unlocked = thread.unlocked;
        boolean routed = thread.isInUse();
        RouteLock routeLock = enter(thread);
        try {
            if ((!routed && unlocked == null) || (scope != null && scope.shard() != null)) {
                lockShard(routeLock, shard);
            } else if (!routed && unlocked != null) {
                lockAgain(routeLock, unlocked, shard);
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

    /** The route was unlocked between its making and its use, so a cut-over may have come between. */
    @SuppressWarnings("ReferenceEquality") // Only a change of placement makes a new Placement.
    private void lockAgain(RouteLock routeLock, Route route, String shard) {
        if (route.shards().contains(shard) && gate.tryLock(routeLock, Store.JDBC, route)) {
            return;
        }
        lockShard(routeLock, shard);
        if (router.topology().placement() != route.topology().placement()) {
            throw new DataMovedException("A rebalance moved data just as this call began.");
        }
    }

    /** For a statement in a scope that the application has opened in the middle of a routed call. */
    void lockKey(RouteLock routeLock, Key key) {
        gate.lock(routeLock, Store.JDBC, () -> router.routeOfKey(key.text()));
    }

    @Override
    public boolean tryLock(Route route) {
        State thread = threads.get();
        try (RouteLock routeLock = share(thread)) {
            note(thread, route);
            return gate.tryLock(routeLock, Store.JDBC, route);
        }
    }

    @Override
    public Route lock(Supplier<Route> routes) {
        State thread = threads.get();
        try (RouteLock routeLock = share(thread)) {
            Route route = gate.lock(routeLock, Store.JDBC, routes);
            note(thread, route);
            return route;
        }
    }

    private static void note(State thread, Route route) {
        thread.unlocked = thread.isInUse() ? null : route;
    }

    @Override
    public Runnable handOver(Runnable part) {
        RouteLock routeLock = reliedOn(threads.get());
        if (routeLock == null || !routeLock.share()) {
            return part;
        }
        return () -> {
            State thread = threads.get();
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

    private static @Nullable RouteLock reliedOn(State thread) {
        return thread.isInUse() ? thread.routeLock : null;
    }
}
