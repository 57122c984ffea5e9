package io.ringroute.internal.relational;

import io.ringroute.RoutingException;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.routing.Access;
import io.ringroute.internal.jdbc.routing.Finders;
import io.ringroute.internal.jdbc.routing.Nesting;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.routing.SqlTransactions;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Admission;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.Dispatcher;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;

/** Routes a call on an entity and runs it on one shard. */
public final class ShardCalls {

    private final Router router;
    private final Admission admission;
    private final Dispatcher dispatcher;
    private final Scopes scopes;
    private final SqlRouter sql;
    private final Scatters scatters;
    private final Scatters scattersInTurn;

    public ShardCalls(Router router, Admission admission, Dispatcher dispatcher, Scopes scopes, SqlRouter sql) {
        this.router = router;
        this.admission = admission;
        this.dispatcher = dispatcher;
        this.scopes = scopes;
        this.sql = sql;
        this.scatters = new Scatters(this, Scatters.Way.ANY);
        this.scattersInTurn = new Scatters(this, Scatters.Way.IN_TURN);
    }

    public Router router() {
        return router;
    }

    public Dispatcher dispatcher() {
        return dispatcher;
    }

    public Scopes scopes() {
        return scopes;
    }

    public SqlRouter sql() {
        return sql;
    }

    public Scatters scatters() {
        return scatters;
    }

    /** With {@code inTurn}, each shard's part runs on the calling thread, for work that depends on that thread. */
    public Scatters scatters(boolean inTurn) {
        return inTurn ? scattersInTurn : scatters;
    }

    /** For a caller with a transaction that Spring does not know of, through which the parts of a read must go. */
    public Scatters scattersInOwnTransaction() {
        return new Scatters(this, Scatters.Way.JOINED);
    }

    public @Nullable Scope scope() {
        return scopes.current();
    }

    public @Nullable Key tenantKey(EntityTable table) {
        return router.tenantKey(table.dataset(), scope());
    }

    public Route route(EntityTable table, KeyFilter filter) {
        if (table.is(Distribution.REFERENCE)) {
            return router.routeReference(scope(), boundShard());
        }
        Route route = router.route(table.dataset(), filter, scope());
        String bound = route.targeting() == Route.Targeting.EMPTY ? boundShard() : null;
        return bound == null ? route : new Route(route.topology(), List.of(bound), route.targeting(), null);
    }

    /** Narrows a read that gives no key, if it gives a unique value. */
    public Route byUniqueValue(EntityTable table, Route route, Map<String, Object> properties) {
        if (properties.isEmpty() || route.isSingle() || (inTransaction() && !mayReadBeside())) {
            return route;
        }
        return sql.decoration().finders().narrow(table.dataset(), route, boundShard(), () -> {
            Map<String, Finders.Given> values = new HashMap<>();
            properties.forEach((path, value) -> {
                SqlColumn column = table.column(path);
                // A literal may be in either of a converter's forms.
                if (column != null
                        && column.table().equals(table.dataset().name())
                        && (value instanceof String || value instanceof Number || value instanceof UUID)
                        && isStoredAsItIs(column, value)) {
                    values.put(
                            column.name(),
                            new Finders.Given(
                                    value, (query, at) -> column.binder().bind(query, at, value)));
                }
            });
            return values;
        });
    }

    private static boolean isStoredAsItIs(SqlColumn column, Object value) {
        try {
            return value.equals(column.stored().apply(value));
        } catch (ClassCastException ofAnotherType) {
            return false;
        }
    }

    /** Whether a read can run on this thread. One that matches nothing must not choose its transaction's shard. */
    public boolean isDirect(Route route) {
        return route.isSingle()
                && !(route.targeting() == Route.Targeting.UNIQUE
                        && inTransaction()
                        && !route.shard().equals(boundShard()))
                && !(route.targeting() == Route.Targeting.EMPTY && inTransaction() && boundShard() == null);
    }

    /** Whether this thread is inside a call on the entity that has been routed and admitted already. */
    public boolean isRouted(EntityTable table) {
        return sql.context().entity() == table;
    }

    /** As {@link #isRouted}, for a query: whether it is the one that the call was routed for. */
    public boolean isRoutedQuery(EntityTable table) {
        return sql.context().queriedEntity() == table;
    }

    public <T extends @Nullable Object> T within(Nesting nesting, Supplier<T> work) {
        return sql.within(nesting, work);
    }

    /** Whether the caller has a transaction, as opposed to one that the repository method began for itself. */
    public boolean inTransaction() {
        return SqlTransactions.isActive() && !sql.context().ownTransaction();
    }

    /** The shard of the running transaction, or null if there is none or it has not touched one yet. */
    public @Nullable String boundShard() {
        return sql.transactions().boundShard();
    }

    public void admit(Call call, Route route) {
        admission.admit(call, route, scope());
    }

    /** Runs a call on its one shard. */
    public <T extends @Nullable Object> T on(EntityTable table, Call call, Route route, Supplier<T> work) {
        admit(call, route);
        return admitted(table, call, route, route.shard(), work);
    }

    /** Runs one shard's part of a call that has been admitted. */
    public <T extends @Nullable Object> T admitted(
            EntityTable table, Call call, Route route, String shard, Supplier<T> work) {
        return admitted(table, call, route, shard, accessTo(table), work);
    }

    /** As {@link #admitted}, for a key-less call, which binds the transaction only if it changes a row. */
    public <T extends @Nullable Object> T beside(
            EntityTable table, Call call, Route route, String shard, Supplier<T> work) {
        return admitted(table, call, route, shard, Access.BESIDE, work);
    }

    private <T extends @Nullable Object> T admitted(
            EntityTable table, Call call, Route route, String shard, Access access, Supplier<T> work) {
        T result = dispatcher.run(
                call, route, shard, () -> at(table, call.operation().equals("save"), shard, access, work));
        return result instanceof Stream<?> stream ? pinned(stream, shard, access) : result;
    }

    private static Access accessTo(EntityTable table) {
        return Access.to(table.dataset().distribution());
    }

    /** A stream loads each element's children as it is consumed, which must happen on its shard too. */
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // The caller's type is that of the stream.
    private <T> T pinned(Stream<?> stream, String shard, Access access) {
        Spliterator<?> source = stream.spliterator();
        Spliterator<Object> pinned = new Spliterators.AbstractSpliterator<>(Long.MAX_VALUE, Spliterator.ORDERED) {
            @Override
            public boolean tryAdvance(Consumer<? super Object> action) {
                List<Object> next = new ArrayList<>(1);
                boolean found = sql.pinnedTo(shard, access, () -> source.tryAdvance(next::add));
                next.forEach(action);
                return found;
            }
        };
        return (T) StreamSupport.stream(pinned, false).onClose(stream::close);
    }

    /** Runs work on a shard without admitting or counting it as a call. */
    public <T extends @Nullable Object> T at(EntityTable table, String shard, Supplier<T> work) {
        return at(table, false, shard, accessTo(table), work);
    }

    private <T extends @Nullable Object> T at(
            EntityTable table, boolean queryless, String shard, Access access, Supplier<T> work) {
        return sql.pinnedTo(shard, access, table, table.dataset().label(), queryless, work);
    }

    /** Whether the running transaction may read other shards than its own. */
    public boolean mayReadBeside() {
        return !sql.transactions().needsSnapshot();
    }

    /** The refusal of a call that needs several shards. A transaction that is bound to a shard will now roll back. */
    public RoutingException inOneTransaction(Call call, Collection<String> shards) {
        if (boundShard() != null) {
            return sql.transactions()
                    .refuse(
                            shards,
                            call.dataset() == null ? null : call.dataset().label());
        }
        return new RoutingException(
                "The call '" + call + "' needs the shards " + shards
                        + ", but it runs in a transaction, which cannot span shards to write or lock, nor at more"
                        + " than READ_COMMITTED. Give it the partition key, or make it outside the transaction (NOT_SUPPORTED).");
    }
}
