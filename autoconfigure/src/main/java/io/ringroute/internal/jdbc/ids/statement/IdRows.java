package io.ringroute.internal.jdbc.ids.statement;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import java.sql.Types;
import java.util.List;
import javax.sql.rowset.RowSetMetaDataImpl;
import org.jspecify.annotations.Nullable;
import org.springframework.core.convert.ConversionException;
import org.springframework.core.convert.support.DefaultConversionService;

/** A result set of one column of ids, which no database was asked for. */
final class IdRows implements InvocationHandler {

    private final Statement statement;
    private final RowSetMetaDataImpl column = new RowSetMetaDataImpl();
    private final List<? extends Number> ids;
    private int row;
    private boolean closed;

    private IdRows(Statement statement, String label, List<? extends Number> ids) throws SQLException {
        this.statement = statement;
        this.ids = ids;
        column.setColumnCount(1);
        column.setColumnName(1, label);
        column.setColumnLabel(1, label);
        column.setColumnType(1, Types.BIGINT);
        column.setColumnTypeName(1, "BIGINT");
    }

    static ResultSet of(Statement statement, String label, List<? extends Number> ids) throws SQLException {
        return (ResultSet) Proxy.newProxyInstance(
                IdRows.class.getClassLoader(), new Class<?>[] {ResultSet.class}, new IdRows(statement, label, ids));
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // Identity is what is asked.
    public @Nullable Object invoke(Object proxy, Method method, Object @Nullable [] arguments) throws SQLException {
        return switch (method.getName()) {
            case "next" -> ++row <= ids.size();
            case "getRow" -> row <= ids.size() ? row : 0;
            case "getMetaData" -> column;
            case "getStatement" -> statement;
            case "getType" -> ResultSet.TYPE_FORWARD_ONLY;
            case "getConcurrency" -> ResultSet.CONCUR_READ_ONLY;
            case "getFetchSize" -> 0;
            case "getWarnings", "clearWarnings", "setFetchSize" -> null;
            case "wasNull", "isWrapperFor" -> false;
            case "isClosed" -> closed;
            case "close" -> {
                closed = true;
                yield null;
            }
            case "equals" -> arguments != null && proxy == arguments[0];
            case "hashCode" -> hashCode();
            case "toString" -> ids.toString();
            default -> read(method, arguments);
        };
    }

    private @Nullable Object read(Method method, Object @Nullable [] arguments) throws SQLException {
        boolean finds = method.getName().equals("findColumn");
        if (arguments == null || !(finds || method.getName().startsWith("get"))) {
            throw new SQLFeatureNotSupportedException("A result set of generated ids has no " + method.getName() + ".");
        } else if (!arguments[0].equals(1) && !column.getColumnLabel(1).equalsIgnoreCase(arguments[0].toString())) {
            throw new SQLException("The only column of this result is " + column.getColumnLabel(1) + ".", "42S22");
        } else if (finds) {
            return 1;
        } else if (closed || row < 1 || row > ids.size()) {
            throw new SQLException("The result set is not on a row.", "24000");
        }
        Class<?> type = arguments[arguments.length - 1] instanceof Class<?> asked ? asked : method.getReturnType();
        try {
            return DefaultConversionService.getSharedInstance().convert(ids.get(row - 1), type);
        } catch (ConversionException failure) {
            throw new SQLException(
                    "The id " + ids.get(row - 1) + " is no " + type.getSimpleName() + ".", "22003", failure);
        }
    }
}
