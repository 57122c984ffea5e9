package io.ringroute.internal.insight.load;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * Counts the most frequent keys in fixed memory, with no lock and no allocation.
 *
 * <p>A key hashes to a set of eight slots. It adds one to its own slot if it has one. Otherwise it takes one from the
 * set's smallest count, and takes the slot when that runs out, as in the Misra-Gries summary. Rare keys thus fight over
 * the smallest slot and leave frequent ones alone. A slot is one long, the key's hash above its count, so a race costs a
 * single count. Threads are spread over several tables, so that they seldom share a hot key's cache line.
 */
final class KeySketch {

    private static final int WAYS = 8;
    private static final int SET_BITS = 9;
    private static final int TABLE = WAYS << SET_BITS;

    private final int tables =
            Integer.highestOneBit(Math.min(8, Runtime.getRuntime().availableProcessors()));
    private final AtomicLongArray slots = new AtomicLongArray(tables * TABLE);
    private final AtomicReferenceArray<@Nullable String> keys = new AtomicReferenceArray<>(tables * TABLE);

    @SuppressWarnings("deprecation") // Thread.threadId() needs Java 19.
    void add(String key) {
        int hash = key.hashCode();
        int table = (int) Thread.currentThread().getId() & (tables - 1);
        int first = table * TABLE + ((hash * 0x9E3779B9) >>> (Integer.SIZE - SET_BITS)) * WAYS;
        int weakest = first;
        long weakestSlot = Integer.MAX_VALUE;
        for (int i = first; i < first + WAYS; i++) {
            long slot = slots.get(i);
            if (hashOf(slot) == hash && key.equals(keys.get(i))) {
                slots.getAndIncrement(i);
                return;
            }
            if (countOf(slot) < countOf(weakestSlot)) {
                weakest = i;
                weakestSlot = slot;
            }
        }
        if (countOf(weakestSlot) > 1) {
            slots.compareAndSet(weakest, weakestSlot, weakestSlot - 1);
        } else if (slots.compareAndSet(weakest, weakestSlot, (long) hash << Integer.SIZE | 1)) {
            keys.lazySet(weakest, key);
        }
    }

    Map<String, Long> read(boolean reset) {
        Map<String, Long> counts = new HashMap<>();
        for (int i = 0; i < slots.length(); i++) {
            String key = keys.get(i);
            long slot = reset && slots.get(i) != 0 ? slots.getAndSet(i, 0) : slots.get(i);
            if (key != null && countOf(slot) > 0 && key.hashCode() == hashOf(slot)) {
                counts.merge(key, (long) countOf(slot), Long::sum);
            }
        }
        return counts;
    }

    private static int hashOf(long slot) {
        return (int) (slot >>> Integer.SIZE);
    }

    private static int countOf(long slot) {
        return (int) slot;
    }
}
