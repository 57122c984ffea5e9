package io.ringroute.internal.routing;

import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Topology;
import org.jspecify.annotations.Nullable;

/**
 * The routes of recent keys under one topology. It saves hashing a key again, which one call may need several times:
 * for the log's context, for its route and for its entity. It has a fixed size and no lock. Races are harmless, since
 * routes are immutable and a topology's answers never change.
 */
final class RecentRoutes {
    private static final int BITS = 13;

    /** A key in a query is not checked against the limit, and must not make this hold much memory. */
    private static final int LONGEST_KEY = 128;

    final Topology topology;
    private final @Nullable Route[] slots = new Route[1 << BITS];

    RecentRoutes(Topology topology) {
        this.topology = topology;
    }

    Route of(String key) {
        // Each key has a pair of slots, so that two which collide do not keep evicting each other.
        int slot = ((key.hashCode() * 0x9E3779B9) >>> (Integer.SIZE - BITS)) & ~1;
        Route newer = slots[slot];
        if (newer != null && key.equals(newer.key())) {
            return newer;
        }
        Route older = slots[slot + 1];
        if (older != null && key.equals(older.key())) {
            return older;
        }
        Route route = new Route(topology, topology.placement().ownersOf(key), Route.Targeting.KEYED, key);
        if (key.length() <= LONGEST_KEY && !topology.placement().isUsersOwn()) {
            slots[slot + 1] = newer;
            slots[slot] = route;
        }
        return route;
    }
}
