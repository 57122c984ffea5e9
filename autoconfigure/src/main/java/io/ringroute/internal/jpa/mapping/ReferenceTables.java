package io.ringroute.internal.jpa.mapping;

import io.ringroute.RoutingException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scope;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The rules for an entity that has no key, but that partitioned ones refer to: every shard has a copy of its rows. */
public final class ReferenceTables {

    private ReferenceTables() {}

    /** Any copy will do, so a read goes where the caller works already. */
    public static Route route(Router router, @Nullable Scope scope, @Nullable String transactionShard) {
        Route home = router.routeUnkeyed(scope);
        Key key = scope == null ? null : scope.key();
        if (home.targeting() == Route.Targeting.SHARD || (transactionShard == null && key == null)) {
            return home;
        }
        String shard = transactionShard != null
                ? transactionShard
                : home.topology()
                        .placement()
                        .ownersOf(Objects.requireNonNull(key).text())
                        .get(0);
        return new Route(home.topology(), List.of(shard), Route.Targeting.SHARD, null);
    }

    /** Refuses a write that would leave the other copies behind, unless the caller has named the shard. */
    public static void checkWrite(Router router, @Nullable Scope scope, Dataset entity) {

        if (router.hasSeveralShards() && (scope == null || scope.shard() == null)) {
            throw new RoutingException(
                    "Partitioned entities refer to " + entity.label()
                            + ", so every shard has a copy of its rows, and this write would change only one. Use a migration, or run"
                            + " the whole transaction in Partitions.onEachShard(...). Or refer to it by id, and it will live on the home shard alone.");
        }
    }
}
