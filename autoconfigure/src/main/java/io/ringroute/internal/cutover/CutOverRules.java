package io.ringroute.internal.cutover;

import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.placement.TransitionalPlacement;
import java.util.Objects;

/** Says which routes a move concerns. The {@link CutOverGate} acts on the answers. */
public final class CutOverRules {
    private CutOverRules() {}

    /** A SQL shard cannot hide orphans, so a scatter waits whenever some may be committed there. */
    static boolean mustWait(Store store, Route route, Topology topology, ChunkMove move) {
        boolean orphansShow = store == Store.JDBC
                && move.has(ChunkMove.Flag.SQL_SURPLUS)
                && !move.keys().isEmpty()
                && isBroad(route, topology)
                && route.shards().contains(move.orphans());
        return (move.phase() == ChunkMove.Phase.FROZEN || orphansShow) && touches(route, topology, move);
    }

    static boolean isInTheWay(RouteLock.LockedRoute locked, Topology topology, ChunkMove move) {
        return locked.version() < move.since() && touches(locked.route(), topology, move);
    }

    private static boolean touches(Route route, Topology topology, ChunkMove move) {
        if (move.start() == move.end()
                || (!route.shards().contains(move.source()) && !route.shards().contains(move.target()))) {
            return false;
        }
        String key = route.key();
        if (key == null) {
            return true;
        }
        if (!move.merging().isEmpty()) {
            return topology.transitional().isSplit(key) || move.merging().contains(new RecordKey(key, null));
        }
        return topology.transitional().isSplit(key)
                ? topology.placement().ownersOf(key).containsAll(move.shards())
                : topology.transitional().isIn(move, new RecordKey(key, null));
    }

    /** Whether the route may see records of more than one key, or than one split key. */
    public static boolean isBroad(Route route, Topology topology) {
        TransitionalPlacement transitional = topology.placement().transitional();
        return route.key() == null || (transitional != null && transitional.isSplit(route.key()));
    }

    /** A snapshot from before a cut-over shows the data where it was then. */
    static void checkSnapshot(RouteLock routeLock, Store store, Route route) {
        Topology then = routeLock.snapshotFor(store, route);
        Topology now = route.topology();
        if (then == null || sameData(then, now)) {
            return;
        }
        String key = route.key();
        boolean moved = (key == null || isBroad(route, now) || isBroad(route, then))
                ? !CutOverGate.same(then.placement(), now.placement())
                        || (then.move() != null && isCleaningUp(then.move()))
                : !then.placement().ownersOf(key).equals(now.placement().ownersOf(key));
        if (moved) {
            routeLock.revoke("A rebalance has moved data that this transaction needs since the transaction began.");
            routeLock.check();
        }
    }

    private static boolean isCleaningUp(ChunkMove move) {
        return move.phase() == ChunkMove.Phase.CLEANING || move.phase() == ChunkMove.Phase.UNDOING;
    }

    static boolean sameData(Topology one, Topology other) {
        return CutOverGate.same(one.placement(), other.placement())
                && (CutOverGate.same(one, other) || Objects.equals(one.move(), other.move()));
    }
}
