package io.ringroute.benchmarks.calls;

import com.baomidou.dynamic.datasource.DynamicRoutingDataSource;
import com.baomidou.dynamic.datasource.annotation.DS;
import com.baomidou.dynamic.datasource.aop.DynamicDataSourceAnnotationInterceptor;
import com.baomidou.dynamic.datasource.processor.DsSpelExpressionProcessor;
import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.benchmarks.harness.Apps;
import io.ringroute.benchmarks.shop.Items;
import io.ringroute.benchmarks.shop.ShardingSphere;
import io.ringroute.benchmarks.shop.SqlShards;
import io.ringroute.benchmarks.shop.Tenants;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;

/** The ways to get a statement to its tenant's database. Each has pools of its own. */
final class SqlWays {

    private SqlWays() {}

    /** An application with no entities. */
    @EnableAutoConfiguration
    static class Application {
        @Bean
        KeyedItems items(DataSource dataSource) {
            return new KeyedItems(dataSource);
        }
    }

    static class KeyedItems extends Items.Sql {
        KeyedItems(DataSource dataSource) {
            super(dataSource);
        }

        @Override
        public long select(@PartitionKey String tenant, long id) {
            return super.select(tenant, id);
        }

        @Override
        public void insert(@PartitionKey String tenant, long id) {
            super.insert(tenant, id);
        }
    }

    static ConfigurableApplicationContext startRingroute(SqlShards shards) {
        return Apps.plainSql(Application.class).sqlShards(shards.databases).start();
    }

    /** With the tables' keys declared. */
    static ConfigurableApplicationContext startWithKeys(SqlShards shards, boolean tenantFilter) {
        return Apps.plainSql(Application.class)
                .sqlShards(shards.databases)
                .with(
                        "ringroute.jdbc.confine=" + tenantFilter,
                        "ringroute.jdbc.tables[0].name=item",
                        "ringroute.jdbc.tables[0].key=tenant",
                        "ringroute.jdbc.tables[1].name=sale",
                        "ringroute.jdbc.tables[1].key=tenant")
                .start();
    }

    static Items inScope(ApplicationContext ringroute) {
        Partitions partitions = ringroute.getBean(Partitions.class);
        Items items = new Items.Sql(ringroute.getBean(DataSource.class));
        return new Items() {
            @Override
            public long select(String tenant, long id) {
                return partitions.call(tenant, () -> items.select(tenant, id));
            }

            @Override
            public void insert(String tenant, long id) {
                partitions.run(tenant, () -> items.insert(tenant, id));
            }
        };
    }

    static Items handPicked(List<? extends DataSource> pools, Tenants tenants) {
        return picking(pools.stream().map(Items.Sql::new).toArray(Items[]::new), tenants);
    }

    static Items abstractRoutingDataSource(SqlShards shards) {
        ThreadLocal<@Nullable String> current = new ThreadLocal<>();
        AbstractRoutingDataSource routing = new AbstractRoutingDataSource() {
            @Override
            protected @Nullable Object determineCurrentLookupKey() {
                return current.get();
            }
        };
        routing.setTargetDataSources(new HashMap<>(named(shards.newPools())));
        routing.afterPropertiesSet();
        Items items = new Items.Sql(routing);
        List<String> names = Apps.shardNames(shards.databases.size());
        return new Items() {
            @Override
            public long select(String tenant, long id) {
                current.set(names.get(shards.tenants.shardOf(tenant)));
                try {
                    return items.select(tenant, id);
                } finally {
                    current.set(null);
                }
            }

            @Override
            public void insert(String tenant, long id) {
                current.set(names.get(shards.tenants.shardOf(tenant)));
                try {
                    items.insert(tenant, id);
                } finally {
                    current.set(null);
                }
            }
        };
    }

    /** At its fastest: one bean for each shard, whose annotation holds a name and no expression. */
    static Items dynamicDatasource(SqlShards shards) {
        DynamicRoutingDataSource routing = new DynamicRoutingDataSource(List.of());
        routing.setStrict(true);
        named(shards.newPools()).forEach(routing::addDataSource);
        @DS("s0")
        class First extends Items.Sql {
            First() {
                super(routing);
            }
        }
        @DS("s1")
        class Second extends Items.Sql {
            Second() {
                super(routing);
            }
        }
        @DS("s2")
        class Third extends Items.Sql {
            Third() {
                super(routing);
            }
        }
        @DS("s3")
        class Fourth extends Items.Sql {
            Fourth() {
                super(routing);
            }
        }
        Items[] beans = Stream.of(new First(), new Second(), new Third(), new Fourth())
                .map(target -> {
                    ProxyFactory proxy = new ProxyFactory(target);
                    proxy.setProxyTargetClass(true);
                    proxy.addAdvice(new DynamicDataSourceAnnotationInterceptor(true, new DsSpelExpressionProcessor()));
                    return (Items) proxy.getProxy();
                })
                .toArray(Items[]::new);
        return picking(beans, shards.tenants);
    }

    static DataSource shardingSphere(SqlShards shards) {
        return ShardingSphere.over(named(shards.newPools()));
    }

    private static Items picking(Items[] byShard, Tenants tenants) {
        return new Items() {
            @Override
            public long select(String tenant, long id) {
                return byShard[tenants.shardOf(tenant)].select(tenant, id);
            }

            @Override
            public void insert(String tenant, long id) {
                byShard[tenants.shardOf(tenant)].insert(tenant, id);
            }
        };
    }

    static Map<String, DataSource> named(List<? extends DataSource> list) {
        Map<String, DataSource> pools = new LinkedHashMap<>();
        list.forEach(pool -> pools.put("s" + pools.size(), pool));
        return pools;
    }
}
