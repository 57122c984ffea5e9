package io.ringroute.internal.mongodb.plan.read;

import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.plan.join.Joins;
import io.ringroute.internal.mongodb.request.FilterProbe;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import org.bson.BsonDocument;
import org.jspecify.annotations.Nullable;

/**
 * A find, count or distinct that has its tenant filter, and has been routed and admitted.
 *
 * @param collation the collation in force, if any
 */
record Read(BsonDocument filter, @Nullable BsonDocument collation, Call call, Route route) {

    static Read of(Planning planning, @Nullable Object givenFilter, @Nullable Object givenCollation) {
        if (givenFilter instanceof FilterProbe probe) {
            probe.arrivedIn(planning.request);
        }
        BsonDocument collation = planning.collation(givenCollation);
        BsonDocument filter = new Joins(planning, collation != null).limitToTenant(planning.document(givenFilter));
        Call call = planning.call(false, filter);
        return new Read(filter, collation, call, planning.admit(call, planning.route(filter, collation != null)));
    }
}
