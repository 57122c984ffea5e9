package io.ringroute.internal.repository.jpa;

import io.ringroute.RoutingException;
import io.ringroute.internal.repository.ShardCalls;
import io.ringroute.internal.repository.confine.KeyUpdates;
import io.ringroute.internal.routing.Call;
import io.ringroute.internal.routing.Route;
import io.ringroute.internal.routing.Scope;
import jakarta.persistence.NoResultException;
import jakarta.persistence.NonUniqueResultException;
import jakarta.persistence.Query;
import jakarta.persistence.criteria.CriteriaDelete;
import jakarta.persistence.criteria.CriteriaUpdate;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.hibernate.LockMode;
import org.hibernate.query.sqm.internal.AbstractSqmSelectionQuery;
import org.hibernate.query.sqm.tree.SqmCopyContext;
import org.hibernate.query.sqm.tree.SqmStatement;
import org.hibernate.query.sqm.tree.expression.SqmLiteralNull;
import org.hibernate.query.sqm.tree.insert.SqmInsertStatement;
import org.hibernate.query.sqm.tree.update.SqmUpdateStatement;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** A query that picks its shards when it is run, since only then does it have its arguments. */
final class RoutedQuery implements InvocationHandler {

    private static final Set<String> LISTS = Set.of("getResultList", "list");
    private static final Set<String> STREAMS = Set.of("getResultStream", "stream");
    private static final Set<String> SINGLES = Set.of("getSingleResult", "getSingleResultOrNull", "uniqueResult");
    private static final Set<String> OTHER_RUNS = Set.of(
            "executeUpdate", "getResultCount", "uniqueResultOptional", "scroll", "getKeyedResultList", "execute");

    private static final Set<String> RUNS =
            Stream.of(LISTS, STREAMS, SINGLES, OTHER_RUNS).flatMap(Set::stream).collect(Collectors.toUnmodifiableSet());

    /** What applies to the merged answer, and not to a shard's part. */
    private static final Set<String> NOT_FOR_PARTS =
            Set.of("setFirstResult", "setMaxResults", "setPage", "setLockMode");

    private final JpaUnit unit;
    private final ShardCalls calls;
    private final AbstractSqmSelectionQuery<?> query;
    private final List<Consumer<Query>> settings = new ArrayList<>();

    RoutedQuery(JpaUnit unit, AbstractSqmSelectionQuery<?> query) {
        this.unit = unit;
        this.calls = unit.calls;
        this.query = query;
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // A setter returns the query itself.
    public @Nullable Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
        if (RUNS.contains(method.getName())) {
            return calls.sql().holding(() -> run(method, arguments));
        }
        if (method.getName().equals("unwrap") && arguments[0] == null) {
            return proxy;
        }
        Object result = StandIns.forward(proxy, query, method, arguments);
        if (result != query || method.getName().equals("unwrap")) {
            return result;
        }
        if (!NOT_FOR_PARTS.contains(method.getName())) {
            settings.add(copy -> ReflectionUtils.invokeMethod(
                    ClassUtils.getMethod(copy.getClass(), method.getName(), method.getParameterTypes()),
                    copy,
                    arguments));
        }
        return proxy;
    }

    private @Nullable Object run(Method terminal, Object[] arguments) {
        boolean write = terminal.getName().equals("executeUpdate");
        Supplier<@Nullable Object> itself = () -> ReflectionUtils.invokeMethod(terminal, query, arguments);
        KeyUpdates.check(query.getSqmStatement(), calls.routing().entityKeys());
        Sources sources = unit.sourcesOf(query);
        if (sources.hasUnknown() || sources.free().isEmpty()) {
            // It is routed as plain SQL, and refused by the scope's filter if that would miss rows.
            return itself.get();
        }
        JpaTable first = sources.free().get(0).table();
        if (write) {
            first.checkCopyWrite(calls);
            checkReferences(first);
        }
        if (sources.free().size() == 1 && calls.isRoutedQuery(first)) {
            return itself.get();
        }
        QueryReading reading = QueryReading.of(unit, query, sources, write);
        JpaTable table = reading.table();
        Call call = reading.call();
        Route route = reading.route();
        boolean managedBySpring = TransactionSynchronizationManager.isActualTransactionActive();
        boolean hasTransaction = managedBySpring || query.getSession().isTransactionInProgress();
        if (write && !hasTransaction) {
            // Hibernate refuses, as on one database.
            return itself.get();
        } else if (write && route.targeting() == Route.Targeting.EMPTY) {
            return 0;
        } else if (calls.isDirect(route)) {
            return calls.on(table, call, route, itself);
        } else if (hasTransaction && !managedBySpring) {
            throw calls.inOneTransaction(call, route.shards());
        }
        ShardSessions sessions = new ShardSessions(unit, query.getSession(), hasTransaction);
        if (write) {
            return updateEach(sessions, table, call, route);
        }
        ScatteredSelect select = new ScatteredSelect(unit, query, this::applySettings, sessions, table);
        if (calls.inTransaction() && !calls.scatters().forbidsScatter()) {
            sessions.keepForTransaction();
        }
        return scatter(select, terminal.getName(), table, call, route, itself);
    }

    /** Refuses a bulk statement that could make a row refer to another partition, since no listener sees its rows. */
    private void checkReferences(JpaTable target) {
        SqmStatement<?> statement = query.getSqmStatement();
        boolean refers = statement instanceof SqmUpdateStatement<?> update
                ? update.getSetClause().getAssignments().stream()
                        .anyMatch(each -> unit.identified(each.getTargetPath()) != null
                                && !(each.getValue() instanceof SqmLiteralNull<?>))
                : statement instanceof SqmInsertStatement<?> && target.isSpread();
        Scope scope = calls.scope();
        if (refers && (calls.routing().keeper().hasSeveralShards() || (scope != null && scope.key() != null))) {
            throw new RoutingException("This statement writes ids or associations of "
                    + target.dataset().label()
                    + ", and cannot be checked to keep each row within its partition. Save the entities instead.");
        }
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
                    ? calls.scatters().readEach(table, call, route, select::count).stream()
                            .mapToLong(Long::longValue)
                            .sum()
                    : select.countByMerging(route, work -> calls.scatters().readEach(table, call, route, work));
        } else if (OTHER_RUNS.contains(terminal)) {
            throw unmergeable("is run by " + terminal + "()");
        }
        boolean locks = query.getLockOptions().getLockMode().greaterThan(LockMode.READ);
        if (!SINGLES.contains(terminal)) {
            if (locks && !route.isSingle()) {
                throw calls.inOneTransaction(call, route.shards());
            }
            boolean streamed = STREAMS.contains(terminal);
            List<?> rows = select.list(route, streamed, work -> calls.scatters().readEach(table, call, route, work));
            return streamed ? rows.stream() : rows;
        }
        // A transaction takes the shard of the one entity, and loads it again so that it is managed.
        boolean binds = calls.inTransaction() && select.selectsOneEntity() && query.getFirstResult() == 0;
        List<?> rows = select.list(
                route,
                false,
                work -> binds
                        ? calls.scatters().search(table, call, route, work)
                        : calls.scatters().readEach(table, call, route, work));
        if (rows.size() > 1) {
            throw new NonUniqueResultException(
                    "Query did not return a unique result: " + rows.size() + " results were returned");
        } else if (rows.isEmpty() && terminal.equals("getSingleResult")) {
            throw new NoResultException("No result found for query");
        }
        Object row = rows.isEmpty() ? null : rows.get(0);
        return binds && row != null ? calls.admitted(table, call, route, select.shardOf(row, route), itself) : row;
    }

    private int updateEach(ShardSessions sessions, JpaTable table, Call call, Route route) {
        SqmStatement<?> statement = query.getSqmStatement();
        return calls
                .scatters()
                .writeEach(
                        table,
                        call,
                        route,
                        () -> sessions.run(table, manager -> {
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
                + obstacle
                + ". Give it the partition key (in its conditions, a @PartitionKey parameter or Partitions.call(key, ...)), or"
                + " run it with Partitions.onEachShard(...) and merge the answers yourself.");
    }
}
