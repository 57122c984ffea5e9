package io.ringroute.internal.jdbc.routing;

import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.jdbc.commit.Participants;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The transaction that is open on a {@link RoutedConnection}: its shards, and its shares of the route locks that it relies on. */
final class LocalTransaction extends ShardBinding implements AutoCloseable {

    final Participants participants;

    /** Runs when the transaction has ended. */
    @Nullable
    Runnable afterwards;

    /** More than one only if the transaction changes threads, say. */
    private List<RouteLock> routeLocks = List.of();

    LocalTransaction(Participants participants, boolean roams) {
        super(roams);
        this.participants = participants;
    }

    /** Takes a share of the route lock. Returns false if the transaction has one already, or if the lock is closed. */
    boolean keep(RouteLock routeLock) {
        if (routeLocks.contains(routeLock) || !routeLock.share()) {
            return false;
        }
        routeLocks = routeLocks.isEmpty()
                ? List.of(routeLock)
                : Stream.concat(routeLocks.stream(), Stream.of(routeLock)).toList();
        return true;
    }

    @Nullable
    RouteLock firstLock() {
        return routeLocks.isEmpty() ? null : routeLocks.get(0);
    }

    /** Throws if the transaction may not commit. */
    @Override
    void check() {
        super.check();
        routeLocks.forEach(RouteLock::check);
    }

    @Override
    public void close() {
        routeLocks.forEach(RouteLock::close);
        routeLocks = List.of();
        if (afterwards != null) {
            afterwards.run();
        }
    }
}
