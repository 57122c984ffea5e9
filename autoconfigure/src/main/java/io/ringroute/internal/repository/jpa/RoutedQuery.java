package io.ringroute.internal.repository.jpa;

import io.ringroute.RoutingException;
import io.ringroute.internal.repository.ShardCalls;
import io.ringroute.internal.repository.confine.KeyUpdates;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.Route;
import jakarta.persistence.LockModeType;
import jakarta.persistence.NoResultException;
import jakarta.persistence.NonUniqueResultException;
import jakarta.persistence.Query;
import jakarta.persistence.criteria.CriteriaDelete;
import jakarta.persistence.criteria.CriteriaUpdate;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.hibernate.query.sqm.internal.SqmQueryImpl;
import org.hibernate.query.sqm.tree.SqmCopyContext;
import org.hibernate.query.sqm.tree.SqmStatement;
import org.hibernate.query.sqm.tree.update.SqmUpdateStatement;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ReflectionUtils;

/** A query that picks its shards when it is run, since only then does it have its arguments. */
final class RoutedQuery implements InvocationHandler {

    private static final Set<String> LISTS = Set.of("getResultList", "list");
    private static final Set<String> STREAMS = Set.of("getResultStream", "stream");
    private static final Set<String> SINGLES = Set.of("getSingleResult", "getSingleResultOrNull", "uniqueResult");
    private static final Set<String> OTHER_RUNS = Set.of(
            "executeUpdate", "getResultCount", "uniqueResultOptional", "scroll", "getKeyedResultList", "execute");

    private final JpaUnit unit;
    private final ShardCalls calls;
    private final JpaTable repositoryTable;
    private final Query query;
    private final List<Consumer<Query>> settings = new ArrayList<>();

    RoutedQuery(JpaUnit unit, JpaTable repositoryTable, Query query) {
        this.unit = unit;
        this.calls = unit.calls;
        this.repositoryTable = repositoryTable;
        this.query = query;
    }

    @Override
    public @Nullable Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
        if (Stream.of(LISTS, STREAMS, SINGLES, OTHER_RUNS).anyMatch(names -> names.contains(method.getName()))) {
            return run(method, arguments);
        }
        if (method.getName().equals("unwrap") && (!(arguments[0] instanceof Class<?> type) || type.isInstance(proxy))) {
            return proxy;
        }
        Object result = AopUtils.invokeJoinpointUsingReflection(query, method, arguments);
        if (!method.getName().startsWith("set")) {
            return result;
        }
        if (!Set.of("setFirstResult", "setMaxResults", "setLockMode").contains(method.getName())) {
            settings.add(copy -> ReflectionUtils.invokeMethod(method, copy, arguments));
        }
        return proxy;
    }

    private @Nullable Object run(Method terminal, Object[] arguments) {
        boolean write = terminal.getName().equals("executeUpdate");
        SqmQueryImpl<?> parsed = query instanceof SqmQueryImpl<?> each ? each : null;
        QueryReading reading = QueryReading.of(unit, parsed, repositoryTable);
        JpaTable table = reading.table();
        Call call = Call.on(table.dataset(), reading.operation(write), write, reading::shape);
        Route route = calls.route(table, reading.condition().filter());
        Supplier<@Nullable Object> itself = () -> ReflectionUtils.invokeMethod(terminal, query, arguments);
        if (parsed != null) {
            KeyUpdates.check(parsed.getSqmStatement(), calls.routing().entityKeys());
        }
        if (write && route.targeting() == Route.Targeting.EMPTY) {
            return 0;
        } else if (calls.isDirect(route)) {
            return calls.on(table, call, route, itself);
        } else if (parsed == null || reading.obstacle() != null) {
            throw unmergeable(Objects.requireNonNull(reading.obstacle()));
        } else if (write) {
            // Without a transaction Hibernate refuses, as on one database.
            return TransactionSynchronizationManager.isActualTransactionActive()
                    ? updateEach(table, call, route, parsed.getSqmStatement())
                    : itself.get();
        }
        return scatter(
                new ScatteredSelect(unit, parsed, this::applySettings), terminal.getName(), table, call, route, itself);
    }

    private @Nullable Object scatter(
            ScatteredSelect select,
            String terminal,
            JpaTable table,
            Call call,
            Route route,
            Supplier<@Nullable Object> itself) {
        if (terminal.equals("getResultCount")) {
            return select.isCountedByShards()
                    ? calls.readEach(table, call, route, select::count).stream()
                            .mapToLong(Long::longValue)
                            .sum()
                    : select.countByMerging(route, work -> calls.readEach(table, call, route, work));
        } else if (OTHER_RUNS.contains(terminal)) {
            throw unmergeable("is run by " + terminal + "()");
        }
        boolean locks = query.getLockMode() != null && query.getLockMode() != LockModeType.NONE;
        if (!SINGLES.contains(terminal)) {
            if (locks && !route.isSingle()) {
                throw calls.inOneTransaction(call, route.shards());
            }
            boolean streamed = STREAMS.contains(terminal);
            List<?> rows = select.list(route, streamed, work -> calls.readEach(table, call, route, work));
            return streamed ? rows.stream() : rows;
        }
        // A transaction takes the shard of the one entity, and loads it again so that it is managed.
        boolean binds = calls.inTransaction() && select.selectsOneEntity() && query.getFirstResult() == 0;
        List<?> rows = select.list(
                route,
                false,
                work -> binds ? calls.search(table, call, route, work) : calls.readEach(table, call, route, work));
        if (rows.size() > 1) {
            throw new NonUniqueResultException(
                    "Query did not return a unique result: " + rows.size() + " results were returned");
        } else if (rows.isEmpty() && terminal.equals("getSingleResult")) {
            throw new NoResultException("No result found for query");
        }
        Object row = rows.isEmpty() ? null : rows.get(0);
        return binds && row != null ? calls.admitted(table, call, route, select.shardOf(row, route), itself) : row;
    }

    private int updateEach(JpaTable table, Call call, Route route, SqmStatement<?> statement) {
        return calls
                .writeEach(
                        table,
                        call,
                        route,
                        () -> unit.apart(true, manager -> {
                            Query copy;
                            synchronized (statement) {
                                SqmStatement<?> own = statement.copy(SqmCopyContext.noParamCopyContext());
                                copy = own instanceof SqmUpdateStatement<?>
                                        ? manager.createQuery((CriteriaUpdate<?>) own)
                                        : manager.createQuery((CriteriaDelete<?>) own);
                            }
                            applySettings(copy);
                            return copy.executeUpdate();
                        }))
                .stream()
                .mapToInt(Integer::intValue)
                .sum();
    }

    private void applySettings(Query copy) {
        // The caller stops waiting at this time, and the statement should not go on holding its connection.
        long seconds = calls.routing().dispatcher().fanOut().timeout().toSeconds() + 1;
        copy.unwrap(org.hibernate.query.Query.class).setTimeout((int) Math.min(seconds, Short.MAX_VALUE));
        settings.forEach(setting -> setting.accept(copy));
    }

    /** @param obstacle what the query has, or is */
    static RoutingException unmergeable(String obstacle) {
        return new RoutingException("This query needs several shards, and their answers cannot be merged because it "
                + obstacle + ". Give it the partition key (a @PartitionKey parameter, or Partitions.call(key, ...)), or"
                + " run it with Partitions.onEachShard(...) and merge the answers yourself.");
    }
}
