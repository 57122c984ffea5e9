package io.ringroute.internal.jdbc.routing;

import io.ringroute.RoutingException;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.jdbc.routing.RoutingContext.Target;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scope;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Turns a statement's {@link Target} into a route under the current topology. */
final class StatementRouter {

    // Users set this warning's level by the logger's name.
    private static final Log LOG = LogFactory.getLog(SqlRouter.class);
    private static final String NO_KEY = "This SQL gives no partition key, so its shard is not known. Run it in"
            + " Partitions.run(key, ...), onShard(...) or onEachShard(...), or in a method with a @PartitionKey parameter."
            + " For a library's own tables, set ringroute.jdbc.unkeyed=home.";

    private final Router router;
    private final CutOverGate gate;
    private final AtomicBoolean warned = new AtomicBoolean();

    StatementRouter(Router router, CutOverGate gate) {
        this.router = router;
        this.gate = gate;
    }

    /** Routes the statement and locks the route, which may wait for a cut-over. Home tables never move. */
    Route lock(RouteLock routeLock, Target target, @Nullable Scope scope, @Nullable String boundShard) {
        Route route = route(target, scope, boundShard);
        return target == Target.HOME_TABLES || gate.tryLock(routeLock, Store.JDBC, route)
                ? route
                : gate.lock(routeLock, Store.JDBC, () -> route(target, scope, boundShard));
    }

    Route route(Target target, @Nullable Scope scope, @Nullable String boundShard) {
        return switch (target) {
            case SCOPE -> Objects.requireNonNull(router.routeByScope(scope));
            case HOME, HOME_TABLES -> router.routeUnkeyed(scope);
            case TRANSACTION ->
                new Route(router.topology(), List.of(Objects.requireNonNull(boundShard)), Route.Targeting.SHARD, null);
            case NO_KEY -> onlyShard();
            case PINNED_SHARD, FOLLOWED_TRANSACTION ->
                throw new IllegalArgumentException("The call around this statement has the route.");
        };
    }

    private Route onlyShard() {
        if (router.hasSeveralShards()) {
            throw new RoutingException(NO_KEY);
        } else if (!warned.get() && warned.compareAndSet(false, true)) {
            LOG.warn("With a second shard this will be refused, unless its text says where its rows are: " + NO_KEY);
        }
        return router.routeUnkeyed(null);
    }
}
