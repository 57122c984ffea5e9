package io.ringroute.internal.rebalance.mover;

import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.placement.TransitionalPlacement;
import java.util.HashSet;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/** The keys that a leg has yet to move, in order of position. It keeps the first so many, and is then filled again. */
final class KeyQueue {

    private static final int CAPACITY = 100_000;

    /** The keys of one range, that range's end, and how many records the keys were seen to have. */
    record Chunk(long end, Set<RecordKey> keys, long records) {}

    /** Keys that share a position, which is all but always one, and their records. */
    private static final class Slot {
        final Set<RecordKey> keys = new HashSet<>(2);
        long records;
    }

    private final NavigableMap<Long, Slot> slots = new TreeMap<>();
    private long start;

    /** Nothing is known from this position on. */
    private long horizon;

    /** Takes keys from now on whose positions are in this range. */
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

    /** Takes at least one key, if there is any, however large it is. */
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
