package io.ringroute.internal.mongodb.plan.read;

import com.mongodb.client.model.Collation;
import io.ringroute.internal.mongodb.plan.Plan;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.plan.join.Joins;
import io.ringroute.internal.mongodb.request.FilterProbe;
import io.ringroute.internal.mongodb.request.Query;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import java.util.function.Function;
import org.bson.BsonDocument;
import org.bson.conversions.Bson;
import org.jspecify.annotations.Nullable;

/**
 * A find, count or distinct that has its tenant filter, and has been routed and admitted.
 *
 * @param collation the collation in force, which is the query's or else the collection's
 */
record Read(Planning planning, Query query, @Nullable Collation collation, Call call, Route route) {

    static Read of(Planning planning, @Nullable Object givenFilter, @Nullable Object givenCollation) {
        if (givenFilter instanceof FilterProbe probe) {
            probe.arrivedIn(planning.request);
        }
        Collation collation = planning.collation(givenCollation);
        BsonDocument filter = new Joins(planning, collation != null).limitToTenant(planning.document(givenFilter));
        Call call = planning.call(false, filter);
        Query query = new Query(filter, (Collation) givenCollation, (Bson) planning.request.valueOf("let"));
        return new Read(
                planning, query, collation, call, planning.admit(call, planning.route(filter, collation != null)));
    }

    boolean needsMerge() {
        return !route.isSingle() && !planning.request.isPinnedToOneShard();
    }

    /** The plan of a read that needs no merge. The function gives the request with another filter. */
    Plan onOneShard(Function<BsonDocument, Request> withFilter, boolean loadsDocuments) {
        return route.isSingle()
                ? planning.direct(call, route, withFilter.apply(query.filter()), loadsDocuments)
                : planning.onTheShardThatMatches(call, route, query, withFilter, loadsDocuments);
    }
}
