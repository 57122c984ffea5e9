package io.ringroute.internal.jdbc;

import io.ringroute.DataMovedException;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.CallHolds;
import io.ringroute.internal.routing.Gate;
import io.ringroute.internal.routing.Hold;
import io.ringroute.internal.routing.Route;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.routing.Routing;
import io.ringroute.internal.routing.Scope;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Gives each thread one {@link Hold} for its SQL. Calls, statements, transactions and the parts of a scatter each take a
 * share of it, so it stays open until the last of them ends.
 */
final class ThreadHolds implements CallHolds {

    private final Supplier<ThreadState> threads;
    private final Gate gate;
    private final Router router;

    ThreadHolds(Supplier<ThreadState> threads, Routing routing) {
        this.threads = threads;
        this.gate = routing.gate();
        this.router = routing.router();
    }

    /** A share of the thread's hold, which the caller must close. A running Spring transaction gets one too. */
    Hold share(ThreadState thread) {
        Hold hold = thread.hold;
        boolean relied = thread.depth > 0 || thread.heldByTransaction;
        if (hold == null || (!relied && hold.isRevoked()) || !hold.share()) {
            hold = gate.reopen(hold);
            thread.hold = hold;
        }
        if (!thread.heldByTransaction && SqlRouter.inTransaction() && hold.share()) {
            TransactionSynchronizationManager.registerSynchronization(new TransactionHold(hold, thread));
            thread.heldByTransaction = true;
        }
        return hold;
    }

    /** Begins a call, whose routes stay claimed until {@link #leave}. */
    Hold enter(ThreadState thread) {
        Hold hold = share(thread);
        thread.depth++;
        thread.unheld = null;
        return hold;
    }

    void leave(ThreadState thread, Hold hold) {
        thread.depth--;
        hold.close();
    }

    /** As {@link #enter}, for work whose shard has been chosen. If no call or transaction chose it, all of it is claimed. */
    Hold enter(ThreadState thread, String shard, @Nullable Scope scope) {
        Route unheld = thread.unheld;
        boolean routed = thread.depth > 0 || thread.heldByTransaction;
        Hold hold = enter(thread);
        try {
            if ((!routed && unheld == null) || (scope != null && scope.shard() != null)) {
                claimShard(hold, shard);
            } else if (!routed && unheld != null) {
                claimAgain(hold, unheld, shard);
            }
            return hold;
        } catch (RuntimeException failure) {
            leave(thread, hold);
            throw failure;
        }
    }

    private void claimShard(Hold hold, String shard) {
        gate.claim(hold, Store.JDBC, () -> new Route(router.topology(), List.of(shard), Route.Targeting.SHARD, null));
    }

    /** Nothing held the route between its making and its use. */
    @SuppressWarnings("ReferenceEquality") // A placement is made anew only for a change.
    private void claimAgain(Hold hold, Route route, String shard) {
        if (route.shards().contains(shard) && gate.tryClaim(hold, Store.JDBC, route)) {
            return;
        }
        claimShard(hold, shard);
        if (router.topology().placement() != route.topology().placement()) {
            throw new DataMovedException("A rebalance went on just as this call began.");
        }
    }

    /** For a statement in a scope that the application has opened in the middle of a routed call. */
    void claimKey(Hold hold, Key key) {
        gate.claim(hold, Store.JDBC, () -> router.routeOfKey(key.text()));
    }

    @Override
    public boolean tryClaim(Route route) {
        ThreadState thread = threads.get();
        try (Hold hold = share(thread)) {
            note(thread, route);
            return gate.tryClaim(hold, Store.JDBC, route);
        }
    }

    @Override
    public Route claim(Supplier<Route> routes) {
        ThreadState thread = threads.get();
        try (Hold hold = share(thread)) {
            Route route = gate.claim(hold, Store.JDBC, routes);
            note(thread, route);
            return route;
        }
    }

    private static void note(ThreadState thread, Route route) {
        thread.unheld = thread.depth > 0 || thread.heldByTransaction ? null : route;
    }

    @Override
    public Runnable handOver(Runnable part) {
        Hold hold = reliedOn(threads.get());
        if (hold == null || !hold.share()) {
            return part;
        }
        return () -> {
            ThreadState thread = threads.get();
            Hold own = thread.hold;
            thread.hold = hold;
            thread.depth++;
            try {
                part.run();
            } finally {
                leave(thread, hold);
                thread.hold = own;
            }
        };
    }

    @Override
    public void check() {
        Hold hold = reliedOn(threads.get());
        if (hold != null) {
            hold.check();
        }
    }

    private static @Nullable Hold reliedOn(ThreadState thread) {
        return thread.depth > 0 || thread.heldByTransaction ? thread.hold : null;
    }
}
