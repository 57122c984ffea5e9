package io.ringroute.internal.routing;

import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.Crossing;
import io.ringroute.internal.placement.Move;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import java.util.Objects;

/** Says which routes a move concerns. The {@link Gate} acts on the answers. */
public final class CutOverRules {
    private CutOverRules() {}

    /** A SQL shard cannot hide a surplus, so a scatter waits whenever one may be committed there. */
    static boolean mustWait(Store store, Route route, Topology topology, Move move) {
        boolean surplusShows = store == Store.JDBC
                && move.has(Move.Flag.SQL_SURPLUS)
                && !move.keys().isEmpty()
                && isBroad(route, topology)
                && route.shards().contains(move.surplus());
        return (move.phase() == Move.Phase.FROZEN || surplusShows) && touches(route, topology, move);
    }

    static boolean isInTheWay(Hold.Claim claim, Topology topology, Move move) {
        return claim.version() < move.since() && touches(claim.route(), topology, move);
    }

    private static boolean touches(Route route, Topology topology, Move move) {
        if (move.start() == move.end()
                || (!route.shards().contains(move.source()) && !route.shards().contains(move.target()))) {
            return false;
        }
        String key = route.key();
        if (key == null) {
            return true;
        }
        if (!move.merging().isEmpty()) {
            return topology.crossing().isSplit(key) || move.merging().contains(new RecordKey(key, null));
        }
        return topology.crossing().isSplit(key)
                ? topology.placement().ownersOf(key).containsAll(move.shards())
                : topology.crossing().isIn(move, new RecordKey(key, null));
    }

    /** Whether the route may see records of more than one parcel. */
    public static boolean isBroad(Route route, Topology topology) {
        Crossing crossing = topology.placement().crossing();
        return route.key() == null || (crossing != null && crossing.isSplit(route.key()));
    }

    /** A snapshot from before a cut-over shows the data where it was then. */
    static void checkSnapshot(Hold hold, Store store, Route route) {
        Topology then = hold.snapshotFor(store, route);
        Topology now = route.topology();
        if (then == null || sameData(then, now)) {
            return;
        }
        String key = route.key();
        boolean moved = (key == null || isBroad(route, now) || isBroad(route, then))
                ? !Gate.same(then.placement(), now.placement()) || (then.move() != null && isCleaningUp(then.move()))
                : !then.placement().ownersOf(key).equals(now.placement().ownersOf(key));
        if (moved) {
            hold.revoke("A rebalance has moved data that this transaction needs since the transaction began.");
            hold.check();
        }
    }

    private static boolean isCleaningUp(Move move) {
        return move.phase() == Move.Phase.CLEANING || move.phase() == Move.Phase.UNDOING;
    }

    static boolean sameData(Topology one, Topology other) {
        return Gate.same(one.placement(), other.placement())
                && (Gate.same(one, other) || Objects.equals(one.move(), other.move()));
    }
}
