package io.ringroute.internal.autoconfigure;

import io.ringroute.internal.actuate.CommandFields;
import io.ringroute.internal.actuate.PartitionsEndpoint;
import io.ringroute.internal.actuate.RebalanceView;
import io.ringroute.internal.actuate.RecoveryView;
import io.ringroute.internal.actuate.TopologyView;
import io.ringroute.internal.autoconfigure.properties.ConditionalOnRingroute;
import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.datajdbc.RelationalMapping;
import io.ringroute.internal.insight.DataReader;
import io.ringroute.internal.insight.InsightProperties;
import io.ringroute.internal.insight.KeyMask;
import io.ringroute.internal.insight.advisor.Advisor;
import io.ringroute.internal.insight.advisor.Inspector;
import io.ringroute.internal.insight.advisor.StoredSize;
import io.ringroute.internal.insight.load.HotSpots;
import io.ringroute.internal.insight.load.LiveLoad;
import io.ringroute.internal.jdbc.insight.SqlMapping;
import io.ringroute.internal.jdbc.insight.SqlReader;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jpa.mapping.JpaCatalog;
import io.ringroute.internal.jpa.mapping.JpaMapping;
import io.ringroute.internal.mongodb.insight.MongoReader;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.rebalance.Recovery;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.routing.Dispatcher;
import io.ringroute.internal.topology.TopologyKeeper;
import jakarta.persistence.EntityManagerFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.Order;
import org.springframework.data.jdbc.core.convert.JdbcConverter;
import org.springframework.data.mongodb.core.convert.MongoConverter;
import org.springframework.data.relational.core.dialect.Dialect;
import org.springframework.data.relational.core.mapping.RelationalMappingContext;
import org.springframework.util.function.SingletonSupplier;

/** The actuator endpoint, and what reads each store for it. */
@AutoConfiguration(
        after = {
            RingrouteInsightAutoConfiguration.class,
            RingrouteJpaAutoConfiguration.class,
            RingrouteMongoAutoConfiguration.class,
            RingrouteOwnMongoAutoConfiguration.class
        })
@ConditionalOnRingroute
@ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
@ConditionalOnAvailableEndpoint(PartitionsEndpoint.class)
public final class RingrouteEndpointAutoConfiguration {

    @Bean
    Inspector ringrouteInspector(
            TopologyKeeper keeper, Catalog catalog, ObjectProvider<DataReader> readers, InsightProperties settings) {
        return new Inspector(keeper, catalog, () -> readers.stream().toList(), settings.timeLimit());
    }

    @Bean
    CommandFields ringrouteCommandFields() {
        return new CommandFields();
    }

    @Bean
    KeyMask ringrouteKeyMask(InsightProperties settings) {
        return new KeyMask(settings.maskKeys());
    }

    @Bean
    Recovery ringrouteRecovery(TopologyKeeper keeper, ObjectProvider<MovableStore> stores, KeyMask mask) {
        return new Recovery(keeper, stores.stream().toList(), mask::quote);
    }

    @Bean
    PartitionsEndpoint ringroutePartitionsEndpoint(
            TopologyKeeper keeper,
            Dispatcher dispatcher,
            Catalog catalog,
            LiveLoad load,
            Rebalancer rebalancer,
            Recovery recovery,
            Inspector inspector,
            InsightProperties settings,
            KeyMask mask) {
        return new PartitionsEndpoint(
                new TopologyView(keeper, catalog, mask),
                new HotSpots(load, keeper::current, mask),
                new StoredSize(inspector, mask),
                new Advisor(inspector, keeper, dispatcher.mergeMemory(), load, settings, mask),
                new RebalanceView(keeper, rebalancer, mask),
                new RecoveryView(keeper, recovery, mask));
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnBean(MongoShards.class)
    static class Mongo {

        @Bean
        MongoReader ringrouteMongoReader(MongoShards shards, ObjectProvider<MongoConverter> converter) {
            return new MongoReader(shards, SingletonSupplier.of(converter::getObject)::obtain);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnBean(SqlRouter.class)
    static class Sql {

        @Bean
        SqlReader ringrouteSqlReader(SqlRouter router, ObjectProvider<SqlMapping> mappings) {
            return new SqlReader(router, mappings::orderedStream);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnBean(JpaCatalog.class)
    static class Jpa {

        /** First, because Spring Data JDBC's mapping will describe any class that it is shown. */
        @Bean
        @Order(0)
        JpaMapping ringrouteJpaMapping(ObjectProvider<EntityManagerFactory> factories) {
            return new JpaMapping(factories::stream);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(JdbcConverter.class)
    static class DataJdbc {

        @Bean
        RelationalMapping ringrouteRelationalMapping(
                ObjectProvider<RelationalMappingContext> contexts,
                ObjectProvider<Dialect> dialect,
                ObjectProvider<JdbcConverter> converter) {
            return new RelationalMapping(contexts::stream, dialect::getObject, converter::getObject);
        }
    }
}
