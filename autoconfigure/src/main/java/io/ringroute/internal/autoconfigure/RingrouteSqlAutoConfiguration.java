package io.ringroute.internal.autoconfigure;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.ringroute.internal.autoconfigure.properties.ConditionalOnRingroute;
import io.ringroute.internal.autoconfigure.properties.RingrouteJdbcProperties;
import io.ringroute.internal.autoconfigure.properties.RingrouteProperties;
import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.catalog.ScannedEntities;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.catalog.live.LiveCatalog;
import io.ringroute.internal.jdbc.commit.Coordinator;
import io.ringroute.internal.jdbc.commit.Resolver;
import io.ringroute.internal.jdbc.ids.Ids;
import io.ringroute.internal.jdbc.ids.statement.NumberedStatements;
import io.ringroute.internal.jdbc.move.SqlMovableStore;
import io.ringroute.internal.jdbc.reference.CopyChecks;
import io.ringroute.internal.jdbc.reference.ReferenceTables;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.schema.SeedGuard;
import io.ringroute.internal.jdbc.schema.SqlSchema;
import io.ringroute.internal.jdbc.shard.PostgresMembershipTable;
import io.ringroute.internal.jdbc.shard.ShardPools;
import io.ringroute.internal.jdbc.shard.SqlFence;
import io.ringroute.internal.jdbc.shard.SqlShardStore;
import io.ringroute.internal.jdbc.statement.PlainStatements;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.jdbc.unique.ClaimFinders;
import io.ringroute.internal.jdbc.unique.SqlClaims;
import io.ringroute.internal.key.EntityKeys;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.rebalance.store.MembershipTable;
import io.ringroute.internal.routing.Admission;
import io.ringroute.internal.routing.Dispatcher;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scopes;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.LazyInitializationExcludeFilter;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigurationPackages;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.DependsOn;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;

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
            TopologyKeeper keeper,
            CutOverGate gate) {
        return new SqlFence(store, pools, membershipTable, keeper, gate);
    }

    @Bean
    Coordinator ringrouteSqlCoordinator(SqlShardStore store, TopologyKeeper keeper, RingrouteJdbcProperties settings) {
        return new Coordinator(store, keeper, settings.lockTimeout(), settings.commitTimeout());
    }

    /** Starts before the schema tools, which would wait for the locks of what a crash left prepared. */
    @Bean
    Resolver ringrouteSqlResolver(Coordinator coordinator, TopologyKeeper keeper) {
        Resolver resolver = new Resolver(coordinator, keeper.availability());
        resolver.start();
        return resolver;
    }

    @Bean
    SmartInitializingSingleton ringrouteSqlCommitChecks(Resolver resolver, Catalog catalog) {
        return () -> {
            catalog.entries();
            if (catalog.isConfigured(Store.JDBC)
                    || catalog.mapped(Store.JDBC).values().stream().anyMatch(each -> !each.isSpread())) {
                resolver.warnOfObstacles();
            }
        };
    }

    @Bean
    @DependsOn("ringrouteSqlResolver")
    SqlRouter ringrouteSqlRouter(
            Router router,
            Admission admission,
            Dispatcher dispatcher,
            Scopes scopes,
            ShardPools pools,
            SqlFence fence,
            Coordinator coordinator,
            ReferenceTables references,
            SqlCatalog sqlCatalog,
            ObjectProvider<Ids> ids,
            RingrouteJdbcProperties settings) {
        return new SqlRouter(
                router,
                admission,
                dispatcher,
                scopes,
                pools,
                fence,
                coordinator,
                new PlainStatements(
                        router,
                        admission,
                        dispatcher,
                        references,
                        sqlCatalog,
                        sql -> ids.getObject().tablesNumberedBy(sql),
                        settings.confine()),
                settings.unkeyed() == RingrouteJdbcProperties.Unkeyed.HOME,
                settings.tenantSetting());
    }

    @Bean
    SqlSchema ringrouteSqlSchema(
            SqlRouter router,
            SqlShardStore store,
            TopologyKeeper keeper,
            EntityKeys entityKeys,
            ObjectProvider<ScannedEntities> entities,
            ObjectProvider<SqlCatalog> catalog) {
        return new SqlSchema(
                router,
                store,
                new SeedGuard(
                        keeper,
                        entityKeys,
                        entities::stream,
                        () -> catalog.getObject().syntax()));
    }

    @Bean
    Ids ringrouteIds(
            TopologyKeeper keeper,
            SqlShardStore store,
            SqlCatalog catalog,
            SqlRouter router,
            RingrouteJdbcProperties settings) {
        Ids ids = new Ids(keeper, store, catalog, settings.disjointIds());
        router.decoration().use(new NumberedStatements(ids, catalog));
        return ids;
    }

    @Bean
    SqlTables ringrouteSqlTables(
            TopologyKeeper keeper,
            Router router,
            Catalog catalog,
            SqlShardStore store,
            SqlSchema schema,
            Ids ids,
            RingrouteJdbcProperties settings) {
        return new SqlTables(
                keeper,
                router,
                catalog,
                store,
                schema,
                ids,
                settings.tables().stream()
                        .map(RingrouteJdbcProperties.TablePlace::checked)
                        .toList());
    }

    /** Takes the other beans late, because they are built on the router, which is built on this one. */
    @Bean
    LiveCatalog ringrouteSqlCatalog(
            TopologyKeeper keeper,
            Catalog catalog,
            SqlShardStore store,
            ObjectProvider<SqlTables> tables,
            ObjectProvider<SqlRouter> router,
            BeanFactory beans) {
        return new LiveCatalog(
                keeper,
                catalog,
                store,
                SingletonSupplier.of(tables::getObject)::obtain,
                SingletonSupplier.of(router::getObject)::obtain,
                AutoConfigurationPackages.has(beans) ? AutoConfigurationPackages.get(beans) : List.of());
    }

    @Bean
    ReferenceTables ringrouteReferenceTables(
            Router router,
            SqlCatalog catalog,
            SqlShardStore store,
            TopologyKeeper keeper,
            ObjectProvider<SqlTables> tables) {
        return new ReferenceTables(
                router, catalog, store, keeper.availability(), SingletonSupplier.of(tables::getObject)::obtain);
    }

    @Bean
    CopyChecks ringrouteCopyChecks(ReferenceTables references, SqlFence fence) {
        return new CopyChecks(references, fence);
    }

    @Bean
    SqlClaims ringrouteSqlClaims(
            TopologyKeeper keeper,
            SqlRouter sql,
            SqlShardStore store,
            SqlCatalog catalog,
            SqlTables tables,
            Resolver resolver,
            SqlFence fence,
            CutOverGate gate,
            RingrouteProperties settings) {
        SqlClaims claims = new SqlClaims(
                keeper,
                gate,
                sql,
                store,
                catalog,
                tables,
                resolver,
                fence.membership(),
                settings.unique(),
                settings.limits().checkInterval());
        sql.decoration().use(claims, new ClaimFinders(claims));
        tables.uniqueIsGlobalIf(claims.claims()::areWanted);
        return claims;
    }

    @Bean
    Catalog.Source ringrouteDeclaredTables(SqlTables tables) {
        return () -> tables.declaredKeys().stream()
                .map(table -> new Catalog.Entry(table, null))
                .toList();
    }

    @Bean
    SqlMovableStore ringrouteSqlMovableStore(
            SqlShardStore store,
            SqlFence fence,
            SqlTables tables,
            Router router,
            Resolver resolver,
            CopyChecks copies,
            SqlCatalog catalog) {
        return new SqlMovableStore(store, fence, tables, router, resolver, copies, catalog);
    }

    @Bean
    SmartInitializingSingleton ringrouteSqlChecks(
            SqlTables tables,
            LiveCatalog catalog,
            SqlClaims unique,
            CopyChecks copies,
            ShardPools pools,
            RingrouteJdbcProperties settings) {
        return () -> {
            tables.schemaComplete();
            catalog.start(settings.confine());
            copies.start();
            unique.claims().start();
            if (settings.confine() && pools.shards().size() == 1) {
                catalog.preload();
            }
        };
    }

    /** Even with lazy initialization, what a crash left must be finished. */
    @Bean
    static LazyInitializationExcludeFilter ringrouteEagerResolver() {
        return LazyInitializationExcludeFilter.forBeanTypes(Resolver.class);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MeterBinder.class)
    @ConditionalOnBean(ShardPools.class)
    static class Meters {

        @Bean
        MeterBinder ringrouteTransactionMeters(Coordinator coordinator, Resolver resolver) {
            return meters -> {
                Gauge.builder(
                                "ringroute.transactions.in.doubt",
                                resolver,
                                each -> each.inDoubt().size())
                        .description("Prepared parts of transactions that could not be finished yet")
                        .register(meters);
                FunctionCounter.builder("ringroute.transactions.two.phase", coordinator, Coordinator::commits)
                        .description("Transactions that were committed on several databases")
                        .register(meters);
                FunctionCounter.builder("ringroute.transactions.recovered", resolver, Resolver::resolved)
                        .description("Prepared parts of transactions that were finished in the background")
                        .register(meters);
            };
        }
    }
}
