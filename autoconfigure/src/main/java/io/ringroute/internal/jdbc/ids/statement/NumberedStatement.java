package io.ringroute.internal.jdbc.ids.statement;

import io.ringroute.DataMovedException;
import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.ids.Counter;
import io.ringroute.internal.jdbc.ids.Counters;
import io.ringroute.internal.jdbc.ids.Ids;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.ParameterMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/** Stands in front of a statement, and draws its ids at each execution or row of a batch. */
final class NumberedStatement implements InvocationHandler {

    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Setter(Method method, @Nullable Object[] arguments) {

        void callOn(PreparedStatement statement, int position) throws SQLException {
            @Nullable Object[] moved = arguments.clone();
            moved[0] = position;
            call(statement, method, moved);
        }

        @Nullable
        Object value() {
            return method.getName().equals("setNull") ? null : arguments[1];
        }
    }

    private final NumberedStatements statements;
    private final Ids ids;
    private final Statement target;

    /** Null for a statement that is given its text at each execution. */
    private final @Nullable Plan prepared;

    /** Whether the text was prepared as the application wrote it, because ids were not leased yet. */
    private final boolean early;

    private final Map<Integer, Setter> setters = new HashMap<>();
    private List<Long> batchKeys = new ArrayList<>();
    private List<Long> keys = List.of();
    private boolean keysUnknown;

    /** Whether the last execution was answered here. */
    private boolean answered;

    private @Nullable ResultSet answer;

    private NumberedStatement(NumberedStatements statements, Statement target, @Nullable Plan prepared, boolean early) {
        this.statements = statements;
        this.ids = statements.ids;
        this.target = target;
        this.prepared = prepared;
        this.early = early;
    }

    static <S extends Statement> S around(
            NumberedStatements statements, Class<S> type, S target, @Nullable Plan plan, boolean early) {
        return proxy(type, new NumberedStatement(statements, target, plan, early));
    }

    private static <T> T proxy(Class<T> type, InvocationHandler handler) {
        return type.cast(
                Proxy.newProxyInstance(NumberedStatement.class.getClassLoader(), new Class<?>[] {type}, handler));
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // Identity is what is asked.
    public @Nullable Object invoke(Object proxy, Method method, @Nullable Object @Nullable [] given)
            throws SQLException {
        @Nullable Object[] arguments = given == null ? new Object[0] : given;
        String name = method.getName();
        boolean runs = name.startsWith("execute") || name.equals("addBatch");
        if (name.equals("equals")) {
            return proxy == arguments[0];
        } else if (name.equals("unwrap") && arguments[0] instanceof Class<?> type && type.isInstance(proxy)) {
            return proxy;
        } else if (early && runs && ids.isLeasing()) {
            throw new DataMovedException("A rebalance has begun to spread the data since this insert was prepared.");
        } else if (early) {
            return call(target, method, arguments);
        } else if (name.startsWith("execute") && name.endsWith("Batch")) {
            answered = false;
            keys = batchKeys;
            batchKeys = new ArrayList<>();
        } else if (runs) {
            return run((Statement) proxy, method, arguments);
        } else if (prepared != null && name.startsWith("set") && method.getDeclaringClass() != Statement.class) {
            int parameter = (Integer) Objects.requireNonNull(arguments[0]);
            Setter setter = new Setter(method, arguments);
            setter.callOn((PreparedStatement) target, positionOf(prepared, parameter));
            setters.put(parameter, setter);
            return null;
        } else if (name.equals("clearParameters")) {
            setters.clear();
        } else if (name.equals("clearBatch")) {
            batchKeys = new ArrayList<>();
        } else if (name.equals("getGeneratedKeys")) {
            return generatedKeys((Statement) proxy);
        } else if (prepared != null && name.equals("getParameterMetaData")) {
            return parametersOf(prepared);
        } else if (answered && name.equals("getResultSet")) {
            return answer;
        } else if (answered && name.equals("getMoreResults")) {
            answer = null;
            return false;
        } else if (answered && name.endsWith("UpdateCount")) {
            return method.getReturnType() == int.class ? (Object) Integer.valueOf(-1) : (Object) Long.valueOf(-1);
        }
        return call(target, method, arguments);
    }

    private @Nullable Object run(Statement view, Method method, @Nullable Object[] arguments) throws SQLException {
        Plan plan = arguments.length == 0
                ? prepared
                : prepared == null && arguments[0] instanceof String sql && ids.isLeasing()
                        ? statements.planOf(sql)
                        : null;
        List<Long> rowIds = new ArrayList<>();
        answered = false;
        if (method.getName().equals("addBatch")) {
            rowIds = batchKeys;
        } else {
            keys = rowIds;
        }
        if (plan == null) {
            keysUnknown = false;
            return call(target, method, arguments);
        }
        List<@Nullable Long> values = draw(plan, rowIds);
        Long only = plan.label() == null ? null : values.get(0);
        if (only != null
                && (method.getName().equals("executeQuery") || method.getName().equals("execute"))) {
            answered = true;
            answer = IdRows.of(view, Objects.requireNonNull(plan.label()), List.of(only));
            return method.getName().equals("execute") ? true : answer;
        } else if (target instanceof PreparedStatement statement && prepared != null) {
            for (int i = 0; i < values.size(); i++) {
                Long value = values.get(i);
                if (value == null) {
                    statement.setNull(plan.holes().get(i).position(), Types.BIGINT);
                } else {
                    statement.setLong(plan.holes().get(i).position(), value);
                }
            }
        } else {
            arguments[0] = plan.filled(hole -> String.valueOf(values.get(hole)));
        }
        return call(target, method, arguments);
    }

    /** Gives the values of the plan's holes, and adds the ids of its rows to the list if the driver cannot tell them. */
    private List<@Nullable Long> draw(Plan plan, List<Long> rowIds) throws SQLException {
        LatestIds latest = statements.latest();
        // By row.
        Map<Integer, Long> rows = new TreeMap<>();
        Map<Integer, Long> made = new TreeMap<>();
        // The application's own ids come first, so that none of them is drawn for another row.
        List<Slot.Given> unset = new ArrayList<>();
        for (Slot.Given given : plan.given()) {
            Setter setter = setters.get(given.parameter());
            if (given.parameter() > 0 && setter == null) {
                continue;
            }
            Long id = setter == null ? Long.valueOf(given.literal()) : idOf(setter.value(), given.column());
            if (id == null
                    ? given.column().column().onNull()
                    : id == 0 && given.column().column().onZero()) {
                unset.add(given);
            } else if (id != null) {
                ids.assigned(given.column().counter(), id);
                if (given.column().isIdentity()) {
                    rows.put(given.row(), id);
                }
            }
        }
        for (Slot.Given given : unset) {
            Counter counter = given.column().counter();
            if (!given.once()) {
                throw Numbering.refusal(counter, "its select gives null for them", "Leave the column out.");
            }
            long id = ids.forRow(counter);
            ((PreparedStatement) target).setLong(positionOf(plan, given.parameter()), id);
            made.put(given.row(), id);
        }
        List<@Nullable Long> values = new ArrayList<>();
        long run = 0;
        for (Plan.Hole hole : plan.holes()) {
            if (hole.slot() instanceof Slot.Next next) {
                Counter counter = next.counter();
                // A pooled optimizer takes a value for the ids below it, or for those above it.
                long margin = next.escapes() ? counter.step() - 1 : 0;
                long last = next.column() != null ? ids.forRow(counter) : ids.next(counter, 2 * margin + 1) + margin;
                latest.drawn(counter, last);
                values.add(last);
                if (next.column() != null && next.column().isIdentity()) {
                    made.put(next.row(), last);
                }
                if (plan.keys() == Plan.Keys.SERVER) {
                    latest.setLatest(last);
                }
            } else if (hole.slot() instanceof Slot.Run rowsOf) {
                long counted = count(rowsOf.rows());
                // Room for rows that are committed between the two statements.
                run = counted + counted / 10 + 10;
                values.add(ids.next(rowsOf.counter(), run) - 1);
                latest.lose(rowsOf.counter());
            } else {
                values.add(hole.slot() instanceof Slot.Latest asked ? latest.of(asked.counter()) : Long.valueOf(run));
            }
        }
        rows.putAll(made);
        keysUnknown = plan.keys() == Plan.Keys.UNCERTAIN && (rows.size() > 1 || run > 0);
        switch (plan.keys()) {
            case LISTED -> {
                rowIds.addAll(rows.values());
                made.values().stream().findFirst().ifPresent(latest::setLatest);
            }
            case UNCERTAIN -> latest.lose(null);
            case UNLEASED -> latest.setLatest(null);
            case NONE, SERVER -> {}
        }
        return values;
    }

    private static @Nullable Long idOf(@Nullable Object value, Counters.Filled column) {
        if (value == null || value instanceof Long) {
            return (Long) value;
        }
        try {
            return new BigDecimal(value.toString().trim())
                    .min(BigDecimal.valueOf(Long.MAX_VALUE))
                    .longValueExact();
        } catch (ArithmeticException | NumberFormatException noWholeNumber) {
            throw new RoutingException("The value for the column " + column.name() + " is no whole number, so it cannot"
                    + " be kept apart from the ids of " + column.counter() + ". Set it with setLong.");
        }
    }

    private long count(Plan.Count rows) throws SQLException {
        try (PreparedStatement count = target.getConnection().prepareStatement(rows.sql())) {
            count.setQueryTimeout(target.getQueryTimeout());
            for (int i = 0; i < rows.parameters().size(); i++) {
                Setter setter = setters.get(rows.parameters().get(i));
                if (setter != null) {
                    setter.callOn(count, i + 1);
                }
            }
            try (ResultSet row = count.executeQuery()) {
                return row.next() ? row.getLong(1) : 0;
            }
        }
    }

    private ResultSet generatedKeys(Statement view) throws SQLException {
        if (keysUnknown) {
            throw new RoutingException(
                    "The server cannot tell the generated keys of an upsert of several rows, or of an"
                            + " insert with a select. Insert the rows as a batch, or use RETURNING.");
        }
        ResultSet drivers = target.getGeneratedKeys();
        if (keys.size() < 2) {
            return drivers;
        }
        try (drivers) {
            ResultSetMetaData column = drivers.getMetaData();
            boolean unsigned = BigInteger.class.getName().equals(column.getColumnClassName(1));
            return IdRows.of(
                    view,
                    column.getColumnLabel(1),
                    unsigned ? keys.stream().map(BigInteger::valueOf).toList() : keys);
        }
    }

    private ParameterMetaData parametersOf(Plan plan) throws SQLException {
        ParameterMetaData all = ((PreparedStatement) target).getParameterMetaData();
        return proxy(ParameterMetaData.class, (proxy, method, arguments) -> {
            if (method.getName().equals("getParameterCount")) {
                return plan.positions().size();
            } else if (arguments != null && arguments[0] instanceof Integer parameter) {
                arguments[0] = positionOf(plan, parameter);
            }
            return call(all, method, arguments);
        });
    }

    private static int positionOf(Plan plan, int parameter) throws SQLException {
        if (parameter < 1 || parameter > plan.positions().size()) {
            throw new SQLException("The statement has no parameter " + parameter + ".", "07009");
        }
        return plan.positions().get(parameter - 1);
    }

    private static @Nullable Object call(Object target, Method method, @Nullable Object @Nullable [] arguments)
            throws SQLException {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException failure) {
            if (failure.getTargetException() instanceof SQLException refusal) {
                throw refusal;
            }
            ReflectionUtils.rethrowRuntimeException(failure.getTargetException());
            return null;
        } catch (IllegalAccessException impossible) {
            throw new IllegalStateException(impossible);
        }
    }
}
