package io.ringroute.internal.placement;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Saves hashing a key again, which one call may need several times: for the log's context, for its route and for its
 * entity. It has a fixed size and no lock. Races are harmless, since entries are immutable and a placement's answers
 * never change.
 */
final class RecentOwners {

    private static final int BITS = 13;
    private static final int LONGEST_KEY = 128;

    private record Entry(int hash, String key, List<String> owners) {}

    private final @Nullable Entry[] slots = new Entry[1 << BITS];

    @Nullable
    List<String> get(String key) {
        int hash = key.hashCode();
        int slot = slotOf(hash);
        List<String> owners = ownersIn(slot, hash, key);
        return owners != null ? owners : ownersIn(slot + 1, hash, key);
    }

    private @Nullable List<String> ownersIn(int slot, int hash, String key) {
        Entry entry = slots[slot];
        return entry != null && entry.hash() == hash && entry.key().equals(key) ? entry.owners() : null;
    }

    void put(String key, List<String> owners) {
        // A key in a query is not checked against the limit, and must not make this hold much memory.
        if (key.length() <= LONGEST_KEY) {
            int slot = slotOf(key.hashCode());
            slots[slot + 1] = slots[slot];
            slots[slot] = new Entry(key.hashCode(), key, owners);
        }
    }

    /** The first of a pair, so that two keys which collide do not keep evicting each other. */
    private static int slotOf(int hash) {
        return ((hash * 0x9E3779B9) >>> (Integer.SIZE - BITS)) & ~1;
    }
}
