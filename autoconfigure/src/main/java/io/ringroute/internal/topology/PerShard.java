package io.ringroute.internal.topology;

import io.ringroute.RoutingException;
import java.util.Collections;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One resource for each shard of the {@link ShardRegistry}, which opens and closes them as shards come and go. */
public final class PerShard<T> implements AutoCloseable {

    private final Map<String, T> resources = new ConcurrentHashMap<>();
    private final Function<String, T> opener;
    private final Consumer<T> closer;
    private boolean closed;

    PerShard(Function<String, T> opener, Consumer<T> closer) {
        this.opener = opener;
        this.closer = closer;
    }

    /** Throws {@link ShardUnavailableException} if the registry has no such shard. */
    public T get(String shard) {
        T resource = resources.get(shard);
        if (resource == null) {
            throw Availability.notConfigured(shard);
        }
        return resource;
    }

    public @Nullable T find(String shard) {
        return resources.get(shard);
    }

    /** A live view, in no order. */
    public Map<String, T> asMap() {
        return Collections.unmodifiableMap(resources);
    }

    synchronized void open(String shard) {
        if (closed) {
            throw new RoutingException("The application is shutting down.");
        }
        resources.put(shard, opener.apply(shard));
    }

    synchronized void release(String shard) {
        T resource = resources.remove(shard);
        if (resource != null && !closed) {
            closer.accept(resource);
        }
    }

    /** Closes every resource but keeps it listed, so that a late call gets the resource's own error. */
    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            resources.values().forEach(closer);
        }
    }
}
