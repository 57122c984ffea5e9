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

    /** Null if the thread says nothing about whose hold it is. */
    final @Nullable Thread opener;

    /** Since when a move has been waiting for it, or 0. Guarded by the gate. */
    long inTheWaySince;

    /** Among the gate's open holds. The opener sets it before it lets anyone else use the hold. */
    int place;

    // The first claim, as fields: most holds have no other, and so make no garbage.
    private Store firstStore = Store.JDBC;
    private @Nullable Route firstRoute;
    private long firstVersion;

    /** By key, or by shards where there is none. A list has a second claim only for a split key or across a cut-over. */
    private @Nullable Map<Object, List<LockedRoute>> others;

    private int users = 1;
    private int resting;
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

    /** As {@link #asSnapshot()}, for a transaction whose first statement comes now and may have no claim. */
    public synchronized void asSnapshot(Topology now) {
        snapshot = true;
        snapshotFrom = snapshotFrom == null ? now : snapshotFrom;
    }

    /** Adds a user, who must close it too. Returns false if it is closed, or if all of its users rest. */
    public synchronized boolean share() {
        if (users == resting) {
            return false;
        }
        users++;
        return true;
    }

    /** Says that one user may never come back. While all rest, the hold may be cut short. */
    public synchronized void rest() {
        resting++;
    }

    /** Ends a {@link #rest}. Call {@link #check} before relying on the hold again. */
    public synchronized void wake() {
        resting--;
    }

    /** Makes a hold that is closed as good as new. */
    synchronized boolean reset() {
        if (users > 0 || revocation != null) {
            return false;
        }
        users = 1;
        if (snapshot) {
            snapshot = false;
        }
        inTheWaySince = 0;
        snapshotFrom = null;
        return true;
    }

    /** Says that the holder only reads from now on, and calls {@link #check} after each read. It may then be cut short. */
    public void asExpendable() {
        expendable = true;
    }

    /**
     * Throws if the data may have moved under the holder. Call it after getting hold of a connection or session and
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
        boolean closed = users == 0;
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

    /** The topology that the holder's snapshot dates from. Null if it has none, or if the route's data is held already. */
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

    public boolean isRevoked() {
        return revocation != null;
    }

    synchronized boolean isExpendable() {
        return expendable || (users > 0 && users == resting);
    }

    @Override
    public synchronized void close() {
        if (users > 0 && --users == 0) {
            firstRoute = null;
            others = null;
            gate.release(this);
        }
    }
}
