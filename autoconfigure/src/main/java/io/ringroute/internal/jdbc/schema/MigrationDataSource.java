package io.ringroute.internal.jdbc.schema;

import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.util.DriverDataSource;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.AbstractDataSource;

/** Connects a schema tool to the listed shard that it is working on, under a login of the tool's own. */
public final class MigrationDataSource extends AbstractDataSource {

    private final SqlRouter router;
    private final String username;
    private final @Nullable String password;

    public MigrationDataSource(SqlRouter router, String username, @Nullable String password) {
        this.router = router;
        this.username = username;
        this.password = password;
    }

    @Override
    public Connection getConnection() throws SQLException {
        return getConnection(username, password);
    }

    @Override
    public Connection getConnection(String user, @Nullable String secret) throws SQLException {
        router.probe().answer();
        HikariDataSource pool = (HikariDataSource) router.dataSource().toolPool();
        Connection connection = new DriverDataSource(
                        pool.getJdbcUrl(), pool.getDriverClassName(), pool.getDataSourceProperties(), user, secret)
                .getConnection(user, secret);
        if (pool.getSchema() != null) {
            connection.setSchema(pool.getSchema());
        }
        return router.dataSource().forTool(connection);
    }
}
