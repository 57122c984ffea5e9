package io.ringroute.internal.autoconfigure;

import io.ringroute.internal.actuate.FindingsHealth;
import io.ringroute.internal.actuate.ShardHealth;
import io.ringroute.internal.actuate.TransactionHealth;
import io.ringroute.internal.autoconfigure.properties.ConditionalOnRingroute;
import io.ringroute.internal.jdbc.commit.Resolver;
import io.ringroute.internal.jdbc.reference.CopyChecks;
import io.ringroute.internal.jdbc.routing.RoutingDataSource;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.unique.SqlClaims;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.mongodb.unique.MongoClaims;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.topology.TopologyKeeper;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import javax.sql.DataSource;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.health.autoconfigure.contributor.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.health.contributor.HealthContributor;
import org.springframework.boot.jdbc.health.DataSourceHealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** A health component for each shard, under the names of Boot's own indicators, which would wait for a dead shard. */
@AutoConfiguration(
        after = {
            RingrouteSqlAutoConfiguration.class,
            RingrouteMongoAutoConfiguration.class,
            RingrouteOwnMongoAutoConfiguration.class
        },
        beforeName = {
            "org.springframework.boot.jdbc.autoconfigure.health.DataSourceHealthContributorAutoConfiguration",
            "org.springframework.boot.mongodb.autoconfigure.health.MongoHealthContributorAutoConfiguration",
            "org.springframework.boot.mongodb.autoconfigure.health.MongoReactiveHealthContributorAutoConfiguration"
        })
@ConditionalOnRingroute
@ConditionalOnClass(ConditionalOnEnabledHealthIndicator.class)
public final class RingrouteHealthAutoConfiguration {

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnBean(SqlRouter.class)
    @ConditionalOnEnabledHealthIndicator("db")
    static class Sql {

        /** The application's other data sources keep Boot's check. */
        @Bean
        @ConditionalOnMissingBean(name = {"dbHealthIndicator", "dbHealthContributor"})
        HealthContributor dbHealthContributor(TopologyKeeper keeper, ListableBeanFactory beans) {
            Map<String, HealthContributor> others = new HashMap<>();
            // Not probed, which would open the pool of a database that the application may not need yet.
            DataSource main = beans.getBeanProvider(DataSource.class).getIfUnique();
            beans.getBeansOfType(DataSource.class).forEach((name, source) -> {
                if (!source.equals(main) && !wrapsRouter(source)) {
                    others.put(name, new DataSourceHealthIndicator(source));
                }
            });
            return ShardHealth.of(keeper, Store.JDBC, others);
        }

        @Bean
        HealthContributor ringrouteTransactionsHealthIndicator(Resolver resolver) {
            return new TransactionHealth(resolver::inDoubt);
        }

        @Bean
        HealthContributor ringrouteReferenceTablesHealthIndicator(CopyChecks copies) {
            return new FindingsHealth("differences", copies::differences);
        }

        @Bean
        HealthContributor ringrouteUniqueRowsHealthIndicator(SqlClaims unique) {
            return new FindingsHealth("clashes", unique.claims()::clashes);
        }

        /** A wrapper that does not say so only gets an indicator of its own. */
        private static boolean wrapsRouter(DataSource source) {
            try {
                return source.isWrapperFor(RoutingDataSource.class);
            } catch (SQLException notAWrapper) {
                return false;
            }
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnBean(MongoShards.class)
    @ConditionalOnEnabledHealthIndicator("mongodb")
    static class Mongo {

        @Bean
        @ConditionalOnMissingBean(name = {"mongoHealthIndicator", "mongoHealthContributor"})
        HealthContributor mongoHealthIndicator(TopologyKeeper keeper) {
            return ShardHealth.of(keeper, Store.MONGODB, Map.of());
        }

        @Bean
        HealthContributor ringrouteUniqueDocumentsHealthIndicator(MongoClaims unique) {
            return new FindingsHealth("clashes", unique.claims::clashes);
        }
    }
}
