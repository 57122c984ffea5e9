package io.ringroute.internal.placement;

import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.RecordKey;
import java.util.Collection;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** One immutable snapshot of routing: the record, and the placement built from it. */
public record Topology(TopologyRecord record, Placement placement) {

    public long version() {
        return record.version();
    }

    public String home() {
        return record.home();
    }

    public @Nullable KeyDefinition keyOf(Store store, String dataset) {
        return record.keys().get(TopologyRecord.keyId(store, dataset));
    }

    /** Every partitioned collection or table of the store, by the name or pattern under which it is recorded. */
    public SortedMap<String, KeyDefinition> keysOf(Store store) {
        String prefix = TopologyRecord.keyId(store, "");
        SortedMap<String, KeyDefinition> keys = new TreeMap<>();
        record.keys().forEach((id, key) -> {
            if (id.startsWith(prefix)) {
                keys.put(id.substring(prefix.length()), key);
            }
        });
        return keys;
    }

    public boolean isRebalancing() {
        return record.transition() != null && record.transition().isActive();
    }

    public @Nullable ChunkMove move() {
        Transition transition = record.transition();
        return transition == null ? null : transition.move();
    }

    /** The keys of the shard's orphans: records that a move has copied but that the shard does not serve. Null if there are none. */
    public @Nullable ChunkKeys orphansOn(String shard) {
        ChunkMove move = move();
        return move == null || move.keys().isEmpty() || !move.orphans().equals(shard) ? null : chunkKeys(move.keys());
    }

    /** Throws unless a rebalance has begun. */
    public ChunkKeys chunkKeys(Collection<RecordKey> keys) {
        return new ChunkKeys(Set.copyOf(keys), transitional()::isSplit);
    }

    /** Throws unless a rebalance has begun. */
    public TransitionalPlacement transitional() {
        return Objects.requireNonNull(placement.transitional(), "No rebalance is under way.");
    }
}
