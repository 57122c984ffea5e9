package io.ringroute.internal.mongodb.driver;

import io.ringroute.internal.mongodb.plan.Plan;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.plan.aggregate.AggregatePlanner;
import io.ringroute.internal.mongodb.plan.command.CommandPlanner;
import io.ringroute.internal.mongodb.plan.command.SchemaPlanner;
import io.ringroute.internal.mongodb.plan.read.CountPlanner;
import io.ringroute.internal.mongodb.plan.read.FindPlanner;
import io.ringroute.internal.mongodb.plan.read.UniqueReads;
import io.ringroute.internal.mongodb.plan.write.BatchPlanner;
import io.ringroute.internal.mongodb.plan.write.ReferenceWrites;
import io.ringroute.internal.mongodb.plan.write.UniqueWrites;
import io.ringroute.internal.mongodb.plan.write.WritePlanner;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.mongodb.routing.RequestLock;

/** Picks the planner for a request, for the blocking and the reactive driver alike. */
final class Planners {

    private Planners() {}

    /** Throws {@link RequestLock.Wait} if the request must be planned again later. */
    static Plan plan(MongoRouter mongo, Request request, RequestLock lock) {
        Planning planning = new Planning(mongo, request, lock);
        Plan plan = switch (request.operation()) {
            case FIND -> UniqueReads.plan(planning, new FindPlanner(planning, request)::plan);
            case COUNT -> UniqueReads.plan(planning, new CountPlanner(planning, request)::count);
            case DISTINCT -> new CountPlanner(planning, request).distinct();
            case AGGREGATE -> new AggregatePlanner(planning).plan();
            case INSERT -> UniqueWrites.plan(planning, each -> new WritePlanner(each).insert());
            case CHANGE -> UniqueWrites.plan(planning, each -> new WritePlanner(each).change());
            case BATCH -> UniqueWrites.plan(planning, each -> new BatchPlanner(each).plan());
            case ADD_SCHEMA -> new SchemaPlanner(planning, request).add();
            case CHANGE_SCHEMA -> new SchemaPlanner(planning, request).change();
            case LIST -> new SchemaPlanner(planning, request).list();
            case COMMAND -> new CommandPlanner(planning, request).command();
            case WHOLE -> new CommandPlanner(planning, request).whole();
            case SETTING, DERIVE ->
                throw new IllegalStateException(request.call().name() + " needs no plan.");
        };
        return ReferenceWrites.around(planning, plan);
    }
}
