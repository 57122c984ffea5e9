package io.ringroute.internal.autoconfigure.jdbc;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.topology.ShardAddress;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.AutowireCapableBeanFactory;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.UnboundConfigurationPropertiesException;
import org.springframework.boot.context.properties.bind.handler.NoUnboundElementsBindHandler;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.ConfigurationPropertyState;
import org.springframework.boot.context.properties.source.UnboundElementsSourceFilter;
import org.springframework.boot.jdbc.DatabaseDriver;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** Works out a listed shard's pool settings: Ringroute's defaults, then spring.datasource, then the shard's own. */
public final class PoolSettings {

    /** The least that Hikari takes for a timeout. */
    private static final long MIN_MILLIS = 250;

    private final Environment environment;
    private final Binder binder;
    private final AutowireCapableBeanFactory beans;
    private final Duration shardTimeout;

    public PoolSettings(Environment environment, AutowireCapableBeanFactory beans, Duration shardTimeout) {
        this.environment = environment;
        binder = Binder.get(environment);
        this.beans = beans;
        this.shardTimeout = shardTimeout;
    }

    public HikariConfig of(String shard, ShardAddress.Jdbc jdbc) {
        HikariDataSource pool = new HikariDataSource();
        pool.setValidationTimeout(
                Math.max(MIN_MILLIS, Math.min(shardTimeout.toMillis() / 2, pool.getValidationTimeout())));
        pool.setUsername(common("username"));
        pool.setPassword(common("password"));
        bind("spring.datasource.hikari", pool, BindHandler.DEFAULT);
        pool.setPoolName(Objects.requireNonNullElse(pool.getPoolName(), "ringroute") + "-" + shard);
        pool.setJdbcUrl(Objects.requireNonNull(jdbc.url()).strip());
        Optional.ofNullable(jdbc.username()).ifPresent(pool::setUsername);
        Optional.ofNullable(jdbc.password()).ifPresent(pool::setPassword);
        bind(
                "ringroute.shards." + shard + ".jdbc.hikari",
                pool,
                new NoUnboundElementsBindHandler(BindHandler.DEFAULT, new UnboundElementsSourceFilter()));
        if (pool.getDriverClassName() == null && pool.getDataSourceClassName() == null) {
            pool.setDriverClassName(driver(shard, pool.getJdbcUrl()));
        }
        // Post-processors are how an application customizes Boot's pool. One that wraps it gets the routed data source.
        String name = "ringroutePool-" + shard;
        beans.initializeBean(pool, name);
        pool.setInitializationFailTimeout(-1);
        return pool;
    }

    private @Nullable String common(String setting) {
        return binder.bind("spring.datasource." + setting, String.class).orElse(null);
    }

    private void bind(String prefix, HikariDataSource pool, BindHandler handler) {
        if (isAbsent(ConfigurationPropertyName.of(prefix))) {
            return;
        }
        try {
            binder.bind(prefix, Bindable.ofInstance(pool), handler);
        } catch (BindException wrong) {
            Object names = wrong.getCause() instanceof UnboundConfigurationPropertiesException unknown
                    ? unknown.getUnboundProperties().stream()
                            .map(property -> property.getName().toString())
                            .toList()
                    : wrong.getName();
            throw new SetupException("Hikari does not accept " + names + ".", "Correct the setting's name or value.");
        }
    }

    /** The binder would try each of Hikari's fifty settings for each shard, even if none is given. */
    private boolean isAbsent(ConfigurationPropertyName prefix) {
        return StreamSupport.stream(
                        ConfigurationPropertySources.get(environment).spliterator(), false)
                .allMatch(source -> source.containsDescendantOf(prefix) == ConfigurationPropertyState.ABSENT);
    }

    private String driver(String shard, String url) {
        String setting = "ringroute.shards." + shard + ".jdbc.url";
        if (!url.startsWith("jdbc:")) {
            throw new SetupException(setting + " is not a JDBC URL.", "Give one that starts with 'jdbc:'.");
        }
        String named = common("driver-class-name");
        String driver = named != null ? named : DatabaseDriver.fromJdbcUrl(url).getDriverClassName();
        if (driver != null && ClassUtils.isPresent(driver, null)) {
            return driver;
        }
        try {
            return DriverManager.getDriver(url).getClass().getName();
        } catch (SQLException none) {
            throw new SetupException(
                    "No JDBC driver for " + setting + " is on the class path"
                            + (driver == null ? "." : ": " + driver + " is missing."),
                    "Add the database's driver to the application's dependencies, or correct the URL.");
        }
    }
}
