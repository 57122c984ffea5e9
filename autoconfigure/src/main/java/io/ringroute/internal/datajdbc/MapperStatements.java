package io.ringroute.internal.datajdbc;

import io.ringroute.internal.jdbc.routing.Author;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import java.lang.reflect.Proxy;
import org.springframework.aop.support.AopUtils;
import org.springframework.data.jdbc.core.convert.DataAccessStrategy;

/** Keeps Spring Data JDBC's own statements from being read as the application's. */
final class MapperStatements {

    private MapperStatements() {}

    /** The children of a row that hand-written SQL has given are loaded from that row's shard. */
    static DataAccessStrategy marking(DataAccessStrategy access, SqlRouter sql) {
        return (DataAccessStrategy) Proxy.newProxyInstance(
                DataAccessStrategy.class.getClassLoader(),
                new Class<?>[] {DataAccessStrategy.class},
                (proxy, method, arguments) -> {
                    Author author = method.getName().equals("streamAll") && sql.isReadingRendered()
                            ? Author.text(true, null)
                            : Author.mapper(method.getName().equals("findAllByPath") ? sql.rowShard() : null);
                    return sql.writtenBy(
                            author, () -> AopUtils.invokeJoinpointUsingReflection(access, method, arguments));
                });
    }
}
