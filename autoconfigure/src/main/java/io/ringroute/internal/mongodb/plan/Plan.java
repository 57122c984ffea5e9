package io.ringroute.internal.mongodb.plan;

import io.ringroute.internal.mongodb.key.CollectionKey;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.request.Results;
import io.ringroute.internal.mongodb.routing.OrphanFilter;
import io.ringroute.internal.mongodb.routing.RequestLock;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Call;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What to do for a request. A planner makes the plan without touching a database, and a runner carries it out. */
public sealed interface Plan {

    /**
     * Repeats a request on one shard with the caller's own driver, in the caller's session.
     *
     * @param loads the collection whose documents come back, if their keys are to be remembered for a later save
     */
    record Direct(
            Call call,
            Route route,
            Request request,
            @Nullable CollectionKey loads) implements Plan {

        /** Whether it only reads a collection of the home shard, which a transaction may do beside its own shard. */
        public boolean readsHome() {
            return route.targeting() == Route.Targeting.HOME
                    && switch (request.operation()) {
                        case FIND, COUNT, DISTINCT, AGGREGATE -> true;
                        default -> false;
                    };
        }

        /** The request as it is sent, with a filter that hides the shard's orphans. */
        public Request sent(RequestLock lock) {
            OrphanFilter orphans = lock.orphansOn(route.shard(), request.target());
            return orphans == null
                    ? request
                    : request.with(orphans.hideFrom(request.call(), route.targeting() == Route.Targeting.SHARD));
        }
    }

    /** Asks the shards something with the blocking driver and outside any session, to decide how to go on. */
    record Blocking(Supplier<Plan> next) implements Plan {}

    /** Merges results from the blocking driver, outside any session. */
    record Merged(Supplier<Results<@Nullable Object>> results) implements Plan {}

    record Done(@Nullable Object value) implements Plan {}

    /** Goes on from the single result, or the failure, of another plan. */
    record Then(Plan first, Function<@Nullable Object, Plan> onResult, Function<RuntimeException, Plan> onFailure)
            implements Plan {}

    static Plan compute(Supplier<@Nullable Object> work) {
        return new Blocking(() -> new Done(work.get()));
    }

    default Plan then(Function<@Nullable Object, Plan> onResult) {
        return new Then(this, onResult, failure -> {
            throw failure;
        });
    }

    default Plan recovering(Function<RuntimeException, Plan> onFailure) {
        return new Then(this, Done::new, onFailure);
    }
}
