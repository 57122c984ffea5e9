package io.ringroute.internal.autoconfigure;

import com.mongodb.reactivestreams.client.MongoClient;
import com.mongodb.reactivestreams.client.MongoClients;
import io.ringroute.internal.autoconfigure.mongodb.MongoClientSetup;
import io.ringroute.internal.autoconfigure.properties.ConditionalOnRingroute;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.mongodb.spring.RoutingReactiveMongoDatabaseFactory;
import io.ringroute.internal.topology.PerShard;
import io.ringroute.internal.topology.ShardRegistry;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.mongodb.autoconfigure.MongoReactiveAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.data.mongodb.ReactiveMongoDatabaseFactory;
import org.springframework.data.mongodb.core.SimpleReactiveMongoDatabaseFactory;
import reactor.core.publisher.Flux;

/** A reactive client for each listed shard, and the routing factory on which Boot builds the reactive template. */
@AutoConfiguration(
        after = {RingrouteMongoAutoConfiguration.class, MongoReactiveAutoConfiguration.class},
        beforeName = "org.springframework.boot.data.mongodb.autoconfigure.DataMongoReactiveAutoConfiguration")
@ConditionalOnRingroute
@ConditionalOnClass({MongoClient.class, Flux.class, ReactiveMongoDatabaseFactory.class})
@ConditionalOnBean({MongoClientSetup.class, MongoClient.class})
public final class RingrouteReactiveMongoAutoConfiguration {

    /** Owns the clients, so that they close with the application. */
    record Clients(PerShard<MongoClient> clients, PerShard<ReactiveMongoDatabaseFactory> factories)
            implements AutoCloseable {

        @Override
        public void close() {
            clients.close();
        }
    }

    @Bean
    Clients ringrouteReactiveMongoClients(ShardRegistry shards, MongoClientSetup setup) {
        PerShard<MongoClient> clients =
                shards.attach(shard -> setup.of(shard).open(MongoClients::create), MongoClient::close);
        return new Clients(
                clients,
                shards.attach(shard -> new SimpleReactiveMongoDatabaseFactory(
                        clients.get(shard), setup.of(shard).database())));
    }

    @Bean
    ReactiveMongoDatabaseFactory ringrouteReactiveMongoDatabaseFactory(MongoRouter router, Clients clients) {
        return RoutingReactiveMongoDatabaseFactory.of(
                () -> router, clients.factories().asMap());
    }

    @Bean
    SmartInitializingSingleton ringrouteReactiveMongoFactoryCheck(ListableBeanFactory beans) {
        return () -> {
            if (beans.getBeanNamesForType(ReactiveMongoDatabaseFactory.class).length > 1) {
                throw new SetupException(
                        "The application defines its own ReactiveMongoDatabaseFactory, which would bypass the shards in ringroute.shards.",
                        "Remove that bean, or the AbstractReactiveMongoConfiguration that brings it.");
            }
        };
    }
}
