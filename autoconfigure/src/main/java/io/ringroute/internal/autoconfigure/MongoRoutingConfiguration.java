package io.ringroute.internal.autoconfigure;

import io.ringroute.internal.mongodb.CollectionGuard;
import io.ringroute.internal.mongodb.MongoCatalog;
import io.ringroute.internal.mongodb.MongoRoster;
import io.ringroute.internal.mongodb.MongoRouter;
import io.ringroute.internal.mongodb.MongoShards;
import io.ringroute.internal.mongodb.MongoStore;
import io.ringroute.internal.mongodb.ReactiveCollectionGuard;
import io.ringroute.internal.mongodb.RepositoryDeletes;
import io.ringroute.internal.mongodb.SessionPools;
import io.ringroute.internal.mongodb.move.MongoMovableStore;
import io.ringroute.internal.rebalance.Membership;
import io.ringroute.internal.rebalance.MovableStore;
import io.ringroute.internal.routing.Routing;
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
final class MongoRoutingConfiguration {

    @Bean
    MongoStore ringrouteMongoStore(MongoShards shards, RingrouteProperties properties) {
        return new MongoStore(
                shards, properties.limits().shardTimeout(), !properties.shards().isEmpty());
    }

    @Bean
    MongoCatalog ringrouteMongoCatalog(
            Routing routing,
            MongoStore store,
            ObjectProvider<MongoConverter> converter,
            RingrouteMongoProperties properties) {
        return new MongoCatalog(routing, store, late(converter), properties.keys());
    }

    @Bean
    MongoRouter ringrouteMongoRouter(
            Routing routing,
            MongoStore store,
            MongoCatalog catalog,
            Membership ringrouteMongoMembership,
            MongoRoster roster) {
        return new MongoRouter(routing, store, catalog, new SessionPools(ringrouteMongoMembership, roster));
    }

    @Bean
    MongoRoster ringrouteMongoRoster(MongoStore store, RingrouteProperties properties) {
        return new MongoRoster(store, properties.lease());
    }

    @Bean
    Membership ringrouteMongoMembership(MongoStore store, MongoRoster roster, Routing routing) {
        return new Membership(store, roster, routing);
    }

    @Bean
    MovableStore ringrouteMongoMovableStore(MongoRouter router, RingrouteMongoProperties properties) {
        return new MongoMovableStore(router, properties.places());
    }

    @Bean
    CollectionGuard ringrouteMongoCollectionGuard(ObjectProvider<MongoRouter> router) {
        return new CollectionGuard(late(router));
    }

    @Bean
    static RepositoryDeletes ringrouteMongoRepositoryDeletes(ObjectProvider<MongoRouter> router) {
        return new RepositoryDeletes(late(router));
    }

    @Bean
    SmartInitializingSingleton ringrouteMongoIndexCheck(MongoRouter router) {
        return router::checkIndexes;
    }

    static <T> Supplier<T> late(ObjectProvider<T> bean) {
        return SingletonSupplier.of(bean::getObject)::obtain;
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = {"com.mongodb.reactivestreams.client.MongoClient", "reactor.core.publisher.Flux"})
    static final class Reactive {

        @Bean
        ReactiveCollectionGuard ringrouteReactiveMongoCollectionGuard(CollectionGuard guard) {
            return new ReactiveCollectionGuard(guard);
        }
    }
}
