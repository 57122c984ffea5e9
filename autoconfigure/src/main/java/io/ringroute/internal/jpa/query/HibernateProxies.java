package io.ringroute.internal.jpa.query;

import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import org.hibernate.Session;
import org.hibernate.SessionFactory;
import org.hibernate.StatelessSession;
import org.hibernate.query.Query;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;

/** Makes proxies that have every interface of a Hibernate object. One is made for each query, so they must be cheap. */
final class HibernateProxies {

    private static final ClassValue<Constructor<?>> CONSTRUCTORS = new ClassValue<>() {
        @Override
        protected Constructor<?> computeValue(Class<?> type) {
            Object sample = Proxy.newProxyInstance(
                    type.getClassLoader(),
                    ClassUtils.getAllInterfacesForClass(type),
                    (proxy, method, arguments) -> null);
            return sample.getClass().getConstructors()[0];
        }
    };

    /**
     * The interfaces for which unwrap returns the proxy. A caller that asks for any other type may cast the result to a
     * class.
     */
    private static final List<Class<?>> API =
            List.of(SessionFactory.class, Session.class, StatelessSession.class, Query.class);

    private HibernateProxies() {}

    static Object of(Object real, InvocationHandler handler) {
        try {
            return CONSTRUCTORS.get(real.getClass()).newInstance(handler);
        } catch (ReflectiveOperationException failure) {
            throw new IllegalStateException("No proxy can be made for " + real.getClass(), failure);
        }
    }

    /** Forwards a call to the real object, except for equals and an unwrap to an interface of the API. */
    @SuppressWarnings("ReferenceEquality") // Identity is what is asked.
    static @Nullable Object forward(Object standIn, Object real, Method method, Object[] arguments) throws Throwable {
        if (method.getName().equals("equals")) {
            return standIn == arguments[0];
        } else if (method.getName().equals("unwrap")
                && arguments[0] instanceof Class<?> type
                && type.isInstance(standIn)
                && API.stream().anyMatch(type::isAssignableFrom)) {
            return standIn;
        }
        try {
            return method.invoke(real, arguments);
        } catch (InvocationTargetException failure) {
            throw failure.getTargetException();
        }
    }
}
