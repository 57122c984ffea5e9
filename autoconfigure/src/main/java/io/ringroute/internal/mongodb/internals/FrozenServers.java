package io.ringroute.internal.mongodb.internals;

import com.mongodb.MongoClientSettings;
import com.mongodb.ServerAddress;
import com.mongodb.event.ServerHeartbeatFailedEvent;
import com.mongodb.event.ServerHeartbeatSucceededEvent;
import com.mongodb.event.ServerMonitorListener;
import com.mongodb.internal.connection.Stream;
import com.mongodb.internal.connection.StreamFactory;
import io.ringroute.internal.key.PrivateField;
import io.ringroute.internal.topology.Threads;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/**
 * Ends the calls that wait for a server whose heartbeat has timed out, by closing its connections. The Java driver
 * would leave them waiting for as long as the server is frozen, and a socket timeout would end slow queries too.
 *
 * <p>The driver has no public way to a connection that is in use, so this looks in a client for the factories of its
 * connections and wraps them. Should a later driver have none, the start stops.
 */
public final class FrozenServers implements ServerMonitorListener {

    private static final Log LOG = LogFactory.getLog(FrozenServers.class);

    private final List<Object> clients = new CopyOnWriteArrayList<>();
    private final Set<Object> knownServers = ConcurrentHashMap.newKeySet();
    private final Set<Stream> connections = ConcurrentHashMap.newKeySet();

    public void listenTo(MongoClientSettings.Builder settings) {
        settings.applyToServerSettings(server -> server.addServerMonitorListener(this));
    }

    /** Takes a blocking or reactive client that has just been made with those settings. */
    public <C> C watch(C client) {
        clients.add(client);
        if (!wrapFactories(client)) {
            throw PrivateField.unsupported("the factory of a MongoDB client's connections");
        }
        return client;
    }

    /** A server that was being added during {@link #watch} has the old factory. Its pool opens after this event. */
    @Override
    public void serverHeartbeatSucceeded(ServerHeartbeatSucceededEvent event) {
        if (knownServers.add(event.getConnectionId().getServerId())) {
            clients.forEach(this::wrapFactories);
        }
    }

    @Override
    public void serverHeartbeatFailed(ServerHeartbeatFailedEvent event) {
        ServerAddress server = event.getConnectionId().getServerId().getAddress();
        if (isTimeout(event.getThrowable())) {
            for (Stream connection : connections) {
                if (connection.getAddress().equals(server) && !connection.isClosed()) {
                    // Closing a TLS socket can wait for a write that is stuck.
                    Threads.named("mongodb-abort").newThread(connection::close).start();
                }
            }
        }
    }

    /** Each of the driver's transports has its own exception for a timeout. */
    private static boolean isTimeout(@Nullable Throwable failure) {
        return failure != null && (failure.getClass().getName().contains("Timeout") || isTimeout(failure.getCause()));
    }

    private synchronized boolean wrapFactories(Object client) {
        try {
            return wrapFactoriesIn(client, Collections.newSetFromMap(new IdentityHashMap<>()));
        } catch (RuntimeException | LinkageError otherLayout) {
            LOG.debug("The driver's connections could not be tracked.", otherLayout);
            return false;
        }
    }

    /** Searches instead of following named fields, which differ between transports, topologies and releases. */
    private boolean wrapFactoriesIn(@Nullable Object part, Set<Object> seen) {
        if (part instanceof AtomicReference<?> reference) {
            return wrapFactoriesIn(reference.get(), seen);
        }
        boolean[] found = {false};
        if (part instanceof ConcurrentHashMap<?, ?> map) {
            map.values().forEach(value -> found[0] |= wrapFactoriesIn(value, seen));
        } else if (part != null
                && part.getClass().getName().matches("com\\.mongodb\\.(.*\\.)?internal\\..*")
                && seen.add(part)) {
            ReflectionUtils.doWithFields(
                    part.getClass(),
                    field -> found[0] |= wrapFactoriesIn(part, field, seen),
                    field -> !Modifier.isStatic(field.getModifiers()) && field.trySetAccessible());
        }
        return found[0];
    }

    private boolean wrapFactoriesIn(Object part, Field field, Set<Object> seen) throws IllegalAccessException {
        Object value = field.get(part);
        if (field.getType() != StreamFactory.class || value == null) {
            return wrapFactoriesIn(value, seen);
        }
        if (!(value instanceof Tracking)) {
            field.set(part, new Tracking((StreamFactory) value, connections));
        }
        return true;
    }

    private record Tracking(StreamFactory factory, Set<Stream> connections) implements StreamFactory {

        @Override
        public Stream create(ServerAddress server) {
            connections.removeIf(Stream::isClosed);
            Stream connection = factory.create(server);
            connections.add(connection);
            return connection;
        }
    }
}
