package io.ringroute.internal.autoconfigure;

import io.ringroute.internal.autoconfigure.properties.ConditionalOnRingroute;
import io.ringroute.internal.autoconfigure.properties.RingrouteJdbcProperties;
import io.ringroute.internal.catalog.ScannedEntities;
import io.ringroute.internal.jdbc.move.SqlMovableStore;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.schema.SeedGuard;
import io.ringroute.internal.jdbc.schema.SqlSchema;
import io.ringroute.internal.jdbc.schema.SqlTables;
import io.ringroute.internal.jdbc.shard.PostgresMembershipTable;
import io.ringroute.internal.jdbc.shard.ShardPools;
import io.ringroute.internal.jdbc.shard.SqlFence;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.rebalance.store.MembershipTable;
import io.ringroute.internal.routing.Routing;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;

/** SQL routing, over listed shards or the application's own database. */
@AutoConfiguration(after = {RingroutePoolsAutoConfiguration.class, RingrouteDefaultPoolAutoConfiguration.class})
@ConditionalOnRingroute
@ConditionalOnBean(ShardPools.class)
@EnableConfigurationProperties(RingrouteJdbcProperties.class)
public final class RingrouteSqlAutoConfiguration {

    @Bean
    SqlShardStore ringrouteSqlShardStore(ShardPools pools, Environment environment) {
        Set<String> toolTables = Stream.of(
                        environment.getProperty("spring.flyway.table", "flyway_schema_history"),
                        environment.getProperty("spring.liquibase.database-change-log-table", "databasechangelog"),
                        environment.getProperty(
                                "spring.liquibase.database-change-log-lock-table", "databasechangeloglock"),
                        "hibernate_sequences",
                        "spatial_ref_sys")
                .map(name -> name.toLowerCase(Locale.ROOT))
                .collect(Collectors.toSet());
        return new SqlShardStore(pools, toolTables);
    }

    @Bean
    MembershipTable ringrouteSqlMembership(SqlShardStore store, ShardPools pools) {
        return new PostgresMembershipTable(store, pools);
    }

    @Bean
    SqlFence ringrouteSqlFence(
            SqlShardStore store,
            ShardPools pools,
            @Qualifier("ringrouteSqlMembership") MembershipTable membershipTable,
            Routing routing) {
        return new SqlFence(store, pools, membershipTable, routing);
    }

    @Bean
    SqlRouter ringrouteSqlRouter(Routing routing, ShardPools pools, SqlFence fence, RingrouteJdbcProperties settings) {
        return new SqlRouter(
                routing.router(),
                routing.dispatcher(),
                routing.scopes(),
                routing.keeper(),
                routing.gate(),
                pools,
                fence,
                settings.unkeyed() == RingrouteJdbcProperties.Unkeyed.HOME,
                settings.tenantSetting());
    }

    @Bean
    SqlSchema ringrouteSqlSchema(
            SqlRouter router, SqlShardStore store, Routing routing, ObjectProvider<ScannedEntities> entities) {
        return new SqlSchema(router, store, new SeedGuard(routing, entities::stream));
    }

    @Bean
    SqlTables ringrouteSqlTables(
            Routing routing, SqlShardStore store, SqlSchema schema, RingrouteJdbcProperties settings) {
        return new SqlTables(
                routing,
                store,
                schema,
                settings.disjointIds(),
                settings.tables().stream()
                        .map(RingrouteJdbcProperties.TablePlace::checked)
                        .toList());
    }

    @Bean
    SqlMovableStore ringrouteSqlMovableStore(SqlShardStore store, SqlFence fence, SqlTables tables, Routing routing) {
        return new SqlMovableStore(store, fence, tables, routing);
    }

    @Bean
    SmartInitializingSingleton ringrouteSqlChecks(SqlTables tables) {
        return tables::schemaComplete;
    }
}
