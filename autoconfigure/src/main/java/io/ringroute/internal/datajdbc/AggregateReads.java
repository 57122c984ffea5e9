package io.ringroute.internal.datajdbc;

import io.ringroute.RoutingException;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.relational.Condition;
import io.ringroute.internal.relational.MethodResults;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.relational.merge.Paging;
import io.ringroute.internal.relational.merge.Row;
import io.ringroute.internal.relational.merge.RowMerge;
import io.ringroute.internal.relational.merge.SortTerm;
import io.ringroute.internal.relational.merge.Unmergeable;
import io.ringroute.internal.routing.Call;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.IncorrectResultSizeDataAccessException;
import org.springframework.data.domain.Sort;
import org.springframework.data.jdbc.core.convert.DataAccessStrategy;
import org.springframework.data.relational.core.query.Criteria;
import org.springframework.data.relational.core.query.Query;
import org.springframework.data.util.Streamable;

/** Runs the queries for one kind of aggregate on their shards, limited to the scope. */
record AggregateReads<T>(
        ShardCalls calls, RowMerge merge, DataAccessStrategy access, AggregateTable table, Class<T> type) {

    long count(Query query) {
        return read(
                query,
                "count",
                own -> access.count(own, type),
                (own, call, route) ->
                        calls.scatters().readEach(table, call, route, () -> access.count(own, type)).stream()
                                .mapToLong(Long::longValue)
                                .sum());
    }

    boolean exists(Query query) {
        return read(
                query,
                "exists",
                own -> access.exists(own, type),
                (own, call, route) -> calls.scatters()
                        .readEach(table, call, route, () -> access.exists(own, type))
                        .contains(true));
    }

    Iterable<T> all(Query query) {
        return read(
                query,
                "find",
                own -> access.findAll(own, type),
                (own, call, route) -> scatter(own, call, route, false, false));
    }

    Stream<T> stream(Query query) {
        return read(query, "find", own -> access.streamAll(own, type), this::scatteredStream);
    }

    /** A stream that is too long to hold has its SQL merged as hand-written SQL is. */
    private Stream<T> scatteredStream(Query query, Call call, Route route) {
        try {
            return scatter(query, call, route, true, false).stream();
        } catch (Unmergeable tooLong) {
            return calls.sql().readingRendered(() -> access.streamAll(query, type));
        }
    }

    Optional<T> one(Query query) {
        return read(query, "find", own -> access.findOne(own, type), (own, call, route) -> {
            List<T> found = scatter(own.getLimit() == 1 ? own : own.limit(2), call, route, false, true);
            if (found.size() > 1) {
                throw new IncorrectResultSizeDataAccessException(1, found.size());
            }
            return found.stream().findFirst();
        });
    }

    @Nullable
    T byId(Object id) {
        Supplier<@Nullable T> work = () -> {
            T found = access.findById(id, type);
            return found != null && isInScope(found) ? found : null;
        };
        return calls.isRoutedQuery(table) ? work.get() : table.ids().find(id, work, Objects::nonNull, () -> null);
    }

    boolean existsById(Object id) {
        Supplier<Boolean> work = () -> calls.tenantKey(table) == null ? access.existsById(id, type) : byId(id) != null;
        return calls.isRoutedQuery(table) ? work.get() : table.ids().find(id, work, found -> found, () -> false);
    }

    List<T> allById(Iterable<?> given) {
        List<?> ids = MethodResults.elementsOf(given);
        Supplier<List<T>> work = () -> Streamable.of(access.findAllById(ids, type)).stream()
                .filter(this::isInScope)
                .toList();
        return calls.isRoutedQuery(table)
                ? work.get()
                : table.ids().findAll(ids, work).stream().flatMap(List::stream).toList();
    }

    private boolean isInScope(T aggregate) {
        Key scope = calls.tenantKey(table);
        return scope == null || table.belongsTo(aggregate, scope);
    }

    private interface Scatter<R> {
        R run(Query filtered, Call call, Route route);
    }

    private <R> R read(Query query, String operation, Function<Query, R> direct, Scatter<R> scatter) {
        Query filtered = CriteriaReading.withTenantFilter(query, table, calls.tenantKey(table));
        if (calls.isRoutedQuery(table)) {
            return direct.apply(filtered);
        }
        Condition condition = CriteriaReading.of(query, table);
        Call call = Call.on(table.dataset(), operation, false, () -> condition.shape(table));
        Route route = calls.byUniqueValue(table, calls.route(table, condition.filter()), condition.values());
        return calls.isDirect(route)
                ? calls.on(table, call, route, () -> direct.apply(filtered))
                : scatter.run(filtered, call, route);
    }

    /** @param single whether it is a search for one aggregate, which a write transaction may make */
    private List<T> scatter(Query query, Call call, Route route, boolean streamed, boolean single) {
        List<Columns.Leaf> sortedBy = new ArrayList<>();
        List<SortTerm> terms = new ArrayList<>();
        for (Sort.Order order : query.getSort()) {
            List<Columns.Leaf> leaves = table.columns().under(order.getProperty());
            if (leaves.isEmpty()) {
                throw new RoutingException("The answers of several shards cannot be merged in the order of "
                        + KeyText.quote(order.getProperty()) + ", which is no column of "
                        + table.dataset().label()
                        + ". Sort by a property, or give the query its partition key.");
            }
            // A dialect that cannot say where nulls go leaves them where the database puts them.
            boolean placed = !table.columns()
                    .dialect()
                    .orderByNullHandling()
                    .evaluate(order.getNullHandling())
                    .isEmpty();
            Boolean nullsFirst = placed ? order.getNullHandling() == Sort.NullHandling.NULLS_FIRST : null;
            leaves.forEach(leaf -> terms.add(new SortTerm(leaf.column(), order.isAscending(), nullsFirst)));
            sortedBy.addAll(leaves);
        }
        Paging paging = Paging.of(
                Math.max(0, query.getOffset()),
                query.getLimit() > 0 ? query.getLimit() : Paging.ALL,
                streamed,
                calls.dispatcher().mergeMemory(),
                route.shards().size());
        // Every column is selected, since those that a projection leaves out may be sorted by.
        Query each = Query.query(query.getCriteria().orElseGet(Criteria::empty))
                .sort(query.getSort())
                .limit(paging.fetch() == Paging.ALL ? -1 : paging.fetch());
        Supplier<List<Row<T>>> work = () -> {
            paging.checkStream(offset -> access.findAll(each.offset(offset).limit(1), type)
                    .iterator()
                    .hasNext());
            return Streamable.of(access.findAll(each, type)).stream()
                    .map(aggregate -> new Row<>(aggregate, sortValues(aggregate, sortedBy)))
                    .toList();
        };
        List<List<Row<T>>> parts = single
                ? calls.scatters().search(table, call, route, work)
                : calls.scatters().readEach(table, call, route, work);
        return merge.merge(route, parts, terms, false, paging);
    }

    private @Nullable Object[] sortValues(T aggregate, List<Columns.Leaf> leaves) {
        return leaves.stream()
                .map(leaf -> table.columns().read(leaf, aggregate, 0))
                .toArray();
    }
}
