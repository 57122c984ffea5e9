package io.ringroute.internal.mongodb.plan;

import com.mongodb.ServerAddress;
import com.mongodb.ServerCursor;
import com.mongodb.client.MongoCursor;
import io.ringroute.RoutingException;
import io.ringroute.internal.mongodb.request.Results;
import io.ringroute.internal.mongodb.routing.RequestLock;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The cursor that the application gets.
 *
 * @param real the one shard's cursor behind it, or null if the results are merged
 */
public record RoutedCursor(
        Results<@Nullable Object> results,
        @Nullable MongoCursor<?> real,
        boolean tailable,
        Function<@Nullable Object, ?> mapper)
        implements MongoCursor<@Nullable Object> {

    RoutedCursor(Results<@Nullable Object> results, @Nullable MongoCursor<?> real) {
        this(results, real, false, item -> item);
    }

    /** Keeps the lock until the last batch has been fetched, and hands out nothing that was fetched after the lock was revoked. */
    public RoutedCursor under(RequestLock lock, boolean waitsForMore) {
        BooleanSupplier hasNext = () -> {
            boolean more = results.hasNext();
            if (!lock.isClosed()) {
                lock.confirm();
            }
            if (!more || (real != null && real.getServerCursor() == null)) {
                lock.close();
            }
            return more;
        };
        Runnable closer = () -> {
            try (lock) {
                results.close();
            }
        };
        return new RoutedCursor(
                new Results<@Nullable Object>(hasNext, results::next, closer), real, waitsForMore, mapper);
    }

    @Override
    public boolean hasNext() {
        return results.hasNext();
    }

    @Override
    public @Nullable Object next() {
        return mapper.apply(results.next());
    }

    @Override
    public @Nullable Object tryNext() {
        // Only a capped collection can be tailed, and a capped collection never moves.
        if (real == null || !tailable) {
            return hasNext() ? next() : null;
        }
        Object next = real.tryNext();
        return next == null ? null : mapper.apply(next);
    }

    @Override
    public int available() {
        return real == null ? 0 : real.available();
    }

    @Override
    public @Nullable ServerCursor getServerCursor() {
        return real == null ? null : real.getServerCursor();
    }

    @Override
    public ServerAddress getServerAddress() {
        if (real == null) {
            throw new RoutingException("This cursor merges several shards, so it has no one server address.");
        }
        return real.getServerAddress();
    }

    @Override
    public void close() {
        results.close();
    }
}
