package io.ringroute.internal.jdbc.routing;

import io.ringroute.CrossShardException;
import io.ringroute.internal.cutover.RouteLock;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The transaction that is open on a {@link RoutedConnection}: its shard, and its shares of the route locks that it relies on. */
final class LocalTransaction implements AutoCloseable {
    final String shard;
    private final Subject subject;

    /** More than one only if the transaction changes threads, say. */
    private List<RouteLock> routeLocks = List.of();

    private @Nullable CrossShardException refusal;

    LocalTransaction(String shard, Subject subject) {
        this.subject = subject;
        this.shard = shard;
    }

    /** Throws for another shard, and makes the commit fail even if the application catches that. */
    void require(String wanted, Subject wantedFor) {
        if (!shard.equals(wanted)) {
            refusal = new CrossShardException(shard, subject.name(), List.of(wanted), wantedFor.name());
            throw refusal;
        }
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
    void check() {
        if (refusal != null) {
            throw refusal;
        }
        routeLocks.forEach(RouteLock::check);
    }

    @Override
    public void close() {
        routeLocks.forEach(RouteLock::close);
        routeLocks = List.of();
    }
}
