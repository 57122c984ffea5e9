package io.ringroute.internal.cutover;

import io.ringroute.DataMovedException;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The routes that one call, cursor or transaction relies on. While it is open, no data that they lead to changes
 * shards. See {@link CutOverGate}.
 */
public final class RouteLock implements AutoCloseable {

    /** @param version of the topology as of which the route counts as under way */
    record LockedRoute(Store store, Route route, long version) {

        boolean isOf(Store otherStore, Route other) {
            return store == otherStore && sameData(route, other);
        }
    }

    private final CutOverGate gate;

    /** The thread that took the lock; null for reactive calls, which have no owning thread. */
    final @Nullable Thread opener;

    /** The {@code nanoTime} since which a move has waited for this lock, or 0. Guarded by the gate. */
    long inTheWaySince;

    /** The slot among the gate's open locks. The opener sets the slot before sharing the lock. */
    int place;

    // The first route, as fields: most locks have no other, and so make no garbage.
    private Store firstStore = Store.JDBC;
    private @Nullable Route firstRoute;
    private long firstVersion;

    /** By key, or by shards where there is none. A list has a second route only for a split key or across a cut-over. */
    private @Nullable Map<Object, List<LockedRoute>> others;

    private int holders = 1;
    private int idle;
    private volatile boolean snapshot;
    private @Nullable Topology snapshotFrom;
    private volatile boolean expendable;
    private volatile @Nullable String revocation;

    RouteLock(CutOverGate gate, @Nullable Thread opener) {
        this.opener = opener;
        this.gate = gate;
    }

    /** Says that the holder is a transaction, which may go on seeing the data as it was at its first statement. */
    public synchronized RouteLock asSnapshot() {
        snapshot = true;
        return this;
    }

    /** As {@link #asSnapshot()}, for a transaction whose first statement comes now and may lock no route. */
    public synchronized void asSnapshot(Topology now) {
        snapshot = true;
        snapshotFrom = snapshotFrom == null ? now : snapshotFrom;
    }

    /** Adds a holder, who must close the lock too. Returns false if the lock is closed, or if all holders are idle. */
    public synchronized boolean share() {
        if (holders == idle) {
            return false;
        }
        holders++;
        return true;
    }

    /** Marks one holder as idle. A cut-over may revoke a lock whose holders are all idle, so that an abandoned statement cannot block it. */
    public synchronized void markIdle() {
        idle++;
    }

    /** Ends a {@link #markIdle}. Call {@link #check} before relying on the lock again. */
    public synchronized void markActive() {
        idle--;
    }

    /** Prepares a closed lock for reuse. Returns false if the lock is open or revoked. */
    synchronized boolean reset() {
        if (holders > 0 || revocation != null) {
            return false;
        }
        holders = 1;
        if (snapshot) {
            snapshot = false;
        }
        inTheWaySince = 0;
        snapshotFrom = null;
        return true;
    }

    /** Says that the holder only reads from now on, and calls {@link #check} after each read. A cut-over may then revoke the lock. */
    public void asExpendable() {
        expendable = true;
    }

    /**
     * Throws if the data may have moved under the holder. Call it after getting a connection or session and
     * before using it, and again before trusting what was read.
     */
    public void check() {
        String reason = revocation;
        if (reason != null) {
            throw new DataMovedException(reason);
        }
    }

    /** Returns false if the route's topology is no longer the current one. */
    synchronized boolean add(Store store, Route route, long version, Supplier<Topology> current) {
        boolean closed = holders == 0;
        if (closed || !CutOverGate.same(current.get(), route.topology())) {
            check();
            return closed;
        }
        if (firstRoute == null) {
            firstStore = store;
            firstRoute = route;
            firstVersion = version;
        } else if (!has(store, route)) {
            others = others == null ? new HashMap<>() : others;
            others.computeIfAbsent(subject(route), absent -> new ArrayList<>(1))
                    .add(new LockedRoute(store, route, version));
        }
        return true;
    }

    private boolean has(Store store, Route route) {
        if (firstRoute != null && firstStore == store && sameData(firstRoute, route)) {
            return true;
        }
        List<LockedRoute> alike = others == null ? List.of() : others.getOrDefault(subject(route), List.of());
        for (int i = 0; i < alike.size(); i++) {
            if (alike.get(i).isOf(store, route)) {
                return true;
            }
        }
        return false;
    }

    private static Object subject(Route route) {
        return Objects.requireNonNullElse(route.key(), route.shards());
    }

    private static boolean sameData(Route one, Route other) {
        return Objects.equals(one.key(), other.key()) && one.shards().equals(other.shards());
    }

    synchronized boolean anyRoute(Predicate<LockedRoute> test) {
        return firstRoute != null
                && (test.test(new LockedRoute(firstStore, firstRoute, firstVersion))
                        || (others != null
                                && others.values().stream()
                                        .flatMap(List::stream)
                                        .anyMatch(test)));
    }

    /** The topology that the holder's snapshot dates from. Null if it has none, or if the route's data is locked already. */
    @Nullable
    Topology snapshotFor(Store store, Route route) {
        if (!snapshot) {
            return null;
        }
        synchronized (this) {
            if (has(store, route)) {
                return null;
            }
            return snapshotFrom != null || firstRoute == null ? snapshotFrom : firstRoute.topology();
        }
    }

    void revoke(String reason) {
        revocation = reason;
    }

    public synchronized boolean isClosed() {
        return holders == 0;
    }

    public boolean isRevoked() {
        return revocation != null;
    }

    synchronized boolean isExpendable() {
        return expendable || (holders > 0 && holders == idle);
    }

    @Override
    public synchronized void close() {
        if (holders > 0 && --holders == 0) {
            firstRoute = null;
            others = null;
            gate.release(this);
        }
    }
}
