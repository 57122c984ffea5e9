package io.ringroute.internal.rebalance.mover;

import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.placement.Route;
import java.time.Duration;
import java.util.IdentityHashMap;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * Breaks a deadlock that no database can see. On MariaDB and MySQL, a write or a locking read with no key waits on the
 * target for the mover's uncommitted copy, and the mover cannot commit before that call has ended. So the mover gives
 * the copy up. Such moves have one instance, whose gate therefore knows every call.
 */
final class StalledScatters {

    /** How long a scatter may be under way beside a copy that is cheap to make again. */
    static final Duration PATIENCE = Duration.ofSeconds(1);

    private static final Log LOG = LogFactory.getLog(StalledScatters.class);

    private final CutOverGate gate;
    private IdentityHashMap<Route, Long> firstSeen = new IdentityHashMap<>();
    private @Nullable String target;
    private Duration patience = PATIENCE;
    private volatile boolean occurred;

    StalledScatters(CutOverGate gate) {
        this.gate = gate;
    }

    /** Whether a copy has been given up. The next would meet the same calls, unless it is made inside the freeze. */
    boolean haveOccurred() {
        return occurred;
    }

    /** @param shard the target of a copy that holds locks, or null once there is no such copy or no call can reach it */
    synchronized void watch(@Nullable String shard, Duration limit) {
        target = shard;
        patience = limit;
        firstSeen.clear();
    }

    synchronized void check() {
        String shard = target;
        if (shard == null) {
            return;
        }
        long now = System.nanoTime();
        IdentityHashMap<Route, Long> seen = new IdentityHashMap<>();
        gate.sqlScattersOn(shard).forEach(route -> seen.put(route, firstSeen.getOrDefault(route, now)));
        firstSeen = seen;
        if (seen.values().stream().anyMatch(since -> now - since > patience.toNanos())) {
            occurred = true;
            LOG.warn("SQL with no partition key may be waiting for the rows that are being copied to '" + shard
                    + "', so that copy is given up and made again. If this recurs, give such writes their key.");
            throw new MoverLease.Halted();
        }
    }
}
