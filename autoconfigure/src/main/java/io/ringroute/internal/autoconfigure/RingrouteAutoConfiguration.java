package io.ringroute.internal.autoconfigure;

import io.ringroute.HashGenerator;
import io.ringroute.PartitionResolver;
import io.ringroute.Partitions;
import io.ringroute.internal.autoconfigure.mongodb.UnroutedMongoCheck;
import io.ringroute.internal.autoconfigure.properties.ConditionalOnRingroute;
import io.ringroute.internal.autoconfigure.properties.EarlyChecks;
import io.ringroute.internal.autoconfigure.properties.PlacementSettings;
import io.ringroute.internal.autoconfigure.properties.RingrouteProperties;
import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.catalog.ScannedEntities;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.key.EntityKeys;
import io.ringroute.internal.placement.Placements;
import io.ringroute.internal.rebalance.Rebalancer;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.routing.Dispatcher;
import io.ringroute.internal.routing.LiveResolver;
import io.ringroute.internal.routing.LoadedKeys;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.routing.Routing;
import io.ringroute.internal.routing.RoutingSettings;
import io.ringroute.internal.routing.ScopedPartitions;
import io.ringroute.internal.scatter.FanOut;
import io.ringroute.internal.scope.ScopeRequirement;
import io.ringroute.internal.scope.Scopes;
import io.ringroute.internal.topology.Availability;
import io.ringroute.internal.topology.ShardStore;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.internal.topology.WantedTopology;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.core.env.Environment;

/** The beans that every store shares. */
@AutoConfiguration
@ConditionalOnRingroute
@EnableConfigurationProperties(RingrouteProperties.class)
@Import(ScannedEntitiesConfiguration.class)
public final class RingrouteAutoConfiguration {

    @Bean
    static EarlyChecks ringrouteEarlyChecks(Environment environment) {
        return new EarlyChecks(environment);
    }

    @Bean
    Placements ringroutePlacements(ObjectProvider<HashGenerator> hash, ListableBeanFactory beans) {
        // Ours is a view of the topology, so asking for it here would be circular.
        boolean userHasResolver = !beans.containsBeanDefinition("ringroutePartitionResolver");
        return new Placements(hash.getIfAvailable(), userHasResolver ? beans.getBean(PartitionResolver.class) : null);
    }

    /** Stores depend on this, so that the settings are checked before any connection is opened. */
    @Bean
    WantedTopology ringrouteWantedTopology(RingrouteProperties properties, Placements placements) {
        return PlacementSettings.wanted(properties, placements);
    }

    @Bean
    TopologyKeeper ringrouteTopologyKeeper(
            WantedTopology wanted, Placements placements, ObjectProvider<ShardStore> stores) {
        return new TopologyKeeper(stores.stream().toList(), wanted, placements);
    }

    @Bean
    Scopes ringrouteScopes() {
        return new Scopes();
    }

    @Bean
    Router ringrouteRouter(TopologyKeeper keeper, ObjectProvider<ScopeRequirement> requirements) {
        return new Router(keeper::current, requirements.stream().anyMatch(ScopeRequirement::isRequired));
    }

    @Bean
    FanOut ringrouteFanOut(RingrouteProperties properties) {
        return new FanOut(
                properties.limits().scatterTimeout(), properties.limits().scatterThreads());
    }

    @Bean
    Availability ringrouteAvailability(TopologyKeeper keeper) {
        return keeper.availability();
    }

    @Bean
    Dispatcher ringrouteDispatcher(Availability availability, FanOut fanOut, RingrouteProperties properties) {
        return new Dispatcher(availability, fanOut, properties.scatter());
    }

    @Bean
    CutOverGate ringrouteCutOverGate(TopologyKeeper keeper, RingrouteProperties properties) {
        return new CutOverGate(keeper, properties.rebalance().maxWait(), properties.lease());
    }

    @Bean
    EntityKeys ringrouteEntityKeys() {
        return new EntityKeys();
    }

    @Bean
    LoadedKeys ringrouteLoadedKeys() {
        return new LoadedKeys();
    }

    @Bean
    RoutingSettings ringrouteRoutingSettings(RingrouteProperties properties) {
        return new RoutingSettings(
                properties.strictKeyCheck(), properties.limits().mergeMemory().toBytes(), properties.lease());
    }

    @Bean
    Routing ringrouteRouting(
            Router router,
            Dispatcher dispatcher,
            Scopes scopes,
            TopologyKeeper keeper,
            EntityKeys entityKeys,
            LoadedKeys loadedKeys,
            RoutingSettings settings,
            CutOverGate gate) {
        return new Routing(
                router,
                dispatcher,
                scopes,
                keeper,
                entityKeys,
                loadedKeys,
                settings.strictKeys(),
                settings.mergeMemory(),
                gate,
                settings.lease());
    }

    @Bean
    @ConditionalOnMissingBean
    PartitionResolver ringroutePartitionResolver(Router router) {
        return new LiveResolver(router);
    }

    @Bean
    @ConditionalOnMissingBean
    Partitions ringroutePartitions(Routing routing) {
        return new ScopedPartitions(routing);
    }

    @Bean
    Rebalancer ringrouteRebalancer(
            Routing routing, ObjectProvider<MovableStore> stores, RingrouteProperties properties) {
        return new Rebalancer(
                routing,
                stores.stream().toList(),
                properties.rebalance().singleInstance(),
                properties.rebalance().unitRecords());
    }

    @Bean
    Startup ringrouteStartup(
            Routing routing,
            ObjectProvider<ScannedEntities> entities,
            Rebalancer rebalancer,
            ObjectProvider<Catalog> catalogs,
            RingrouteProperties properties,
            Environment environment) {
        UnroutedMongoCheck.run(routing, entities.stream());
        return new Startup(
                routing.keeper(), rebalancer, catalogs, properties.limits().checkInterval(), environment);
    }
}
