package io.ringroute.internal.jdbc.routing;

import io.ringroute.internal.jdbc.shard.ShardPools;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;

/** The application's data source. Its connections choose their shard at each statement, not when they are opened. */
public final class RoutingDataSource extends AbstractRoutingDataSource {

    private final SqlRouter router;
    private volatile ShardPools.@Nullable Defaults defaults;
    private volatile BiFunction<String, Connection, Connection> toolWatch = (shard, connection) -> connection;

    RoutingDataSource(SqlRouter router) {
        this.router = router;
        setTargetDataSources(Map.of());
        setLenientFallback(false);
        initialize();
    }

    /** The pools of the present shards. */
    @Override
    public Map<Object, DataSource> getResolvedDataSources() {
        return router.pools.shards().stream()
                .collect(Collectors.toUnmodifiableMap(shard -> shard, router.pools::dataSource));
    }

    @Override
    public Connection getConnection() {
        // A schema tool may hand its connection to another thread, so the connection keeps the tool's shard.
        String shard = toolShard();
        Connection connection = new GuardedConnection(router, shard);
        return shard == null ? connection : toolWatch.apply(shard, connection);
    }

    /** Sets the wrapper for the connections of schema tools. The wrapper is given the shard and the connection. */
    public void watchToolsWith(BiFunction<String, Connection, Connection> watch) {
        toolWatch = watch;
    }

    /** Wraps a connection as {@link #watchToolsWith} asks, if this thread is running a schema tool. */
    public Connection forTool(Connection connection) {
        String shard = toolShard();
        return shard == null ? connection : toolWatch.apply(shard, connection);
    }

    /** The pool of the shard that a schema tool is working on, or else of any shard. */
    public DataSource toolPool() {
        return router.pools.dataSource(
                Objects.requireNonNullElseGet(router.context().shard(), router::anyShard));
    }

    private @Nullable String toolShard() {
        RoutingContext context = router.context();
        return context.mode() == RoutingContext.Mode.TOOL ? context.shard() : null;
    }

    ShardPools.Defaults defaults() throws SQLException {
        ShardPools.Defaults known = defaults;
        if (known == null) {
            known = router.pools.sample(router.anyShard(), router.thread().connections);
            defaults = known;
        }
        return known;
    }

    @Override
    public Connection getConnection(String username, String password) throws SQLException {
        throw new SQLFeatureNotSupportedException("A shard's login is set by ringroute.shards.<name>.jdbc.username.");
    }

    @Override
    protected String determineCurrentLookupKey() {
        return router.presentShard();
    }

    /** Never unwraps to a shard's pool, which a caller would take for the whole database. */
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
