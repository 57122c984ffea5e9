package io.ringroute.internal.autoconfigure;

import io.ringroute.internal.autoconfigure.jdbc.SqlConditions;
import io.ringroute.internal.autoconfigure.properties.ConditionalOnRingroute;
import io.ringroute.internal.autoconfigure.properties.RingrouteProperties;
import io.ringroute.internal.jdbc.routing.DataSourceAdopter;
import io.ringroute.internal.jdbc.shard.ShardPools;
import io.ringroute.internal.topology.ShardRegistry;
import javax.sql.DataSource;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnSingleCandidate;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;

/** With no shards listed, makes the application's data source the one shard. */
@AutoConfiguration(
        after = RingrouteAutoConfiguration.class,
        afterName = "org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration")
@ConditionalOnRingroute
@ConditionalOnClass(name = "org.springframework.boot.jdbc.DatabaseDriver")
@Conditional(SqlConditions.Unlisted.class)
@ConditionalOnSingleCandidate(DataSource.class)
public final class RingrouteDefaultPoolAutoConfiguration {

    @Bean
    static DataSourceAdopter ringrouteDataSourceAdopter(ConfigurableListableBeanFactory beans) {
        return new DataSourceAdopter(beans);
    }

    /** Depends on the data source, so that Spring closes the pools before the data source. */
    @Bean
    ShardPools ringrouteShardPools(
            ShardRegistry shards, DataSourceAdopter adopter, DataSource dataSource, RingrouteProperties properties) {
        return ShardPools.adopting(
                shards, adopter.originalOf(dataSource), properties.limits().shardTimeout());
    }
}
