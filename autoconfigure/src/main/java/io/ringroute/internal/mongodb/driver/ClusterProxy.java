package io.ringroute.internal.mongodb.driver;

import com.mongodb.ClientSessionOptions;
import io.ringroute.RoutingException;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.proxy.Proxies;
import io.ringroute.internal.mongodb.request.RoutedSession;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Stands in for a client of either driver, by way of its routed databases.
 *
 * @param databases gives the routed database with a name, where null is the shards' own
 * @param sessions gives what the driver's {@code startSession} returns
 * @param bulks gives what the driver's {@code bulkWrite} returns
 * @param session the one that the databases are bound to
 */
public record ClusterProxy(
        Function<@Nullable String, Object> databases,
        Function<ClientSessionOptions, Object> sessions,
        Function<Supplier<ClientBulk>, Object> bulks,
        @Nullable RoutedSession session)
        implements Proxies.Handler {

    @Override
    public @Nullable Object handle(Object proxy, Method method, List<@Nullable Object> arguments) {
        Invocation call = new Invocation(method.getName(), arguments);
        return switch (call.name()) {
            case "getDatabase" -> databases.apply(Objects.requireNonNull(call.argument(String.class), "databaseName"));
            case "startSession" ->
                sessions.apply(Objects.requireNonNullElseGet(
                        call.argument(ClientSessionOptions.class),
                        () -> ClientSessionOptions.builder().build()));
            case "bulkWrite" -> bulks.apply(() -> new ClientBulk(call, databases, session));
            case "getCodecRegistry", "getReadPreference", "getWriteConcern", "getReadConcern", "getTimeout" ->
                call.invokeOn(databases.apply(null));
            case "withCodecRegistry", "withReadPreference", "withWriteConcern", "withReadConcern", "withTimeout" ->
                Proxies.of(
                        method.getReturnType(),
                        new ClusterProxy(name -> call.applyTo(databases.apply(name)), sessions, bulks, session));
            // The shards' clients close with the application, and have introduced themselves to their servers.
            case "close", "appendMetadata" -> null;
            default ->
                throw new RoutingException("The client's method '" + call.name()
                        + "' concerns one server, but this client stands for all shards."
                        + " Use getDatabase(...) in Partitions.onShard(...), or open a client of your own.");
        };
    }
}
