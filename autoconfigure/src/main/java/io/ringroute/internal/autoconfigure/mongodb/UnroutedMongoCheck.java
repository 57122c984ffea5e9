package io.ringroute.internal.autoconfigure.mongodb;

import io.ringroute.internal.catalog.ScannedEntities;
import io.ringroute.internal.key.EntityKeys;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.List;
import java.util.stream.Stream;

/**
 * Refuses to leave MongoDB to Boot once its data is spread, since the application would see one database of several. An
 * instance that has no keyed document may do without MongoDB.
 */
public final class UnroutedMongoCheck {

    private UnroutedMongoCheck() {}

    public static void run(TopologyKeeper keeper, EntityKeys entityKeys, Stream<ScannedEntities> entities) {
        Topology topology = keeper.current();
        List<String> shards = topology.record().shardsInUse();
        if (shards.size() == 1
                || topology.keysOf(Store.MONGODB).isEmpty()
                || keeper.stores().stream().anyMatch(routed -> routed.kind() == Store.MONGODB)) {
            return;
        }
        ScannedEntities.in(Store.MONGODB, entities)
                .filter(type -> entityKeys.of(type) != null)
                .findFirst()
                .ifPresent(type -> {
                    throw new SetupException(
                            type.getSimpleName() + " has a partition key, and the MongoDB data is spread over " + shards
                                    + ", but this instance does not route MongoDB.",
                            "Set ringroute.shards.<name>.mongodb.uri for every shard.");
                });
    }
}
