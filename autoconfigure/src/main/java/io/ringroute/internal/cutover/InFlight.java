package io.ringroute.internal.cutover;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * A set that every call joins and leaves, and that is seldom read. Joining takes one atomic write, to a cache line that
 * the thread shares with few others, and makes no garbage. An item never changes places, so a reader sees each one that
 * is there for the whole of its reading.
 */
public final class InFlight<T> {

    private static final int LINES = 64;
    private static final int SLOTS_IN_LINE = 16;
    private static final int OVERFLOW = -1;

    private final AtomicReferenceArray<@Nullable T> slots = new AtomicReferenceArray<>(LINES * SLOTS_IN_LINE);
    private final Set<T> overflow = ConcurrentHashMap.newKeySet();

    /** Returns the item's place, which {@link #remove} needs. */
    @SuppressWarnings("deprecation") // Thread.threadId() needs Java 19.
    public int add(T item) {
        int first = ((int) Thread.currentThread().getId() & (LINES - 1)) * SLOTS_IN_LINE;
        for (int place = first; place < first + SLOTS_IN_LINE; place++) {
            if (slots.get(place) == null && slots.compareAndSet(place, null, item)) {
                return place;
            }
        }
        overflow.add(item);
        return OVERFLOW;
    }

    /** On any thread. It does nothing if the item has already left. */
    public void remove(T item, int place) {
        if (place == OVERFLOW) {
            overflow.remove(item);
        } else {
            slots.compareAndSet(place, item, null);
        }
    }

    public List<T> list() {
        List<T> items = new ArrayList<>(overflow);
        for (int place = 0; place < slots.length(); place++) {
            T item = slots.get(place);
            if (item != null) {
                items.add(item);
            }
        }
        return items;
    }
}
