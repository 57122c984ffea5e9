package io.ringroute.internal.jdbc.merge;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.util.ClassUtils;

/** The result set of a merge. It moves forward only, and leaves each value to the driver whose row is current. */
final class MergedResultSet implements InvocationHandler {

    /** For each getter that takes a label, the one that takes a position. */
    private static final Map<Method, Method> BY_POSITION = Stream.of(ResultSet.class.getMethods())
            .filter(method -> isGetter(method) && method.getParameterTypes()[0] == String.class)
            .collect(Collectors.toUnmodifiableMap(method -> method, method -> {
                Class<?>[] types = method.getParameterTypes();
                types[0] = int.class;
                return ClassUtils.getMethod(ResultSet.class, method.getName(), types);
            }));

    private final ShardReads run;
    private final Plan.Answer answer;
    private Plan.@Nullable Cursor current;
    private int rowNumber;
    private boolean ended;
    private boolean closed;

    MergedResultSet(ShardReads run, Plan.Answer answer) {
        this.run = run;
        this.answer = answer;
    }

    ResultSet proxy() {
        return proxy(ResultSet.class, this);
    }

    @Nullable
    String shard() {
        return current == null ? null : current.shard();
    }

    void close() {
        closed = true;
        current = null;
        run.close();
    }

    @Override
    public @Nullable Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
        if (isGetter(method)) {
            return get(method, arguments);
        }
        return switch (method.getName()) {
            case "close" -> {
                close();
                yield null;
            }
            case "isClosed" -> closed;
            case "equals" -> proxy == arguments[0];
            case "hashCode" -> System.identityHashCode(proxy);
            case "toString" -> "The merged rows of the shards " + run.shards();
            default -> invokeWhileOpen(proxy, method, arguments);
        };
    }

    private @Nullable Object invokeWhileOpen(Object proxy, Method method, Object[] arguments) throws Throwable {
        requireOpen();
        return switch (method.getName()) {
            case "next" -> next();
            case "wasNull" -> row().wasNull();
            case "findColumn" -> findColumn((String) arguments[0]);
            case "getMetaData" -> metaData();
            case "getStatement" -> run.application.statement();
            case "getRow" -> ended ? 0 : rowNumber;
            case "isBeforeFirst" -> rowNumber == 0 && UncheckedSqlException.unwrapping(answer.rows()::hasNext);
            case "isFirst" -> rowNumber == 1 && !ended;
            case "isAfterLast" -> rowNumber > 0 && ended;
            case "getType" -> ResultSet.TYPE_FORWARD_ONLY;
            case "getConcurrency" -> ResultSet.CONCUR_READ_ONLY;
            case "getHoldability" -> ResultSet.CLOSE_CURSORS_AT_COMMIT;
            case "getFetchDirection" -> ResultSet.FETCH_FORWARD;
            case "getFetchSize" -> run.application.statement().getFetchSize();
            case "setFetchSize", "setFetchDirection", "getWarnings", "clearWarnings" -> null;
            case "rowUpdated", "rowInserted", "rowDeleted" -> false;
            case "isWrapperFor" -> ((Class<?>) arguments[0]).isInstance(proxy);
            default -> {
                if (method.getName().equals("unwrap") && ((Class<?>) arguments[0]).isInstance(proxy)) {
                    yield proxy;
                }
                throw new SQLFeatureNotSupportedException("Rows that are merged from several shards can only be read"
                        + " forward, with next(), so " + method.getName()
                        + "() is refused. Use limit and offset, or give"
                        + " the query its partition key.");
            }
        };
    }

    private boolean next() throws SQLException {
        run.check();
        current = null;
        ended = ended || !UncheckedSqlException.unwrapping(answer.rows()::hasNext);
        if (!ended) {
            current = answer.rows().next();
            rowNumber++;
        }
        return !ended;
    }

    private @Nullable Object get(Method method, Object[] arguments) throws Throwable {
        ResultSet row = row();
        if (arguments[0] instanceof String label) {
            arguments[0] = findColumn(label);
            return get(Objects.requireNonNull(BY_POSITION.get(method)), arguments);
        }
        int column = requireColumn((Integer) arguments[0]);
        if (answer.computed() && arguments.length == 1 && method.getName().equals("getObject")) {
            String wanted = answer.shape().getMetaData().getColumnClassName(column);
            if (wanted != null
                    && wanted.startsWith("java.")
                    && !wanted.equals(row.getMetaData().getColumnClassName(column))) {
                Object value = row.getObject(column, Class.forName(wanted));
                return row.wasNull() ? null : value;
            }
        }
        return AopUtils.invokeJoinpointUsingReflection(row, method, arguments);
    }

    private int findColumn(String label) throws SQLException {
        return requireColumn(answer.shape().findColumn(label));
    }

    private ResultSetMetaData metaData() throws SQLException {
        ResultSetMetaData all = answer.shape().getMetaData();
        if (all.getColumnCount() == answer.width()) {
            return all;
        }
        return proxy(ResultSetMetaData.class, (proxy, method, arguments) -> {
            if (method.getName().equals("getColumnCount")) {
                return answer.width();
            } else if (arguments != null && arguments[0] instanceof Integer column) {
                requireColumn(column);
            }
            return AopUtils.invokeJoinpointUsingReflection(all, method, arguments);
        });
    }

    private int requireColumn(int column) throws SQLException {
        if (column < 1 || column > answer.width()) {
            throw new SQLException(
                    "There is no column " + column + ": the result has " + answer.width() + ".", "07009");
        }
        return column;
    }

    private ResultSet row() throws SQLException {
        requireOpen();
        if (current == null) {
            throw new SQLException("The result set is on no row.", "24000");
        }
        return current.row();
    }

    private void requireOpen() throws SQLException {
        if (closed) {
            throw new SQLException("The result set is closed.", "24000");
        }
    }

    private static boolean isGetter(Method method) {
        return method.getParameterCount() > 0 && method.getName().startsWith("get");
    }

    private static <T> T proxy(Class<T> type, InvocationHandler handler) {
        return type.cast(
                Proxy.newProxyInstance(MergedResultSet.class.getClassLoader(), new Class<?>[] {type}, handler));
    }
}
