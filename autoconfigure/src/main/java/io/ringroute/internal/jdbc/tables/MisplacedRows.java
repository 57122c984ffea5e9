package io.ringroute.internal.jdbc.tables;

import io.ringroute.RoutingException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.placement.Transition;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** The rows of a table that was given its key late, which lie on other shards than their keys' until a rebalance. */
final class MisplacedRows {

    private static final Log LOG = LogFactory.getLog(MisplacedRows.class);

    private record Misplacement(String holder, String owner) {}

    private final SqlShardStore store;
    private final SqlRouter router;
    private final Map<String, Set<Misplacement>> byTable = new ConcurrentHashMap<>();

    MisplacedRows(SqlShardStore store, SqlRouter router) {
        this.store = store;
        this.router = router;
    }

    /** Reads the table's keys on each shard that is up, and returns the shards that hold misplaced rows. */
    List<String> find(Dataset table, Topology topology) {
        if (!topology.record().usesSeveralShards() || isPastRepair(topology)) {
            return List.of();
        }
        Set<Misplacement> found = ConcurrentHashMap.newKeySet();
        for (String shard : topology.record().shardsInUse()) {
            if (router.isUp(shard) && store.holdsData(shard, table.name())) {
                store.forEachVisibleKey(shard, table.name(), Objects.requireNonNull(table.key()), key -> {
                    String owner = key == null ? shard : topology.placement().ownerOf(key.key(), key.split());
                    if (!owner.equals(shard)) {
                        found.add(new Misplacement(shard, owner));
                    }
                });
            }
        }
        found.stream().findAny().ifPresent(any -> {
            LOG.warn(describe(table, any));
            byTable.put(table.name(), found);
        });
        return found.stream().map(Misplacement::holder).distinct().toList();
    }

    /** Refuses a route to stored rows that would miss some. */
    void requireNone(Dataset table, Route route) {
        Set<Misplacement> found = byTable.get(table.name());
        if (found == null || route.targeting() == Route.Targeting.SHARD || route.targeting() == Route.Targeting.EMPTY) {
            return;
        }
        for (Misplacement each : found) {
            if (route.shards().contains(each.owner)
                    && !route.shards().contains(each.holder)
                    && route.topology().record().orphaned().contains(each.holder)
                    && !isPastRepair(route.topology())) {
                throw new RoutingException(describe(table, each));
            }
        }
    }

    /** A rebalance merges misplaced rows before it moves any key. */
    private static boolean isPastRepair(Topology topology) {
        Transition transition = topology.record().transition();
        return transition != null && transition.pairs().stream().anyMatch(pair -> pair.high() > 0);
    }

    private static String describe(Dataset table, Misplacement rows) {
        return "'" + table.label() + "' has rows on shard '" + rows.holder + "' that its key in ringroute.jdbc.tables"
                + " puts on '" + rows.owner + "'. SQL that would miss them is refused until they have been moved:"
                + " POST to /actuator/partitions/rebalance.";
    }
}
