package io.ringroute.internal.jpa.query.read;

import io.ringroute.internal.jpa.event.SessionOrigins;
import io.ringroute.internal.jpa.unit.JpaTable;
import io.ringroute.internal.jpa.unit.JpaUnit;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.relational.IdLookup;
import io.ringroute.internal.relational.KeyConditions;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.routing.Call;
import java.util.List;
import org.hibernate.query.sqm.internal.AbstractSqmSelectionQuery;
import org.hibernate.query.sqm.tree.domain.SqmPath;
import org.hibernate.query.sqm.tree.expression.SqmExpression;
import org.jspecify.annotations.Nullable;

/** Routes a query that names no key by a record that it does name: by id, or as an associated entity. */
final class Anchors {

    private final JpaUnit unit;
    private final ShardCalls calls;
    private final AbstractSqmSelectionQuery<?> query;

    Anchors(JpaUnit unit, AbstractSqmSelectionQuery<?> query) {
        this.unit = unit;
        this.calls = unit.calls;
        this.query = query;
    }

    @SuppressWarnings("ReferenceEquality") // Two roots of one entity are equal, but stand for different rows.
    Route narrow(Sources.Source source, Call call, Route route) {
        for (List<SqmExpression<?>> sides : Sources.equations(source.conditions())) {
            Object value = GivenValues.of(sides.get(1), query);
            if (Sources.originOf(sides.get(0)) == source.from() && value != null && value != GivenValues.UNKNOWN) {
                SqmPath<?> path = (SqmPath<?>) sides.get(0);
                Route narrowed = byKey(path, value);
                // Looking for an id costs as much as a scatter, so it pays only in a transaction, which can then write
                // or lock.
                narrowed = narrowed == null && calls.scatters().joinsTransaction()
                        ? byId(path, value, call, route)
                        : narrowed;
                if (narrowed != null) {
                    return narrowed;
                }
            }
        }
        return route;
    }

    private @Nullable Route byKey(SqmPath<?> path, Object value) {
        JpaTable owner = unit.spreadTable(path.getLhs());
        if (owner == null || !owner.isPartitioned()) {
            return null;
        }
        Route route = calls.route(
                owner, new KeyConditions(owner, path.getReferencedPathSource().getPathName()).equalTo(value));
        return route.isSingle() ? route : null;
    }

    private @Nullable Route byId(SqmPath<?> path, Object value, Call call, Route route) {
        JpaTable table = unit.identified(path);
        Object id = table != null && table.type().isInstance(value)
                ? unit.hibernate().getPersistenceUnitUtil().getIdentifier(value)
                : value;
        if (table == null || id == null) {
            return null;
        }
        String bound = calls.boundShard();
        // An entity that the session has read beside the transaction is not on the transaction's shard.
        return bound != null && table.isIn(query.getSession(), id) && !SessionOrigins.spansShards(query.getSession())
                ? new Route(route.topology(), List.of(bound), Route.Targeting.SHARD, null)
                : new IdLookup(calls, table).narrow(call, route, List.of(id));
    }
}
