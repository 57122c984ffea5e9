package io.ringroute.benchmarks.shop;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import javax.sql.DataSource;
import org.apache.shardingsphere.driver.api.ShardingSphereDataSourceFactory;
import org.apache.shardingsphere.infra.algorithm.core.config.AlgorithmConfiguration;
import org.apache.shardingsphere.sharding.api.config.ShardingRuleConfiguration;
import org.apache.shardingsphere.sharding.api.config.rule.ShardingAutoTableRuleConfiguration;
import org.apache.shardingsphere.sharding.api.config.strategy.sharding.StandardShardingStrategyConfiguration;

/** ShardingSphere-JDBC over the shop's tables, with {@code HASH_MOD} on the tenant. */
public final class ShardingSphere {

    private ShardingSphere() {}

    public static DataSource over(Map<String, DataSource> pools) {
        ShardingRuleConfiguration rule = new ShardingRuleConfiguration();
        for (String name : List.of("item", "sale")) {
            var table = new ShardingAutoTableRuleConfiguration(name, String.join(",", pools.keySet()));
            table.setShardingStrategy(new StandardShardingStrategyConfiguration("tenant", "by-hash"));
            rule.getAutoTables().add(table);
        }
        Properties settings = new Properties();
        settings.setProperty("sharding-count", String.valueOf(pools.size()));
        rule.getShardingAlgorithms().put("by-hash", new AlgorithmConfiguration("HASH_MOD", settings));
        try {
            return ShardingSphereDataSourceFactory.createDataSource(
                    pools, new ArrayList<>(List.of(rule)), new Properties());
        } catch (SQLException failure) {
            throw new IllegalStateException(failure);
        }
    }
}
