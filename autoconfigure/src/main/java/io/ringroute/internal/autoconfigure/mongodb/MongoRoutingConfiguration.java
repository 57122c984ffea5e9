package io.ringroute.internal.autoconfigure.mongodb;

import io.ringroute.internal.autoconfigure.properties.RingrouteMongoProperties;
import io.ringroute.internal.autoconfigure.properties.RingrouteProperties;
import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.cutover.CutOverGate;
import io.ringroute.internal.key.EntityKeys;
import io.ringroute.internal.mongodb.catalog.MongoCatalog;
import io.ringroute.internal.mongodb.guard.CollectionGuard;
import io.ringroute.internal.mongodb.guard.ReactiveCollectionGuard;
import io.ringroute.internal.mongodb.move.MongoMovableStore;
import io.ringroute.internal.mongodb.reference.ReferenceCollection;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.mongodb.shard.MongoMembershipTable;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.mongodb.shard.MongoStore;
import io.ringroute.internal.mongodb.shard.SessionPools;
import io.ringroute.internal.mongodb.spring.KeyFromScope;
import io.ringroute.internal.mongodb.spring.RepositoryDeletes;
import io.ringroute.internal.mongodb.unique.MongoClaims;
import io.ringroute.internal.rebalance.store.Membership;
import io.ringroute.internal.rebalance.store.MovableStore;
import io.ringroute.internal.routing.Admission;
import io.ringroute.internal.routing.Dispatcher;
import io.ringroute.internal.routing.LoadedKeys;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.ScopeKeys;
import io.ringroute.internal.scope.Scopes;
import io.ringroute.internal.topology.TopologyKeeper;
import java.util.function.Supplier;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.data.mongodb.core.convert.MongoConverter;
import org.springframework.util.function.SingletonSupplier;

/** The beans that route MongoDB, wherever the shards come from. */
@Configuration(proxyBeanMethods = false)
@EnableConfigurationProperties(RingrouteMongoProperties.class)
public final class MongoRoutingConfiguration {

    @Bean
    MongoStore ringrouteMongoStore(MongoShards shards, RingrouteProperties properties) {
        return new MongoStore(
                shards, properties.limits().shardTimeout(), !properties.shards().isEmpty());
    }

    @Bean
    MongoCatalog ringrouteMongoCatalog(
            Catalog catalog,
            TopologyKeeper keeper,
            Router router,
            EntityKeys entityKeys,
            MongoStore store,
            ObjectProvider<MongoConverter> converter,
            RingrouteMongoProperties properties) {
        properties.configurePlaces(catalog);
        return new MongoCatalog(catalog, keeper, router, entityKeys, store, late(converter), properties.keys());
    }

    @Bean
    MongoRouter ringrouteMongoRouter(
            Router router,
            Admission admission,
            Dispatcher dispatcher,
            Scopes scopes,
            LoadedKeys loadedKeys,
            MongoCatalog catalog,
            SessionPools sessions,
            MongoClaims claims) {
        return new MongoRouter(router, admission, dispatcher, scopes, loadedKeys, catalog, sessions, claims);
    }

    @Bean
    MongoClaims ringrouteMongoClaims(
            TopologyKeeper keeper,
            CutOverGate gate,
            MongoCatalog catalog,
            SessionPools sessions,
            RingrouteProperties properties) {
        return new MongoClaims(
                keeper,
                gate,
                catalog,
                sessions.membership(),
                properties.unique(),
                properties.limits().checkInterval());
    }

    @Bean
    SmartInitializingSingleton ringrouteMongoClaimsStart(MongoClaims unique) {
        return unique.claims::start;
    }

    @Bean
    SessionPools ringrouteMongoSessionPools(Membership ringrouteMongoMembership, MongoMembershipTable membershipTable) {
        return new SessionPools(ringrouteMongoMembership, membershipTable);
    }

    @Bean
    MongoMembershipTable ringrouteMongoMembershipTable(MongoStore store, RingrouteProperties properties) {
        return new MongoMembershipTable(store, properties.lease());
    }

    @Bean
    Membership ringrouteMongoMembership(
            MongoStore store, MongoMembershipTable membershipTable, TopologyKeeper keeper, CutOverGate gate) {
        return new Membership(store, membershipTable, keeper, gate);
    }

    @Bean
    MovableStore ringrouteMongoMovableStore(MongoRouter router, TopologyKeeper keeper, Catalog catalog) {
        return new MongoMovableStore(router, keeper, catalog);
    }

    @Bean
    CollectionGuard ringrouteMongoCollectionGuard(ObjectProvider<MongoRouter> router) {
        return new CollectionGuard(late(router));
    }

    @Bean
    KeyFromScope ringrouteMongoKeyFromScope(ScopeKeys keys) {
        return new KeyFromScope(keys);
    }

    @Bean
    static RepositoryDeletes ringrouteMongoRepositoryDeletes(ObjectProvider<MongoRouter> router) {
        return new RepositoryDeletes(late(router));
    }

    @Bean
    SmartInitializingSingleton ringrouteMongoChecks(MongoRouter router) {
        return () -> {
            router.checkIndexes();
            ReferenceCollection.copyAtStart(router);
        };
    }

    public static <T> Supplier<T> late(ObjectProvider<T> bean) {
        return SingletonSupplier.of(bean::getObject)::obtain;
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = {"com.mongodb.reactivestreams.client.MongoClient", "reactor.core.publisher.Flux"})
    static final class Reactive {

        @Bean
        KeyFromScope.Reactive ringrouteReactiveMongoKeyFromScope(ScopeKeys keys) {
            return new KeyFromScope.Reactive(keys);
        }

        @Bean
        ReactiveCollectionGuard ringrouteReactiveMongoCollectionGuard(CollectionGuard guard) {
            return new ReactiveCollectionGuard(guard);
        }
    }
}
