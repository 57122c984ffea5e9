package io.ringroute.internal.jdbc.unique;

import java.io.InputStream;
import java.io.Reader;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Date;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;

/** Stands in for a driver's statement, and remembers its parameters and its batch so that its rows can be found again. */
final class Recording implements InvocationHandler {

    /** A call that set a parameter. */
    record Setter(Method method, List<@Nullable Object> arguments) {

        boolean isNull() {
            return method.getName().equals("setNull") || arguments.get(1) == null;
        }

        void repeat(PreparedStatement target, int position) throws SQLException {
            @Nullable Object[] moved = arguments.toArray();
            moved[0] = position;
            call(target, method, moved);
        }
    }

    /** @param sql null for the text that the statement was prepared with */
    record Item(@Nullable String sql, Map<Integer, Setter> parameters) {}

    private final Statement target;
    private final Map<Integer, Setter> parameters = new HashMap<>();
    private final List<Item> batch = new ArrayList<>();

    /** Whether the latest execution has been undone, and must look as if it had written no row. */
    boolean skipped;

    private Recording(Statement target) {
        this.target = target;
    }

    @SuppressWarnings("unchecked") // The proxy has each of the statement's JDBC interfaces.
    static <S extends Statement> S wrap(S statement) {
        Class<?>[] types = ClassUtils.getAllInterfacesAsSet(statement).stream()
                .filter(type -> type.getPackageName().equals("java.sql"))
                .toArray(Class<?>[]::new);
        return (S) Proxy.newProxyInstance(Recording.class.getClassLoader(), types, new Recording(statement));
    }

    static @Nullable Recording of(Statement statement) {
        return Proxy.isProxyClass(statement.getClass())
                        && Proxy.getInvocationHandler(statement) instanceof Recording recording
                ? recording
                : null;
    }

    /** Empty unless a batch waits to be sent. */
    List<Item> batch() {
        return List.copyOf(batch);
    }

    Item current() {
        return new Item(null, Map.copyOf(parameters));
    }

    @Override
    @SuppressWarnings({"ReferenceEquality", "JavaUtilDate"})
    public @Nullable Object invoke(Object proxy, Method method, @Nullable Object @Nullable [] given)
            throws SQLException {
        @Nullable Object[] arguments = given == null ? new Object[0] : given;
        String name = method.getName();
        skipped &= !name.startsWith("execute");
        if (name.equals("equals")) {
            return proxy == arguments[0];
        } else if (name.startsWith("set") && arguments.length > 1 && arguments[0] instanceof Integer position) {
            @Nullable Object[] kept = arguments.clone();
            // A caller may fill one buffer or date again for each row of a batch.
            kept[1] = kept[1] instanceof byte[] bytes
                    ? bytes.clone()
                    : kept[1] instanceof Date date ? date.clone() : kept[1];
            boolean repeatable = !(kept[1] instanceof InputStream || kept[1] instanceof Reader)
                    && method.getDeclaringClass() == PreparedStatement.class;
            parameters.compute(position, (same, old) -> repeatable ? new Setter(method, Arrays.asList(kept)) : null);
        } else if (name.equals("clearParameters")) {
            parameters.clear();
        } else if (name.equals("addBatch")) {
            batch.add(arguments.length == 0 ? current() : new Item((String) arguments[0], Map.of()));
        } else if (name.endsWith("Batch")) {
            batch.clear();
        }
        Object result = call(target, method, arguments);
        return skipped && name.matches("get(ResultSet|GeneratedKeys|(Large)?UpdateCount)") ? emptied(result) : result;
    }

    /** A result as it would be with no row written. */
    static @Nullable Object emptied(@Nullable Object result) throws SQLException {
        if (result instanceof ResultSet rows) {
            for (boolean more = true; more; ) {
                more = rows.next();
            }
        } else if (result instanceof Integer count) {
            return Math.min(count, 0);
        } else if (result instanceof Long count) {
            return Math.min(count, 0L);
        }
        return result;
    }

    private static @Nullable Object call(Statement statement, Method method, @Nullable Object[] arguments)
            throws SQLException {
        try {
            return method.invoke(statement, arguments);
        } catch (InvocationTargetException failure) {
            if (failure.getCause() instanceof SQLException own) {
                throw own;
            }
            throw failure.getCause() instanceof RuntimeException own ? own : new IllegalStateException(failure);
        } catch (IllegalAccessException ofPublicInterface) {
            throw new IllegalStateException(ofPublicInterface);
        }
    }
}
