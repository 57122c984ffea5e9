package io.ringroute.internal.mongodb.proxy;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Makes the stand-ins for the driver's interfaces, which have too many methods, and change too often, to write out. */
public final class Proxies {

    /** Gets every call but those of {@code Object}, which go by identity. */
    public interface Handler {
        @Nullable
        Object handle(Object proxy, Method method, List<@Nullable Object> arguments) throws Throwable;
    }

    private Proxies() {}

    public static <T> T of(Class<T> type, Handler handler) {
        return type.cast(
                Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, new Dispatch(type, handler)));
    }

    /** Null if the object is not one of ours. */
    public static @Nullable Handler handlerOf(Object proxy) {
        return Proxy.isProxyClass(proxy.getClass()) && Proxy.getInvocationHandler(proxy) instanceof Dispatch dispatch
                ? dispatch.handler()
                : null;
    }

    private record Dispatch(Class<?> type, Handler handler) implements InvocationHandler {

        @Override
        @SuppressWarnings("ReferenceEquality")
        public @Nullable Object invoke(Object proxy, Method method, @Nullable Object @Nullable [] arguments)
                throws Throwable {
            List<@Nullable Object> given = arguments == null ? List.of() : Arrays.asList(arguments);
            if (method.getDeclaringClass() != Object.class) {
                return handler.handle(proxy, method, given);
            }
            return switch (method.getName()) {
                case "equals" -> proxy == given.get(0);
                case "hashCode" -> System.identityHashCode(proxy);
                default -> "Routed " + type.getSimpleName();
            };
        }
    }
}
