package io.ringroute.internal.mongodb.plan;

import com.mongodb.ServerAddress;
import com.mongodb.ServerCursor;
import com.mongodb.client.MongoCursor;
import io.ringroute.RoutingException;
import io.ringroute.internal.mongodb.request.Results;
import io.ringroute.internal.mongodb.routing.RequestLock;
import java.util.Collections;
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

    /** Keeps the claims for as long as there is more to fetch, and hands out nothing that was fetched after they lapsed. */
    public RoutedCursor under(RequestLock claims, boolean waitsForMore) {
        BooleanSupplier hasNext = () -> {
            boolean more = results.hasNext();
            if (!claims.isClosed()) {
                claims.confirm();
            }
            if (!more || (real != null && real.getServerCursor() == null)) {
                claims.close();
            }
            return more;
        };
        Runnable closer = () -> {
            try (claims) {
                results.close();
            }
        };
        return new RoutedCursor(
                new Results<>(Collections.emptyIterator(), closer).<@Nullable Object>derive(hasNext, results::next),
                real,
                waitsForMore,
                mapper);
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
        // Only a capped collection can be tailed, and such a one never moves.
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
