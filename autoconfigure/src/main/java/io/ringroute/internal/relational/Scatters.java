package io.ringroute.internal.relational;

import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.routing.SqlTransactions;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.Dispatcher;
import io.ringroute.internal.routing.WriteLedger;
import io.ringroute.internal.scatter.Outcome;
import io.ringroute.internal.scope.Scope;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Runs a call on several shards, within the rules of transactions. A thread that holds a connection never waits for
 * other threads, but asks the shards in turn, so the pools cannot deadlock.
 */
public final class Scatters {

    private final ShardCalls calls;
    private final Dispatcher dispatcher;
    private final SqlRouter sql;
    private final Way way;

    /** How the parts of a read run. */
    enum Way {
        /** At once, unless the caller's transaction must be used. */
        ANY,
        /** On the calling thread. */
        IN_TURN,
        /** Through a transaction that the caller began without Spring. */
        JOINED
    }

    Scatters(ShardCalls calls, Way way) {
        this.calls = calls;
        this.dispatcher = calls.dispatcher();
        this.sql = calls.sql();
        this.way = way;
    }

    /** Reads from every shard of the route: in turn if it {@linkplain #joinsTransaction must}, and otherwise at once. */
    public <T extends @Nullable Object> List<T> readEach(EntityTable table, Call call, Route route, Supplier<T> work) {
        if (!joinsTransaction()) {
            return outside(table, call, route, work);
        } else if (sql.transactions().needsSnapshot() && way != Way.JOINED) {
            if (!route.isSingle() || calls.boundShard() != null) {
                throw calls.inOneTransaction(call, route.shards());
            }
            return outside(table, call, route, work);
        }
        return through(table, call, route, work);
    }

    private <T extends @Nullable Object> List<T> through(EntityTable table, Call call, Route route, Supplier<T> work) {
        calls.admit(call, route);
        List<T> results = new ArrayList<>();
        for (String shard : route.shards()) {
            results.add(calls.beside(table, call, route, shard, work));
        }
        return results;
    }

    /**
     * Whether a read must go through the caller's transaction, to see its writes and to give entities that it can change.
     * A read-only transaction that has no shard has no use for that.
     */
    public boolean joinsTransaction() {
        Integer isolation = TransactionSynchronizationManager.getCurrentTransactionIsolationLevel();
        return way == Way.JOINED
                || calls.boundShard() != null
                || (calls.inTransaction()
                        && (!TransactionSynchronizationManager.isCurrentTransactionReadOnly()
                                || (isolation != null && isolation > Connection.TRANSACTION_READ_COMMITTED)));
    }

    /** As {@link #readEach}, for a search for one row, which any transaction may make before it has a shard. */
    public <T extends @Nullable Object> List<T> search(EntityTable table, Call call, Route route, Supplier<T> work) {
        return calls.boundShard() != null || way == Way.JOINED
                ? readEach(table, call, route, work)
                : outside(table, call, route, work);
    }

    private <T extends @Nullable Object> List<T> outside(EntityTable table, Call call, Route route, Supplier<T> work) {
        calls.admit(call, route);
        return ask(
                call, route, staysOnThread() ? shard -> outsideTransaction(table, shard, work) : inScope(table, work));
    }

    /** Runs work that takes a connection of its own on each shard of an admitted route. */
    <T extends @Nullable Object> List<T> ask(Call call, Route route, Function<String, T> work) {
        if (!staysOnThread()) {
            return dispatcher.scatter(call, route, work, unused -> {});
        }
        List<T> results = new ArrayList<>();
        for (String shard : route.shards()) {
            results.add(dispatcher.run(call, route, shard, () -> work.apply(shard)));
        }
        return results;
    }

    /**
     * Writes on every shard of the route at once, each in a transaction of its own. In the caller's transaction the first
     * part that changes a row binds it, and a second is refused.
     */
    public <T extends @Nullable Object> List<T> writeEach(EntityTable table, Call call, Route route, Supplier<T> work) {
        if (calls.inTransaction() || calls.boundShard() != null || way == Way.JOINED) {
            if (way != Way.JOINED && !calls.mayReadBeside()) {
                throw calls.inOneTransaction(call, route.shards());
            }
            return through(table, call, route, work);
        }
        calls.admit(call, route);
        WriteLedger ledger = new WriteLedger(call, 0);
        List<T> results = new ArrayList<>();
        List<Outcome<T>> outcomes = staysOnThread()
                ? route.shards().stream()
                        .map(shard -> writeHere(table, call, route, shard, work))
                        .toList()
                : dispatcher.scatterWrite(call, route, inScope(table, work));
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
                    shard, dispatcher.run(call, route, shard, () -> outsideTransaction(table, shard, work)), null);
        } catch (RuntimeException failure) {
            return new Outcome<>(shard, null, failure);
        }
    }

    /** Runs one shard's part on this thread, with the thread's transaction suspended. */
    public <T extends @Nullable Object> T outsideTransaction(EntityTable table, String shard, Supplier<T> work) {
        return SqlTransactions.suspending(() -> calls.at(table, shard, work));
    }

    /** A listener's writes to another store must join the caller's transaction there, which is bound to the thread. */
    private boolean staysOnThread() {
        return way != Way.ANY || sql.holdsConnection() || SqlTransactions.isOtherStoreActive();
    }

    private <T extends @Nullable Object> Function<String, T> inScope(EntityTable table, Supplier<T> work) {
        Scope scope = calls.scope();
        return shard -> calls.scopes().within(scope, () -> calls.at(table, shard, work));
    }
}
