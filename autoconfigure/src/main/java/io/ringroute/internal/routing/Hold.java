package io.ringroute.internal.routing;

import io.ringroute.internal.placement.Store;
import io.ringroute.internal.placement.Topology;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The routes that one call, cursor or transaction relies on. While it is open, no data that they lead to changes
 * shards. See {@link Gate}.
 */
public final class Hold implements AutoCloseable {

    /** @param version of the topology as of which the route counts as under way */
    record Claim(Store store, Route route, long version) {

        Object subject() {
            return List.of(store, route.key() != null ? route.key() : route.shards());
        }
    }

    private final Gate gate;
    final Thread opener = Thread.currentThread();

    private @Nullable Claim first;
    private @Nullable Map<Object, Claim> others;
    private boolean closed;
    private volatile boolean snapshot;
    private volatile boolean expendable;
    private volatile @Nullable String revocation;

    Hold(Gate gate) {
        this.gate = gate;
    }

    /** Says that the holder is a transaction, which may go on seeing the data as it was at its first statement. */
    public Hold asSnapshot() {
        snapshot = true;
        return this;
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
            throw new MovedException(reason);
        }
    }

    /** Returns false if the route's topology is no longer the current one. */
    synchronized boolean add(Claim claim, Supplier<Topology> current) {
        if (closed || !Gate.same(current.get(), claim.route().topology())) {
            check();
            return closed;
        }
        if (first == null) {
            first = claim;
        } else if (first.store() != claim.store()
                || first.route().key() == null
                || !first.route().key().equals(claim.route().key())) {
            others = others == null ? new HashMap<>() : others;
            others.putIfAbsent(claim.subject(), claim);
        }
        return true;
    }

    synchronized boolean anyClaim(Predicate<Claim> test) {
        return first != null
                && (test.test(first)
                        || (others != null && others.values().stream().anyMatch(test)));
    }

    /** The topology that the holder's snapshot dates from, or null if it has none. */
    synchronized @Nullable Topology snapshotOf() {
        return snapshot && first != null ? first.route().topology() : null;
    }

    void revoke(String reason) {
        revocation = reason;
    }

    boolean isRevoked() {
        return revocation != null;
    }

    boolean isExpendable() {
        return expendable;
    }

    @Override
    public void close() {
        synchronized (this) {
            closed = true;
        }
        gate.release(this);
    }
}
