package io.ringroute.internal.mongodb.driver;

import io.ringroute.RoutingException;
import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.proxy.Proxies;
import io.ringroute.internal.mongodb.request.RoutedSession;
import java.lang.reflect.Method;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Stands in for a session of either driver. */
public record SessionProxy(RoutedSession state, Transactions transactions) implements Proxies.Handler {

    /** The part that differs between the drivers. */
    public interface Transactions {
        @Nullable
        Object end(RoutedSession session, boolean commit);
    }

    public static RoutedSession stateOf(Object session) {
        if (Proxies.handlerOf(session) instanceof SessionProxy ours) {
            return ours.state();
        }
        throw new RoutingException(
                "This session was not started through the routing database factory, so it belongs to no shard. Start it with the factory's getSession(...).");
    }

    @Override
    public @Nullable Object handle(Object proxy, Method method, List<@Nullable Object> arguments) {
        return switch (method.getName()) {
            case "commitTransaction" -> transactions.end(state, true);
            case "abortTransaction" -> transactions.end(state, false);
            case "withTransaction" ->
                BlockingTransactions.withTransaction(
                        (com.mongodb.client.ClientSession) proxy, new Invocation(method.getName(), arguments));
            default -> state.answer(method.getName(), arguments);
        };
    }
}
