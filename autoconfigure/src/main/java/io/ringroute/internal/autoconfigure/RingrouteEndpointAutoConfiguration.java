package io.ringroute.internal.autoconfigure;

import io.ringroute.internal.actuate.CommandFields;
import io.ringroute.internal.actuate.PartitionsEndpoint;
import io.ringroute.internal.actuate.RebalanceView;
import io.ringroute.internal.actuate.RecoveryView;
import io.ringroute.internal.actuate.TopologyView;
import io.ringroute.internal.autoconfigure.actuate.StoreReadersConfiguration;
import io.ringroute.internal.autoconfigure.properties.ConditionalOnRingroute;
import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.insight.DataReader;
import io.ringroute.internal.insight.InsightProperties;
import io.ringroute.internal.insight.KeyMask;
import io.ringroute.internal.insight.advisor.Advisor;
import io.ringroute.internal.insight.advisor.Inspector;
import io.ringroute.internal.insight.advisor.StoredSize;
import io.ringroute.internal.insight.load.HotSpots;
import io.ringroute.internal.insight.load.LiveLoad;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.rebalance.Recovery;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.routing.Dispatcher;
import io.ringroute.internal.topology.TopologyKeeper;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;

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
@Import(StoreReadersConfiguration.class)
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
}
