package io.ringroute.internal.relational.repository;

import io.ringroute.RoutingException;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.routing.Author;
import io.ringroute.internal.jdbc.routing.Nesting;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.relational.EntityTable;
import io.ringroute.internal.relational.MethodResults;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.relational.repository.RepositoryRouting.Plan;
import io.ringroute.internal.routing.Call;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.data.domain.Limit;
import org.springframework.data.domain.Pageable;
import org.springframework.util.ClassUtils;

/** The plans for a method that runs a query, by where the query comes from. */
final class QueryPlans {

    private static final Pattern WRITES = Pattern.compile("save|delete|remove|update|insert");

    private final ShardCalls calls;
    private final RepositoryAdapter adapter;
    private final EntityTable table;
    private final Method method;

    private final KeyArguments keys;
    private final Call call;
    private volatile boolean hasDeleted;

    QueryPlans(ShardCalls calls, RepositoryAdapter adapter, Method method, KeyArguments keys) {
        this.calls = calls;
        this.adapter = adapter;
        this.table = adapter.table();
        this.method = method;
        this.keys = keys;
        String name = method.getName();
        boolean write = WRITES.matcher(name).lookingAt()
                || Stream.of(method.getAnnotations())
                        .anyMatch(each -> each.annotationType().getSimpleName().equals("Modifying"));
        String operation = Stream.of("save", "delete", "count", "exists")
                .filter(name::startsWith)
                .findFirst()
                .orElse(write ? "update" : "find");
        this.call = Call.on(table.dataset(), operation, write, null);
    }

    Plan home() {
        return invocation -> direct(
                call.write() && table.is(Distribution.REFERENCE)
                        ? calls.router().routeUnkeyed(calls.scope())
                        : calls.route(table, KeyFilter.ANY),
                invocation);
    }

    /** The SQL in the repository of a table with no key may be about any table. */
    Plan handWrittenAtHome() {
        Plan home = home();
        return invocation -> calls.within(Nesting.ROUTE_EACH_QUERY, () -> home.run(invocation));
    }

    /** A fragment is application code, so its scope and the calls that it makes decide the shards. */
    Plan fragment() {
        return invocation -> {
            Route route = calls.route(table, keys.filter(invocation));
            return route.isSingle()
                            && route.targeting() == Route.Targeting.KEYED
                            && !keys.positions().isEmpty()
                    ? calls.at(table, route.shard(), () -> asCustomMethod(invocation))
                    : Invocations.proceed(invocation);
        };
    }

    /** The SQL is routed by its text as it runs. A scope or a key argument gives the shard if the text does not. */
    Plan handWritten() {
        return invocation -> {
            KeyFilter filter = keys.filter(invocation);
            calls.tenantKey(table);
            boolean readsText = calls.sql().readsText();
            Route route = readsText
                            && filter.equals(KeyFilter.ANY)
                            && calls.router().topology().placement().owners().size() > 1
                    ? null
                    : calls.route(table, filter);
            if (route == null || !route.isSingle()) {
                return calls.within(Nesting.ROUTE_EACH_QUERY, () -> Invocations.proceed(invocation));
            }
            Supplier<@Nullable Object> work = () -> asCustomMethod(invocation);
            return readsText ? calls.at(table, route.shard(), work) : calls.on(table, call, route, work);
        };
    }

    /** A query that the store can read, and so route by its entities and its conditions. */
    Plan readable() {
        return invocation -> {
            Route route = calls.route(table, keys.filter(invocation));
            // The query is routed as it runs, unless a @PartitionKey parameter, which it cannot see, gives the shard.
            return route.isSingle()
                            && !keys.positions().isEmpty()
                            && table.isPartitioned()
                            && !table.dataset().scoped()
                    ? direct(route, invocation)
                    : calls.within(Nesting.ROUTE_EACH_QUERY, () -> Invocations.proceed(invocation));
        };
    }

    Plan deleteAll() {
        return invocation -> {
            Route route = calls.route(table, KeyFilter.ANY);
            return route.isSingle()
                    ? direct(route, invocation)
                    : MethodResults.join(
                            method,
                            calls.scatters(table.needsCallersThread())
                                    .writeEach(
                                            table,
                                            call,
                                            route,
                                            () -> Invocations.proceed(Invocations.copy(invocation))));
        };
    }

    /** For a method that loads its matches and removes each. In the caller's transaction its query must find one shard. */
    Plan deleteMatches() {
        Plan inTransaction = readable();
        Plan onEachShard = deleteAll();
        return invocation -> (calls.inTransaction() ? inTransaction : onEachShard).run(invocation);
    }

    Plan derived(DerivedQuery query) {
        MethodInterceptor substitute = adapter.substitute(method, query);
        // JPA's queries see their own lock mode.
        boolean locks = substitute != null
                && Stream.of(method.getAnnotations())
                        .anyMatch(each -> each.annotationType().getSimpleName().equals("Lock"));

        return invocation -> {
            KeyFilter filter = query.filter(invocation.getArguments());
            Route route = calls.route(table, filter.and(keys.filter(invocation)));
            Key tenantKey = substitute == null ? null : calls.tenantKey(table);
            MethodInterceptor tenantFilter = tenantKey == null
                            || tenantKey
                                    .text()
                                    .equals(filter.soleKey(tenantKey.parts().size()))
                    ? null
                    : substitute;
            if (calls.isDirect(route)) {
                return calls.on(table, query.call(), route, () -> proceed(invocation, tenantFilter));
            } else if (locks && calls.inTransaction()) {
                throw calls.inOneTransaction(query.call(), route.shards());
            } else if (query.tree().isDelete()
                    && !(substitute == null && calls.scatters().joinsTransaction())) {
                return deleteOnEach(query, route, invocation, tenantFilter);
            }
            return calls.within(Nesting.ROUTE_EACH_QUERY, () -> proceed(invocation, substitute));
        };
    }

    private @Nullable Object deleteOnEach(
            DerivedQuery query, Route route, MethodInvocation invocation, @Nullable MethodInterceptor tenantFilter) {
        Supplier<@Nullable Object> work = () -> proceed(Invocations.copy(invocation), tenantFilter);
        if (route.targeting() == Route.Targeting.EMPTY) {
            return calls.scatters(table.needsCallersThread())
                    .readEach(table, query.call(), route, work)
                    .get(0);
        }
        Class<?> returned = ClassUtils.resolvePrimitiveIfNecessary(method.getReturnType());
        if (query.tree().isLimiting()
                || returned == Optional.class
                || returned.isAssignableFrom(table.type())
                || Stream.of(method.getParameterTypes()).anyMatch(QueryPlans::limits)) {
            throw new RoutingException(describe() + " deletes only some of its matches, which cannot be agreed between"
                    + " the shards " + route.shards() + ". Give it the partition key, or find the records first and"
                    + " pass them to deleteAll(...).");
        }
        // Spring Data JDBC fills a plain HashMap as it first builds a delete, so the first asks the shards in turn.
        List<@Nullable Object> results =
                calls.scatters(!hasDeleted || table.needsCallersThread()).writeEach(table, query.call(), route, work);
        hasDeleted = true;
        return MethodResults.join(method, results);
    }

    private static boolean limits(Class<?> parameter) {
        return parameter == Limit.class || Pageable.class.isAssignableFrom(parameter);
    }

    private @Nullable Object direct(Route route, MethodInvocation invocation) {
        return calls.on(table, call, route, () -> Invocations.proceed(invocation));
    }

    /** Proceeds into code or SQL of the application's, whose queries the call was not routed for. */
    @Nullable
    Object asCustomMethod(MethodInvocation invocation) {
        return calls.within(Nesting.CUSTOM_METHOD, () -> Invocations.proceed(invocation));
    }

    /** Runs a derived query, whose SQL is the mapper's own. */
    private @Nullable Object proceed(MethodInvocation invocation, @Nullable MethodInterceptor inner) {
        return inner == null
                ? calls.sql().writtenBy(Author.mapper(null), () -> Invocations.proceed(invocation))
                : Invocations.proceedInto(invocation, inner);
    }

    private String describe() {
        return method.getDeclaringClass().getSimpleName() + "." + method.getName();
    }
}
