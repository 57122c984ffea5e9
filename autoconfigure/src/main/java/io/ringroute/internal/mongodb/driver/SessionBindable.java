package io.ringroute.internal.mongodb.driver;

import com.mongodb.client.MongoCollection;
import com.mongodb.client.MongoDatabase;
import java.lang.reflect.Method;
import org.jspecify.annotations.Nullable;
import org.springframework.cglib.proxy.Enhancer;
import org.springframework.cglib.proxy.InvocationHandler;
import org.springframework.util.ReflectionUtils;

/**
 * Presents a routed database and its collections as ordinary objects. A Spring Data factory that is built on the routed
 * client takes any JDK proxy to be bound to the session already, and would run its calls outside the transaction.
 */
public record SessionBindable(Object routed) implements InvocationHandler {

    public static Object of(Class<?> type, Object routed) {
        Enhancer enhancer = new Enhancer();
        enhancer.setSuperclass(Base.class);
        enhancer.setInterfaces(new Class<?>[] {type});
        enhancer.setCallback(new SessionBindable(routed));
        return enhancer.create();
    }

    @Override
    public @Nullable Object invoke(Object self, Method method, Object[] arguments) {
        Object result = ReflectionUtils.invokeMethod(method, routed, arguments);
        Class<?> type = method.getReturnType();
        return result != null && (type == MongoDatabase.class || type == MongoCollection.class)
                ? of(type, result)
                : result;
    }

    /** Puts the generated classes in this package, and keeps their equality to identity. */
    static class Base {

        @Override
        public final boolean equals(@Nullable Object other) {
            return super.equals(other);
        }

        @Override
        public final int hashCode() {
            return super.hashCode();
        }
    }
}
