package io.ringroute.internal.jdbc.routing;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.HashMap;
import java.util.Map;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;

/** The application's data source. Its connections choose their shard at each statement, not when they are opened. */
public final class RoutingDataSource extends AbstractRoutingDataSource {

    private final SqlRouter router;

    RoutingDataSource(SqlRouter router) {
        this.router = router;
        Map<Object, Object> targets = new HashMap<>();
        router.pools.shards().forEach(shard -> targets.put(shard, router.pools.dataSource(shard)));
        setTargetDataSources(targets);
        setLenientFallback(false);
        initialize();
    }

    @Override
    public Connection getConnection() {
        String maintained = router.maintainedShard();
        // A schema tool may hand its connection to another thread.
        Connection connection = new RoutedConnection(router, maintained);
        return maintained == null ? connection : router.forTool(connection);
    }

    @Override
    public Connection getConnection(String username, String password) throws SQLException {
        throw new SQLFeatureNotSupportedException("A shard's login is set by ringroute.shards.<name>.jdbc.username.");
    }

    @Override
    protected String determineCurrentLookupKey() {
        return router.presentShard();
    }

    /** Never to a shard's pool, which a caller would take for the whole database. */
    @Override
    public <T> T unwrap(Class<T> type) throws SQLException {
        if (!type.isInstance(this)) {
            throw new SQLException(
                    "The routed data source is no " + type.getName() + ". See getResolvedDataSources().");
        }
        return type.cast(this);
    }

    @Override
    public boolean isWrapperFor(Class<?> type) {
        return type.isInstance(this);
    }
}
