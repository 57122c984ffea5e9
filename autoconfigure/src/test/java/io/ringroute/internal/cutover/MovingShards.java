package io.ringroute.internal.cutover;

import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.ChunkMove;
import io.ringroute.internal.placement.PlacementRules;
import io.ringroute.internal.placement.Placements;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.ShardPair;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import io.ringroute.internal.placement.Transition;
import io.ringroute.internal.topology.ShardAddress;
import io.ringroute.internal.topology.ShardRegistry;
import io.ringroute.internal.topology.ShardStore;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.internal.topology.WantedTopology;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** An instance whose record is in memory, during a rebalance that moves the key "moving" from s0 to s1. */
final class MovingShards implements ShardStore, AutoCloseable {

    private static final PlacementRules BEFORE = rules("s0");
    private static final PlacementRules AFTER = rules("s1");

    private final Map<String, String> records = new ConcurrentHashMap<>();
    final TopologyKeeper keeper;

    MovingShards() {
        ShardAddress none = new ShardAddress(null, null);
        keeper = new TopologyKeeper(
                new ShardRegistry(Map.of("s0", none, "s1", none, "s2", none)),
                List.of(this),
                new WantedTopology(BEFORE, null, true, false),
                new Placements(null, null));
    }

    private static PlacementRules rules(String ownerOfMoving) {
        return new PlacementRules(
                new TreeMap<>(Map.of("s0", 1, "s1", 1, "s2", 1)),
                8,
                "md5",
                new TreeMap<>(Map.of("moving", ownerOfMoving, "staying", "s0", "elsewhere", "s2")),
                new TreeMap<>(),
                null,
                null);
    }

    /** Announces the next step of the move, as a mover does. */
    Topology enter(ChunkMove.Phase phase, ChunkMove.Flag... flags) {
        long moved = phase == ChunkMove.Phase.CLEANING ? ShardPair.END : 0;
        return keeper.change(record -> record.withTransition(new Transition(
                AFTER,
                List.of(new ShardPair("s0", "s1", 0, moved)),
                new ChunkMove(
                        "s0",
                        "s1",
                        0,
                        ShardPair.END,
                        phase,
                        Set.of(flags),
                        Set.of(new RecordKey("moving", null)),
                        Set.of(),
                        record.version() + 1),
                new Transition.Control(Transition.State.RUNNING, false, 0, 1, ""),
                new Transition.Progress(0, 1, 0, 0))));
    }

    Route routeOf(String key) {
        Topology now = keeper.current();
        return new Route(now, now.placement().ownersOf(key), Route.Targeting.KEYED, key);
    }

    Route scatter() {
        return new Route(keeper.current(), List.of("s0", "s1", "s2"), Route.Targeting.SCATTER, null);
    }

    @Override
    public Store kind() {
        return Store.JDBC;
    }

    @Override
    public Set<String> shards() {
        return Set.of("s0", "s1", "s2");
    }

    @Override
    public String readRecord(String shard) {
        return records.get(shard);
    }

    @Override
    public boolean writeRecord(String shard, long expectedVersion, long version, String text) {
        records.put(shard, text);
        return true;
    }

    @Override
    public String readHeartbeat(String shard) {
        return null;
    }

    @Override
    public void writeHeartbeat(String shard, String text) {}

    @Override
    public Set<String> populated(String shard) {
        return Set.of();
    }

    @Override
    public boolean holdsData(String shard, String dataset) {
        return false;
    }

    @Override
    public void forEachKey(String shard, String dataset, KeyDefinition key, Consumer<RecordKey> action) {}

    @Override
    public void prepare(String shard) {}

    @Override
    public void close() {
        keeper.close();
    }
}
