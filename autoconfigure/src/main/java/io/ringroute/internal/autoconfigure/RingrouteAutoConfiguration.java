package io.ringroute.internal.autoconfigure;

import io.ringroute.HashGenerator;
import io.ringroute.PartitionResolver;
import io.ringroute.Partitions;
import io.ringroute.internal.autoconfigure.data.ScannedEntitiesConfiguration;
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
import io.ringroute.internal.routing.Admission;
import io.ringroute.internal.routing.Dispatcher;
import io.ringroute.internal.routing.LiveResolver;
import io.ringroute.internal.routing.LoadedKeys;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.routing.ScopedPartitions;
import io.ringroute.internal.scatter.FanOut;
import io.ringroute.internal.scope.ScopeKeys;
import io.ringroute.internal.scope.ScopeRequirement;
import io.ringroute.internal.scope.Scopes;
import io.ringroute.internal.topology.ShardAddress;
import io.ringroute.internal.topology.ShardRegistry;
import io.ringroute.internal.topology.ShardStore;
import io.ringroute.internal.topology.TopologyKeeper;
import io.ringroute.internal.topology.WantedTopology;
import java.util.HashMap;
import java.util.Map;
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
        // The default resolver is a view of the topology, so asking for that bean here would be circular.
        boolean userHasResolver = !beans.containsBeanDefinition("ringroutePartitionResolver");
        return new Placements(hash.getIfAvailable(), userHasResolver ? beans.getBean(PartitionResolver.class) : null);
    }

    @Bean
    WantedTopology ringrouteWantedTopology(RingrouteProperties properties, Placements placements) {
        return PlacementSettings.wanted(properties, placements);
    }

    /** Stores depend on this, so that the settings are checked before any connection is opened. */
    @Bean
    ShardRegistry ringrouteShardRegistry(WantedTopology checkedFirst, RingrouteProperties properties) {
        Map<String, ShardAddress> shards = new HashMap<>();
        properties.shards().forEach((name, shard) -> shards.put(name, shard.address()));
        return new ShardRegistry(
                checkedFirst.listed() ? shards : Map.of(WantedTopology.DEFAULT_SHARD, new ShardAddress(null, null)));
    }

    @Bean
    TopologyKeeper ringrouteTopologyKeeper(
            ShardRegistry shards, WantedTopology wanted, Placements placements, ObjectProvider<ShardStore> stores) {
        return new TopologyKeeper(shards, stores.stream().toList(), wanted, placements);
    }

    @Bean
    Catalog ringrouteCatalog(TopologyKeeper keeper, ObjectProvider<Catalog.Source> sources) {
        return new Catalog(keeper::current, sources::stream);
    }

    @Bean
    Scopes ringrouteScopes() {
        return new Scopes();
    }

    @Bean
    Router ringrouteRouter(TopologyKeeper keeper, Admission admission) {
        return new Router(keeper, admission);
    }

    @Bean
    FanOut ringrouteFanOut(ShardRegistry shards, RingrouteProperties properties) {
        return new FanOut(
                shards,
                properties.limits().scatterTimeout(),
                properties.limits().scatterThreads());
    }

    @Bean
    Admission ringrouteAdmission(
            TopologyKeeper keeper,
            CutOverGate gate,
            ObjectProvider<ScopeRequirement> requirements,
            RingrouteProperties properties) {
        return new Admission(
                keeper.availability(),
                gate,
                properties.scatter(),
                requirements.stream().anyMatch(ScopeRequirement::isRequired));
    }

    @Bean
    Dispatcher ringrouteDispatcher(Admission admission, FanOut fanOut, RingrouteProperties properties) {
        return new Dispatcher(
                admission, fanOut, properties.limits().mergeMemory().toBytes());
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
    ScopeKeys ringrouteScopeKeys(EntityKeys keys, Scopes scopes) {
        return new ScopeKeys(keys, scopes);
    }

    @Bean
    LoadedKeys ringrouteLoadedKeys(RingrouteProperties properties) {
        return new LoadedKeys(properties.strictKeyCheck());
    }

    @Bean
    @ConditionalOnMissingBean
    PartitionResolver ringroutePartitionResolver(Router router) {
        return new LiveResolver(router);
    }

    @Bean
    @ConditionalOnMissingBean
    Partitions ringroutePartitions(Scopes scopes, TopologyKeeper keeper, CutOverGate gate) {
        return new ScopedPartitions(scopes, keeper, gate);
    }

    @Bean
    Rebalancer ringrouteRebalancer(
            TopologyKeeper keeper,
            CutOverGate gate,
            ObjectProvider<MovableStore> stores,
            RingrouteProperties properties) {
        return new Rebalancer(
                keeper,
                gate,
                stores.stream().toList(),
                properties.rebalance().singleInstance(),
                properties.rebalance().unitRecords());
    }

    @Bean
    Startup ringrouteStartup(
            TopologyKeeper keeper,
            EntityKeys entityKeys,
            ObjectProvider<ScannedEntities> entities,
            Rebalancer rebalancer,
            Catalog catalog,
            RingrouteProperties properties,
            Environment environment) {
        UnroutedMongoCheck.run(keeper, entityKeys, entities.stream());
        return new Startup(keeper, rebalancer, catalog, properties.limits().checkInterval(), environment);
    }
}
