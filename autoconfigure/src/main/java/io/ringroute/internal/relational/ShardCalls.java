package io.ringroute.internal.relational;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.routing.SqlTransactions;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.Routing;
import io.ringroute.internal.scope.Scope;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Routes a call on an entity and runs it on one shard, and knows which call each thread is in. */
@SuppressWarnings("ThreadLocalUsage") // For each instance, so that two applications in a JVM stay apart.
public final class ShardCalls {

    /** The repository call that a thread is in. */
    private static final class Current {
        /** The entity of a call that has its shard. */
        @Nullable
        EntityTable routed;

        /** Whether the call needs no query, as a save does not. One that comes during it is the application's own. */
        boolean queryless;

        /** Whether this call chose the thread's shard, and not one that it runs within. */
        boolean pinned;

        /** Whether any transaction is one that the repository method began for itself. */
        boolean ownTransaction;
    }

    private final Routing routing;
    private final SqlRouter sql;
    private final Scatters scatters;
    private final Scatters scattersInTurn;
    private final ThreadLocal<Current> threads = ThreadLocal.withInitial(Current::new);

    public ShardCalls(Routing routing, SqlRouter sql) {
        this.routing = routing;
        this.sql = sql;
        this.scatters = new Scatters(this, false);
        this.scattersInTurn = new Scatters(this, true);
    }

    public Routing routing() {
        return routing;
    }

    public SqlRouter sql() {
        return sql;
    }

    public Scatters scatters() {
        return scatters;
    }

    /** With {@code inTurn}, for parts that depend on the calling thread and so must run on it. */
    public Scatters scatters(boolean inTurn) {
        return inTurn ? scattersInTurn : scatters;
    }

    public @Nullable Scope scope() {
        return routing.scopes().current();
    }

    public @Nullable Key tenantKey(EntityTable table) {
        return routing.router().tenantKey(table.dataset(), scope());
    }

    public Route route(EntityTable table, KeyFilter filter) {
        if (table.followsRoot()) {
            Scope scope = scope();
            return routing.router()
                    .routeFollower(table.isScoped() || (scope != null && scope.shard() != null) ? scope : null);
        }
        Route copy = table.routeCopy(this);
        if (copy != null) {
            return copy;
        }
        Route route = routing.router().route(table.dataset(), filter, scope());
        String bound = route.targeting() == Route.Targeting.EMPTY ? sql.boundShard() : null;
        return bound == null ? route : new Route(route.topology(), List.of(bound), route.targeting(), null);
    }

    /** Whether a read can run on this thread. One that matches nothing must not choose its transaction's shard. */
    public boolean isDirect(Route route) {
        return route.isSingle()
                && !(route.targeting() == Route.Targeting.EMPTY && inTransaction() && sql.boundShard() == null);
    }

    /** Whether this thread is inside a call on the entity that already has its shard, and has been reported. */
    public boolean isRouted(EntityTable table) {
        return threads.get().routed == table;
    }

    /** As {@link #isRouted}, for a query: whether it is the one that the call was routed for. */
    public boolean isRoutedQuery(EntityTable table) {
        return routedQuery() == table;
    }

    /** The entity whose queries the thread's call was routed for, if any. */
    public @Nullable EntityTable routedQuery() {
        Current current = threads.get();
        return current.queryless ? null : current.routed;
    }

    /** Says that every call on an entity during the thread's routed call is the application's own. */
    public void expectOnlyOwnCalls() {
        threads.get().routed = null;
    }

    /** Runs a step that may call the application's listeners, whose own calls must find their own shards. */
    public <T extends @Nullable Object> T withListeners(Supplier<T> step) {
        Current current = threads.get();
        EntityTable outer = current.routed;
        boolean outerOwn = current.ownTransaction;
        current.routed = null;
        current.ownTransaction = false;
        try {
            return step.get();
        } finally {
            current.routed = outer;
            current.ownTransaction = outerOwn;
        }
    }

    /** Runs a call of the application's that no adapter routes, so that it takes no other call's shard for its own. */
    public <T extends @Nullable Object> T asOwnCall(Supplier<T> call) {
        return withListeners(() -> sql.unpinned(call));
    }

    /** Runs a repository's call, which owes nothing to any other that it comes in the middle of. */
    public <T extends @Nullable Object> T afresh(Supplier<T> call) {
        Current current = threads.get();
        EntityTable outer = current.routed;
        boolean outerOwn = current.ownTransaction;
        boolean outerPinned = current.pinned;
        current.routed = null;
        // A specification may look something up, which need not bind a transaction that will write nothing.
        current.ownTransaction = outerOwn && TransactionSynchronizationManager.isCurrentTransactionReadOnly();
        current.pinned = false;
        try {
            return sql.holding(call);
        } finally {
            current.routed = outer;
            current.ownTransaction = outerOwn;
            current.pinned = outerPinned;
        }
    }

    /** Says that the repository's method has ended. Its domain events and its commit's listeners are still to come. */
    public void expectOnlyListeners() {
        Current current = threads.get();
        current.routed = null;
        current.ownTransaction = false;
        if (current.pinned) {
            sql.unpin();
        }
    }

    /** Whether the caller has a transaction, as opposed to one that the repository method began for itself. */
    public boolean inTransaction() {
        return SqlTransactions.isActive() && !threads.get().ownTransaction;
    }

    /** Runs a repository method whose queries will each find their shards. */
    public <T extends @Nullable Object> T unrouted(Supplier<T> work) {
        Current current = threads.get();
        EntityTable outer = current.routed;
        boolean outerOwn = current.ownTransaction;
        current.ownTransaction = !inTransaction();
        current.routed = null;
        try {
            return work.get();
        } finally {
            current.routed = outer;
            current.ownTransaction = outerOwn;
        }
    }

    public void admit(Call call, Route route) {
        routing.dispatcher().admit(call, route, scope());
    }

    /** Runs a call on its one shard. */
    public <T extends @Nullable Object> T on(EntityTable table, Call call, Route route, Supplier<T> work) {
        admit(call, route);
        return admitted(table, call, route, route.shard(), work);
    }

    /** Runs one shard's part of a call that has been admitted. */
    public <T extends @Nullable Object> T admitted(
            EntityTable table, Call call, Route route, String shard, Supplier<T> work) {
        T result = routing.dispatcher()
                .run(call, route, shard, () -> at(table, call.operation().equals("save"), shard, work));
        return result instanceof Stream<?> stream ? staying(stream, shard) : result;
    }

    /** A stream loads each element's children as it is consumed, which must happen on its shard too. */
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // The caller's type is that of the stream.
    private <T> T staying(Stream<?> stream, String shard) {
        Spliterator<?> source = stream.spliterator();
        Spliterator<Object> pinned = new Spliterators.AbstractSpliterator<>(Long.MAX_VALUE, Spliterator.ORDERED) {
            @Override
            public boolean tryAdvance(Consumer<? super Object> action) {
                List<Object> next = new ArrayList<>(1);
                boolean found = sql.on(shard, () -> source.tryAdvance(next::add));
                next.forEach(action);
                return found;
            }
        };
        return (T) StreamSupport.stream(pinned, false).onClose(stream::close);
    }

    /** Runs work on a shard without reporting it. */
    public <T extends @Nullable Object> T at(EntityTable table, String shard, Supplier<T> work) {
        return at(table, false, shard, work);
    }

    private <T extends @Nullable Object> T at(EntityTable table, boolean queryless, String shard, Supplier<T> work) {
        Current current = threads.get();
        EntityTable outer = current.routed;
        boolean outerQueryless = current.queryless;
        boolean outerPinned = current.pinned;
        boolean outerOwn = current.ownTransaction;
        current.routed = table;
        current.queryless = queryless;
        current.pinned = true;
        try {
            return sql.on(shard, table.dataset().label(), work);
        } finally {
            current.routed = outer;
            current.queryless = outerQueryless;
            current.pinned = outerPinned;
            current.ownTransaction = outerOwn;
        }
    }

    /** The refusal of a call that needs several shards. A transaction that has one is doomed as by any second shard. */
    public RoutingException inOneTransaction(Call call, Collection<String> shards) {
        if (sql.boundShard() != null) {
            return sql.refuse(
                    shards, call.dataset() == null ? null : call.dataset().label());
        }
        return new RoutingException("The call '" + call + "' needs the shards " + shards
                + ", but it runs in a transaction, which cannot span shards. Give it the partition key, or make it"
                + " outside the transaction (NOT_SUPPORTED). A query may also run in a read-only transaction that has"
                + " no shard yet and needs no more than READ_COMMITTED.");
    }
}
