package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Reads each text once. A text that has been seen costs one look-up in a map, and takes no lock.
 *
 * <p>The cache is bounded by weight. A new reading waits in a queue of its own, and leaves the cache from there unless it
 * is used again. So statements with inlined literals push out only each other. The others are dropped by the clock
 * algorithm when they take more than their share.
 */
public final class Readings {

    public static final long CAPACITY = 32L << 20;

    private static final class Entry {
        final Reading reading;
        final long version;
        final long weight;
        volatile boolean used;

        Entry(Reading reading, long version) {
            this.reading = reading;
            this.version = version;
            weight = reading.weight();
        }
    }

    private final SqlCatalog catalog;
    private final long capacity;
    private final Map<String, Entry> entries = new ConcurrentHashMap<>();
    private final Queue<Entry> fresh = new ArrayDeque<>();
    private final Queue<Entry> proven = new ArrayDeque<>();
    private long freshWeight;
    private long provenWeight;

    public Readings(SqlCatalog catalog) {
        this(catalog, CAPACITY);
    }

    Readings(SqlCatalog catalog, long capacity) {
        this.catalog = catalog;
        this.capacity = capacity;
    }

    /** Never throws for what the text holds: see {@link StatementKind#UNREADABLE}. */
    public Reading of(String text) {
        long version = catalog.version();
        Entry entry = entries.get(text);
        if (entry != null && entry.version == version) {
            if (!entry.used) {
                entry.used = true;
            }
            return entry.reading;
        }
        // Outside any lock, since the catalog may ask a database. Threads that race read the text once each.
        Entry made = new Entry(Reading.of(text, catalog), version);
        if (made.reading.isLasting() && made.weight <= capacity / 2) {
            add(made);
        }
        return made.reading;
    }

    private synchronized void add(Entry made) {
        entries.put(made.reading.text(), made);
        fresh.add(made);
        freshWeight += made.weight;
        // The count ends the loop even if other threads keep using every entry.
        for (int chances = fresh.size() + proven.size(); freshWeight + provenWeight > capacity; chances--) {
            boolean ofProven = fresh.isEmpty() || provenWeight > capacity * 3 / 4;
            Entry oldest = (ofProven ? proven : fresh).remove();
            provenWeight -= ofProven ? oldest.weight : 0;
            freshWeight -= ofProven ? 0 : oldest.weight;
            if (oldest.used && chances > 0) {
                oldest.used = false;
                proven.add(oldest);
                provenWeight += oldest.weight;
            } else {
                entries.remove(oldest.reading.text(), oldest);
            }
        }
    }

    /** The weight of the readings that are kept. */
    synchronized long weight() {
        return freshWeight + provenWeight;
    }
}
