package io.ringroute.internal.autoconfigure;

import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.metrics.micrometer.MicrometerMetricsTrackerFactory;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.ringroute.internal.autoconfigure.jdbc.PoolSettings;
import io.ringroute.internal.autoconfigure.jdbc.SqlConditions;
import io.ringroute.internal.autoconfigure.properties.ConditionalOnRingroute;
import io.ringroute.internal.autoconfigure.properties.RingrouteProperties;
import io.ringroute.internal.jdbc.routing.RoutingDataSource;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.shard.ShardPools;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.topology.ShardRegistry;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Primary;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** A pool for each listed shard, and the data source over them, in place of Boot's. */
@AutoConfiguration(
        after = RingrouteAutoConfiguration.class,
        beforeName = {
            "org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration",
            "org.springframework.boot.jdbc.autoconfigure.JndiDataSourceAutoConfiguration",
            "org.springframework.boot.jdbc.autoconfigure.XADataSourceAutoConfiguration"
        })
@ConditionalOnRingroute
@Conditional(SqlConditions.Listed.class)
public final class RingroutePoolsAutoConfiguration {

    private static final String HIKARI = "com.zaxxer.hikari.HikariDataSource";
    private static final String BOOT_JDBC = "org.springframework.boot.jdbc.DatabaseDriver";

    /** Without these checks the application would start, and use one database in silence. */
    @Bean
    static BeanFactoryPostProcessor ringrouteDataSourceCheck() {
        return beans -> {
            if (!Stream.of(HIKARI, BOOT_JDBC)
                    .allMatch(name -> ClassUtils.isPresent(name, beans.getBeanClassLoader()))) {
                throw new SetupException(
                        "The shards have a jdbc.url, but Spring's JDBC support or HikariCP is not on the class path.",
                        "Add spring-boot-starter-jdbc, spring-boot-starter-data-jdbc or spring-boot-starter-data-jpa.");
            }
            for (String name : beans.getBeanNamesForType(DataSource.class, true, false)) {
                boolean main = name.equals("dataSource")
                        || (beans.containsBeanDefinition(name)
                                && beans.getBeanDefinition(name).isPrimary());
                if (main && !RoutingDataSource.class.equals(beans.getType(name, false))) {
                    throw new SetupException(
                            "The shards have a jdbc.url, but the application's own DataSource bean '" + name
                                    + "' would be used in their place.",
                            "Remove the bean. If it is for another database, give it another name and do not make it primary."
                                    + " In a test, set spring.test.database.replace=none.");
                }
            }
        };
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = {HIKARI, BOOT_JDBC})
    static class Pools {

        @Bean
        ShardPools ringrouteShardPools(
                ShardRegistry shards,
                RingrouteProperties properties,
                Environment environment,
                ConfigurableListableBeanFactory beans) {
            Duration timeout = properties.limits().shardTimeout();
            PoolSettings settings = new PoolSettings(environment, beans, timeout);
            return ShardPools.listed(
                    shards, shard -> settings.of(shard, shards.address(shard).requireJdbc(shard)), timeout);
        }

        @Bean
        @Primary
        @ConditionalOnMissingBean(name = "dataSource")
        RoutingDataSource dataSource(SqlRouter router) {
            return router.dataSource();
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = {HIKARI, BOOT_JDBC, "io.micrometer.core.instrument.binder.MeterBinder"})
    static class Metrics {

        @Bean
        MeterBinder ringroutePoolMetrics(ShardPools pools) {
            return meters -> {
                Consumer<String> track = shard -> {
                    if (pools.dataSource(shard) instanceof HikariDataSource pool
                            && pool.getMetricRegistry() == null
                            && pool.getMetricsTrackerFactory() == null) {
                        pool.setMetricsTrackerFactory(new MicrometerMetricsTrackerFactory(meters));
                    }
                };
                pools.registry().onAdded(track).forEach(track);
            };
        }
    }
}
