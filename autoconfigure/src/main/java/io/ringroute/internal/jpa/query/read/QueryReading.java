package io.ringroute.internal.jpa.query.read;

import io.ringroute.RoutingException;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.routing.SqlTransactions;
import io.ringroute.internal.jpa.query.read.Sources.Source;
import io.ringroute.internal.jpa.unit.JpaTable;
import io.ringroute.internal.jpa.unit.JpaUnit;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.relational.Condition;
import io.ringroute.internal.relational.merge.Unmergeable;
import io.ringroute.internal.routing.Call;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.hibernate.query.sqm.internal.AbstractSqmSelectionQuery;
import org.hibernate.query.sqm.tree.SqmDeleteOrUpdateStatement;
import org.hibernate.query.sqm.tree.SqmStatement;
import org.hibernate.query.sqm.tree.delete.SqmDeleteStatement;
import org.hibernate.query.sqm.tree.expression.SqmFunction;
import org.hibernate.query.sqm.tree.select.SqmQuerySpec;
import org.hibernate.query.sqm.tree.select.SqmSelectStatement;

/**
 * Where one run of a query must go.
 *
 * @param table the entity that the call is reported for
 * @param values those that the query requires of the entity's properties
 */
public record QueryReading(JpaTable table, Call call, Route route, Map<String, Object> values) {

    private QueryReading(JpaTable table, Call call, Route route) {
        this(table, call, route, Map.of());
    }

    /** Refuses a query that needs several shards and whose answers could not be merged. */
    public static QueryReading of(JpaUnit unit, AbstractSqmSelectionQuery<?> query, Sources sources, boolean write) {
        // Every shard has the reference tables, so they decide the route only if the query reads nothing else.
        boolean joinsKeyed = unit.calls.router().hasSeveralShards()
                && sources.free().stream().anyMatch(source -> source.table().isSpread());
        List<Source> deciding = sources.free().stream()
                .filter(source -> joinsKeyed
                        ? !unit.catalog.isReference(source.table().dataset())
                        : !source.table().is(Distribution.REFERENCE))
                .toList();
        deciding = deciding.isEmpty() ? sources.free().subList(0, 1) : deciding;
        List<QueryReading> all =
                deciding.stream().map(source -> of(unit, query, source, write)).toList();
        QueryReading first = all.get(0);
        boolean alone =
                all.size() == 1 && sources.obstacle() == null && isMainRoot(deciding.get(0), query.getSqmStatement());
        if (alone) {
            // Only Spring's transactions say which shard they have written to.
            boolean mayNarrow =
                    !write && (SqlTransactions.isActive() || !query.getSession().isTransactionInProgress());
            return mayNarrow
                    ? new QueryReading(
                            first.table, first.call, unit.calls.byUniqueValue(first.table, first.route, first.values))
                    : first;
        }
        // A source that can match no row gives the same answer on every shard.
        List<Route> routes = all.stream()
                .map(QueryReading::route)
                .filter(route -> route.targeting() != Route.Targeting.EMPTY)
                .toList();
        if (routes.stream().flatMap(route -> route.shards().stream()).distinct().count() <= 1) {
            // Only onShard takes a home entity to another shard, whose copy of its table is usually empty.
            if (all.stream().anyMatch(each -> each.table.isSpread())) {
                all.stream()
                        .filter(each ->
                                each.table.is(Distribution.HOME) && each.route.targeting() == Route.Targeting.SHARD)
                        .forEach(each -> unit.catalog.requireCopies(each.table.dataset(), each.route.shards()));
            }
            return routes.isEmpty()
                    ? new QueryReading(
                            first.table,
                            first.call,
                            new Route(first.route.topology(), first.route.shards(), Route.Targeting.SHARD, null))
                    : new QueryReading(first.table, first.call, routes.get(0));
        }
        for (QueryReading each : all) {
            if (!each.table.isSpread()) {
                throw new RoutingException("This query combines partitioned entities with "
                        + each.table.dataset().label()
                        + ", whose rows are on the home shard alone. Ask for them in a query of their own.");
            }
        }
        throw Unmergeable.because(Objects.requireNonNullElse(
                sources.obstacle(),
                "has a join, a union or a subquery whose rows neither an association nor the key ties to the others"));
    }

    private static QueryReading of(JpaUnit unit, AbstractSqmSelectionQuery<?> query, Source source, boolean write) {
        JpaTable table = source.table();
        WhereClause where = new WhereClause(table, source.from(), query);
        Condition condition = source.conditions().stream().map(where::read).reduce(Condition.NONE, Condition::and);
        Call call = Call.on(
                table.dataset(), operation(query.getSqmStatement(), write), write, () -> condition.shape(table));
        Route route = unit.calls.route(table, condition.filter());
        return new QueryReading(
                table,
                call,
                route.isSingle() ? route : new Anchors(unit, query).narrow(source, call, route),
                condition.values());
    }

    @SuppressWarnings("ReferenceEquality") // Two roots of one entity are equal, but stand for different rows.
    private static boolean isMainRoot(Source source, SqmStatement<?> statement) {
        return statement instanceof SqmDeleteOrUpdateStatement<?> change
                ? change.getTarget() == source.from()
                : statement instanceof SqmSelectStatement<?> select
                        && select.getQueryPart() instanceof SqmQuerySpec<?> spec
                        && !spec.getRootList().isEmpty()
                        && spec.getRootList().get(0) == source.from();
    }

    private static String operation(SqmStatement<?> statement, boolean write) {
        if (write) {
            return statement instanceof SqmDeleteStatement<?> ? "delete" : "update";
        }
        return statement instanceof SqmSelectStatement<?> select
                        && select.getQueryPart().getFirstQuerySpec().getSelection() instanceof SqmFunction<?> function
                        && function.getFunctionName().equals("count")
                ? "count"
                : "find";
    }
}
