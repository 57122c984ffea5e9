package io.ringroute.internal.rebalance.mover;

import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.TransitionalPlacement;
import java.util.HashSet;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/**
 * The keys that a shard pair has yet to move, in order of position. To bound memory, the queue keeps only the lowest
 * positions, and the source is scanned again when those are used up.
 */
final class KeyQueue {

    private static final int CAPACITY = 100_000;

    /** The keys of a range of positions, the position after the range, and how many records the scan counted. */
    record Chunk(long end, Set<RecordKey> keys, long records) {}

    /** The keys at one position (nearly always a single key), and their number of records. */
    private static final class Slot {
        final Set<RecordKey> keys = new HashSet<>(2);
        long records;
    }

    private final NavigableMap<Long, Slot> slots = new TreeMap<>();
    private long start;

    /** The first position that the queue does not cover. */
    private long horizon;

    /** Empties the queue, which then accepts the keys whose positions are in this range. */
    void reset(long from, long until) {
        slots.clear();
        start = from;
        horizon = until;
    }

    boolean isExhausted() {
        return start >= horizon;
    }

    void offer(RecordKey chunkKey, long records) {
        long position = TransitionalPlacement.positionOf(chunkKey);
        if (position < start || position >= horizon) {
            return;
        }
        Slot slot = slots.computeIfAbsent(position, absent -> new Slot());
        slot.keys.add(chunkKey);
        slot.records += records;
        if (slots.size() > CAPACITY) {
            horizon = slots.pollLastEntry().getKey();
        }
    }

    /** Removes the next chunk. A key with more than {@code maxRecords} records makes a chunk of its own. */
    Chunk take(int maxKeys, long maxRecords) {
        Set<RecordKey> keys = new HashSet<>();
        long records = 0;
        while (!slots.isEmpty()
                && (keys.isEmpty()
                        || (keys.size() < maxKeys
                                && records + slots.firstEntry().getValue().records <= maxRecords))) {
            Slot slot = slots.pollFirstEntry().getValue();
            keys.addAll(slot.keys);
            records += slot.records;
        }
        start = slots.isEmpty() ? horizon : slots.firstKey();
        return new Chunk(start, keys, records);
    }
}
