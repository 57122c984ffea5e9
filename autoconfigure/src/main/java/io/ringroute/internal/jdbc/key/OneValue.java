package io.ringroute.internal.jdbc.key;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.sql.Date;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.Timestamp;
import java.sql.Types;
import java.time.LocalDate;
import org.springframework.core.convert.support.DefaultConversionService;

/** Shows one value as a result's row, since that is all that an object mapper can read a property from. */
final class OneValue {

    private OneValue() {}

    static ResultSet asRow(Object value) {
        return standIn(ResultSet.class, (self, method, arguments) -> switch (method.getName()) {
            case "wasNull" -> false;
            case "getMetaData" ->
                standIn(
                        ResultSetMetaData.class,
                        (same, question, column) -> question.getReturnType() == int.class ? (Object) Types.OTHER : "");
            case "getDate" -> Date.valueOf((LocalDate) value);
            case "getTimestamp" -> Timestamp.valueOf(((LocalDate) value).atStartOfDay());
            default -> {
                Class<?> type =
                        arguments[arguments.length - 1] instanceof Class<?> asked ? asked : method.getReturnType();
                yield DefaultConversionService.getSharedInstance().convert(value, type);
            }
        });
    }

    private static <T> T standIn(Class<T> type, InvocationHandler handler) {
        return type.cast(Proxy.newProxyInstance(OneValue.class.getClassLoader(), new Class<?>[] {type}, handler));
    }
}
