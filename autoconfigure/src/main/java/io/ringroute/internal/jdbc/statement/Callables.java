package io.ringroute.internal.jdbc.statement;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.CallableStatement;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/** Adds a callable statement's own methods to a prepared one. */
record Callables(PlainPreparedStatement prepared) implements InvocationHandler {

    static CallableStatement of(PlainPreparedStatement prepared) {
        CallableStatement callable = (CallableStatement) Proxy.newProxyInstance(
                Callables.class.getClassLoader(), new Class<?>[] {CallableStatement.class}, new Callables(prepared));
        prepared.view = callable;
        return callable;
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // Identity is what is asked.
    public @Nullable Object invoke(Object proxy, Method method, Object[] arguments) throws SQLException {
        String name = method.getName();
        if (name.equals("equals")) {
            return proxy == arguments[0];
        } else if (method.getDeclaringClass() != CallableStatement.class) {
            return call(method, prepared, arguments);
        } else if (name.startsWith("set") || name.startsWith("register")) {
            prepared.arguments.putOther(
                    (name.startsWith("set") ? "in " : "out ") + arguments[0],
                    target -> call(method, target, arguments));
            return null;
        }
        Statement executed = prepared.physicals.latest();
        if (executed == null) {
            throw new SQLException("The call has not been executed, so it has no out parameters yet.", "55000");
        }
        return call(method, executed, arguments);
    }

    private static @Nullable Object call(Method method, Statement target, Object[] arguments) throws SQLException {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException | IllegalAccessException failure) {
            if (failure.getCause() instanceof SQLException own) {
                throw own;
            }
            ReflectionUtils.handleReflectionException(failure);
            return null;
        }
    }
}
