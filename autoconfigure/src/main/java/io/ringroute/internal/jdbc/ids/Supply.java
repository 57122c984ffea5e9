package io.ringroute.internal.jdbc.ids;

import io.ringroute.RoutingException;
import io.ringroute.internal.topology.Threads;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;

/** This instance's blocks of one counter. Ids come from memory, and the next block is leased before they run out. */
final class Supply {

    /** A block is sized to last about this long, which is how long an outage of the home shard goes unnoticed. */
    private static final long LASTS_NANOS = TimeUnit.MINUTES.toNanos(1);

    private static final long SMALLEST = 1000;
    private static final long LARGEST = 1_000_000;

    /** How many used blocks are remembered, so that their ids are known without asking the ledger. */
    private static final int REMEMBERED = 16;

    /** How long another instance is given to report an id that it has just given out. */
    private static final long REPORT_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(5 * Ids.TICK_MILLIS / 2);

    private final Leases leases;
    private final Runnable wake;

    /** Held while a block is leased. The monitor, which guards the blocks, is never held over a round trip. */
    private final ReentrantLock leasing = new ReentrantLock();

    /** The end of the last lease, and the shards that were down when it was to be copied. Guarded by {@link #leasing}. */
    private long mark;

    private Set<String> uncopied = Set.of();

    private final Deque<Block> held = new ArrayDeque<>();
    private final Deque<Block> used = new ArrayDeque<>();
    private long left;
    private long top;
    private long size;
    private long leasedAt;
    private long takenSinceLease;

    /** An id that is below this entry's mark and in none of its blocks is never given out again. */
    private volatile Ledger.Entry seen = new Ledger.Entry(0, new TreeMap<>());

    private volatile Counter counter;

    /** @param wake has {@link #maintain} run soon, on another thread */
    Supply(Counter counter, Leases leases, Runnable wake) {
        this.counter = counter;
        this.leases = leases;
        this.wake = wake;
    }

    /** A change of the schema may change a counter's columns and its limit. */
    @SuppressWarnings("ReferenceEquality") // Saves a write for each id.
    void use(Counter latest) {
        if (counter != latest) {
            counter = latest;
        }
    }

    /** The first of so many ids in a row. */
    long take(long count) {
        long id = poll(count);
        if (id == 0) {
            leasing.lock();
            try {
                while ((id = poll(count)) == 0) {
                    lease(0, count);
                }
            } finally {
                leasing.unlock();
            }
        }
        return id;
    }

    private synchronized long poll(long count) {
        for (Block block : held) {
            if (block.left() >= count) {
                long id = block.next;
                takenSinceLease += count;
                skipTo(id + count);
                return id;
            }
        }
        return 0;
    }

    /** Gives up every id below this one, so that an instance's ids only rise. */
    private void skipTo(long next) {
        boolean wasLow = isLow();
        for (Block block = held.peek(); block != null && block.next < next; block = held.peek()) {
            left -= Math.min(next, block.end) - block.next;
            block.next = Math.min(next, block.end);
            if (block.left() == 0) {
                used.add(held.remove());
            }
        }
        if (!wasLow && isLow()) {
            wake.run();
        }
    }

    private synchronized boolean isLow() {
        return left <= size / 2;
    }

    private void lease(long from, long needed) {
        Counter now = counter;
        long floor;
        long wanted;
        synchronized (this) {
            floor = top;
            long share = Math.max(1, now.end(top) / 1000);
            // Twice what a minute takes, because the next lease comes when half is left.
            double perMinute = takenSinceLease * (double) LASTS_NANOS / Math.max(1, System.nanoTime() - leasedAt);
            wanted = Math.min(Math.max(SMALLEST, Math.min((long) (2 * perMinute), 4 * size)), Math.min(LARGEST, share));
        }
        Block block = leases.lease(now, Math.max(from, floor), wanted + needed - 1, needed, floor == 0);
        uncopied = leases.copy(now, block.end, leases.others());
        mark = block.end;
        synchronized (this) {
            held.add(block);
            left += block.left();
            top = block.end;
            size = wanted;
            leasedAt = System.nanoTime();
            takenSinceLease = 0;
        }
    }

    /** Makes sure that no instance will give out an id which the application is about to insert, or refuses it. */
    void exclude(long id) {
        long deadline = System.nanoTime() + REPORT_WAIT_NANOS;
        for (boolean asked = false; id > 0 && !excludeOwn(id); asked = true) {
            Ledger.Entry entry = seen;
            long block = entry.blockWith(id);
            // An id that is far off is passed over when a lease finds its row.
            long far = asked ? counter.reach(entry.mark()) : counter.end(entry.mark());
            if (id < entry.mark() ? block == 0 : entry.mark() > 0 && id >= far) {
                return;
            } else if (asked && block == 0) {
                leaseFrom(entry.mark() == 0 ? 0 : id);
            } else if (asked && System.nanoTime() - deadline > 0) {
                throw new RoutingException("The id " + id + " cannot be assigned: another instance has leased it from "
                        + counter + ", and may yet give it to a row on another shard. Leave the id to the database, or"
                        + " assign one from " + entry.mark() + " up. If that instance has crashed, delete its row, with"
                        + " block_end " + block + ", from ringroute_ids on the home shard.");
            } else if (asked) {
                Threads.sleep(Ids.TICK_MILLIS / 10);
            }
            seen = leases.ledger.read(leases.home(), counter.name());
        }
    }

    private void leaseFrom(long id) {
        leasing.lock();
        try {
            lease(id, 1);
        } finally {
            leasing.unlock();
        }
    }

    private synchronized boolean excludeOwn(long id) {
        for (Deque<Block> blocks : List.of(held, used)) {
            for (Block block : blocks) {
                if (block.first <= id && id < block.end) {
                    skipTo(id + 1);
                    return true;
                }
            }
        }
        return false;
    }

    /** Leases the next block if it is time, and tells the ledger which ids have been given out. */
    void maintain() {
        leasing.lock();
        try {
            if (isLow() && hasMore()) {
                lease(0, 1);
            } else if (!uncopied.isEmpty()) {
                uncopied = leases.copy(counter, mark, uncopied);
            }
        } finally {
            leasing.unlock();
        }
        report();
    }

    private synchronized boolean hasMore() {
        return top < counter.end(top);
    }

    private void report() {
        List<Block> blocks;
        synchronized (this) {
            while (used.size() > REMEMBERED && used.element().reported == used.element().end) {
                used.remove();
            }
            blocks = Stream.concat(used.stream(), held.stream())
                    .filter(block -> block.reported != block.next)
                    .toList();
        }
        for (Block block : blocks) {
            long next;
            synchronized (this) {
                next = block.next;
            }
            leases.ledger.report(leases.home(), counter.name(), next, block.end);
            synchronized (this) {
                block.reported = next;
            }
        }
    }

    /** Gives up the ids that are left. They are never leased again, but may then be assigned. */
    void release() {
        synchronized (this) {
            skipTo(top);
        }
        report();
    }
}
