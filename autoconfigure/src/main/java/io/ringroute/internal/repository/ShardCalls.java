package io.ringroute.internal.repository;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.SqlRouter;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.Outcome;
import io.ringroute.internal.routing.Route;
import io.ringroute.internal.routing.Routing;
import io.ringroute.internal.routing.Scope;
import io.ringroute.internal.routing.WriteLedger;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.support.DefaultTransactionDefinition;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Runs a repository's work on its shards, within the rules of transactions. A thread that holds a connection never
 * waits for other threads, but asks the shards in turn, so the pools cannot deadlock.
 */
@SuppressWarnings("ThreadLocalUsage") // For each instance, so that two applications in a JVM stay apart.
public final class ShardCalls {

    /** A call that has its shard. A save needs no query, so one that comes during it is a listener's own. */
    private record Routed(EntityTable table, boolean saves) {}

    private final Routing routing;
    private final SqlRouter sql;
    private final Supplier<@Nullable PlatformTransactionManager> transactions;
    private final ThreadLocal<@Nullable Routed> routed = new ThreadLocal<>();
    private final ThreadLocal<Boolean> ownTransaction = ThreadLocal.withInitial(() -> false);

    public ShardCalls(Routing routing, SqlRouter sql, Supplier<@Nullable PlatformTransactionManager> transactions) {
        this.transactions = transactions;
        this.routing = routing;
        this.sql = sql;
    }

    public Routing routing() {
        return routing;
    }

    public SqlRouter sql() {
        return sql;
    }

    public @Nullable Scope scope() {
        return routing.scopes().current();
    }

    public @Nullable Key confinement(EntityTable table) {
        return routing.router().confinement(table.dataset(), scope());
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
        Routed call = routed.get();
        return call != null && call.table() == table;
    }

    /** As {@link #isRouted}, for a query: whether it is the one that the call was routed for. */
    public boolean isRoutedQuery(EntityTable table) {
        Routed call = routed.get();
        return call != null && call.table() == table && !call.saves();
    }

    /** Whether the caller has a transaction, as opposed to one that the repository method began for itself. */
    public boolean inTransaction() {
        return TransactionSynchronizationManager.isActualTransactionActive() && !ownTransaction.get();
    }

    /** Runs a repository method whose queries will each find their shards. */
    <T extends @Nullable Object> T unrouted(Supplier<T> work) {
        Routed outer = routed.get();
        boolean outerOwn = ownTransaction.get();
        ownTransaction.set(!inTransaction());
        routed.set(null);
        try {
            return work.get();
        } finally {
            routed.set(outer);
            ownTransaction.set(outerOwn);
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
                .run(
                        call,
                        route,
                        shard,
                        () -> at(new Routed(table, call.operation().equals("save")), shard, work));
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
        return at(new Routed(table, false), shard, work);
    }

    private <T extends @Nullable Object> T at(Routed call, String shard, Supplier<T> work) {
        Routed outer = routed.get();
        routed.set(call);
        try {
            return sql.on(shard, work);
        } finally {
            routed.set(outer);
        }
    }

    /** Reads from every shard of the route at once, outside the caller's transaction. */
    public <T extends @Nullable Object> List<T> readEach(EntityTable table, Call call, Route route, Supplier<T> work) {
        if (!route.isSingle() && forbidsScatter()) {
            throw inOneTransaction(call, route.shards());
        }
        return search(table, call, route, work);
    }

    /** Whether the caller's transaction must see all that it reads through its own connection. */
    public boolean forbidsScatter() {
        Integer isolation = TransactionSynchronizationManager.getCurrentTransactionIsolationLevel();
        return inTransaction()
                && (!TransactionSynchronizationManager.isCurrentTransactionReadOnly()
                        || sql.boundShard() != null
                        || (isolation != null && isolation > Connection.TRANSACTION_READ_COMMITTED));
    }

    /** As {@link #readEach}, for a search that a write transaction may make before it has a shard. */
    public <T extends @Nullable Object> List<T> search(EntityTable table, Call call, Route route, Supplier<T> work) {
        if (sql.boundShard() != null) {
            throw inOneTransaction(call, route.shards());
        }
        admit(call, route);
        return ask(call, route, sql.holdsConnection() ? shard -> aside(table, shard, work) : inScope(table, work));
    }

    /** Runs work that takes a connection of its own on each shard of an admitted route. */
    <T extends @Nullable Object> List<T> ask(Call call, Route route, Function<String, T> work) {
        if (!sql.holdsConnection()) {
            return routing.dispatcher().scatter(call, route, work, unused -> {});
        }
        List<T> results = new ArrayList<>();
        for (String shard : route.shards()) {
            results.add(routing.dispatcher().run(call, route, shard, () -> work.apply(shard)));
        }
        return results;
    }

    /** Writes on every shard of the route at once, each in a transaction of its own. */
    public <T extends @Nullable Object> List<T> writeEach(EntityTable table, Call call, Route route, Supplier<T> work) {
        return writeEach(table, call, route, false, work);
    }

    /** The same, or one shard after another. */
    public <T extends @Nullable Object> List<T> writeEach(
            EntityTable table, Call call, Route route, boolean inTurn, Supplier<T> work) {
        if (inTransaction() || sql.boundShard() != null) {
            throw inOneTransaction(call, route.shards());
        }
        admit(call, route);
        WriteLedger ledger = new WriteLedger(call, 0);
        List<T> results = new ArrayList<>();
        List<Outcome<T>> outcomes = (inTurn || sql.holdsConnection())
                ? route.shards().stream()
                        .map(shard -> writeHere(table, call, route, shard, work))
                        .toList()
                : routing.dispatcher().scatterWrite(call, route, inScope(table, work));
        for (Outcome<T> outcome : outcomes) {
            if (outcome.failure() != null) {
                ledger.failed(outcome.shard(), outcome.failure(), List.of());
            } else {
                ledger.written(outcome.shard(), List.of());
                results.add(outcome.value());
            }
        }
        if (ledger.hasFailed()) {
            throw ledger.toException();
        }
        return results;
    }

    private <T extends @Nullable Object> Outcome<T> writeHere(
            EntityTable table, Call call, Route route, String shard, Supplier<T> work) {
        try {
            return new Outcome<>(
                    shard, routing.dispatcher().run(call, route, shard, () -> aside(table, shard, work)), null);
        } catch (RuntimeException failure) {
            return new Outcome<>(shard, null, failure);
        }
    }

    /** Runs one shard's part on this thread, with the thread's transaction set aside. */
    public <T extends @Nullable Object> T aside(EntityTable table, String shard, Supplier<T> work) {
        PlatformTransactionManager manager = transactions.get();
        if (manager == null) {
            return at(table, shard, work);
        }
        TransactionStatus none = manager.getTransaction(
                new DefaultTransactionDefinition(TransactionDefinition.PROPAGATION_NOT_SUPPORTED));
        try {
            return at(table, shard, work);
        } finally {
            manager.commit(none);
        }
    }

    /** The refusal of a call that needs several shards. A transaction that has one is doomed as by any second shard. */
    public RoutingException inOneTransaction(Call call, Collection<String> shards) {
        if (sql.boundShard() != null) {
            return sql.refuse(shards);
        }
        return new RoutingException("The call '" + call + "' needs the shards " + shards
                + ", but it runs in a transaction, which cannot span shards. Give it the partition key, or make it"
                + " outside the transaction (NOT_SUPPORTED). A query may also run in a read-only transaction that has"
                + " no shard yet and needs no more than READ_COMMITTED.");
    }

    private <T extends @Nullable Object> Function<String, T> inScope(EntityTable table, Supplier<T> work) {
        Scope scope = scope();
        return shard -> routing.scopes().within(scope, () -> at(table, shard, work));
    }
}
