package io.ringroute.internal.jdbc.statement;

import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A result set as the application sees it, which leads back to the application's statement and never to the driver's. */
class Rows implements InvocationHandler {

    private static final Constructor<?> PROXY = Proxy.newProxyInstance(
                    Rows.class.getClassLoader(), new Class<?>[] {ResultSet.class}, (proxy, method, arguments) -> null)
            .getClass()
            .getConstructors()[0];

    final ResultSet view;
    ResultSet target;

    /** Null unless the rows are updatable and spread over shards. */
    @Nullable
    RowChanges changes;

    private final PlainStatement statement;
    private final Supplier<@Nullable String> shard;
    private boolean closed;

    /** @param shard gives the shard of the current row */
    Rows(PlainStatement statement, ResultSet target, Supplier<@Nullable String> shard) {
        this.statement = statement;
        this.target = target;
        this.shard = shard;
        try {
            view = (ResultSet) PROXY.newInstance(this);
        } catch (ReflectiveOperationException failure) {
            throw new IllegalStateException("No proxy can be made for a result set.", failure);
        }
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // Identity is what is asked.
    public @Nullable Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
        switch (method.getName()) {
            case "next" -> {
                boolean found = next();
                if (found) {
                    statement.connection.rowIsFrom(shard());
                }
                return found;
            }
            case "close" -> {
                if (!closed) {
                    close();
                    statement.resultClosed();
                }
                return null;
            }
            case "getStatement" -> {
                return statement.view;
            }
            case "equals" -> {
                return proxy == arguments[0];
            }
            case "hashCode" -> {
                return System.identityHashCode(proxy);
            }
            case "unwrap" -> {
                if (((Class<?>) arguments[0]).isInstance(proxy)) {
                    return proxy;
                }
            }
            default -> {}
        }
        if (changes != null) {
            changes.check(target, method.getName(), arguments);
        }
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException failure) {
            throw failure.getTargetException();
        }
    }

    boolean next() throws SQLException {
        return target.next();
    }

    @Nullable
    String shard() {
        return shard.get();
    }

    void close() throws SQLException {
        if (!closed) {
            closed = true;
            statement.connection.rowsEnded();
            target.close();
        }
    }

    /** The rows that the parts of one write have returned, in the order of the input. */
    static final class Interleaved extends Rows {

        /** One part's rows. */
        record Source(String shard, ResultSet rows) {}

        private final List<Source> sources;
        private final List<Source> turns;
        private Source current;
        private int turn;

        /** @param turns the source of each row. Any rows that remain after these follow source by source. */
        Interleaved(PlainStatement statement, List<Source> sources, List<Source> turns) {
            super(statement, sources.get(0).rows(), () -> null);
            this.sources = sources;
            this.turns = turns;
            current = sources.get(0);
        }

        @Override
        boolean next() throws SQLException {
            while (turn < turns.size() + sources.size()) {
                boolean listed = turn < turns.size();
                current = listed ? turns.get(turn) : sources.get(turn - turns.size());
                target = current.rows();
                boolean found = target.next();
                turn += listed || !found ? 1 : 0;
                if (found) {
                    return true;
                }
            }
            return false;
        }

        @Override
        String shard() {
            return current.shard();
        }

        @Override
        void close() throws SQLException {
            super.close();
            for (Source source : sources) {
                source.rows().close();
            }
        }
    }
}
