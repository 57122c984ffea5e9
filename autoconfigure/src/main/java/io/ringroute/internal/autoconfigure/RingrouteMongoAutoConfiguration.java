package io.ringroute.internal.autoconfigure;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.mongodb.MongoRouter;
import io.ringroute.internal.mongodb.MongoShards;
import io.ringroute.internal.mongodb.RoutingMongoDatabaseFactory;
import io.ringroute.internal.mongodb.RoutingMongoTemplate;
import io.ringroute.internal.topology.WantedTopology;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration;
import org.springframework.boot.mongodb.autoconfigure.MongoProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.Primary;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.core.MongoOperations;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.SimpleMongoClientDatabaseFactory;
import org.springframework.data.mongodb.core.convert.MongoConverter;

/** A client for each listed shard, and the routing factory on which Boot then builds everything else. */
@AutoConfiguration(after = RingrouteAutoConfiguration.class, before = MongoAutoConfiguration.class)
@ConditionalOnRingroute
@ConditionalOnClass({MongoClient.class, MongoDatabaseFactory.class, MongoProperties.class})
@Conditional(MongoUse.Listed.class)
@EnableConfigurationProperties(MongoProperties.class)
@Import(MongoRoutingConfiguration.class)
public final class RingrouteMongoAutoConfiguration {

    @Bean
    MongoClientSetup ringrouteMongoClientSetup(
            WantedTopology checkedFirst,
            RingrouteProperties properties,
            RingrouteMongoProperties mongo,
            MongoProperties boot,
            BeanFactory beans) {
        return new MongoClientSetup(properties, mongo, boot, beans);
    }

    @Bean
    MongoShards ringrouteMongoShards(MongoClientSetup setup, ListableBeanFactory beans) {
        if (!beans.containsBeanDefinition("ringrouteMongoDatabaseFactory")) {
            throw new SetupException(
                    "The application defines its own MongoDatabaseFactory, which would bypass the shards in ringroute.shards.",
                    "Remove that bean, or the AbstractMongoClientConfiguration that brings it. Set client options in a MongoClientSettingsBuilderCustomizer.");
        }
        List<MongoClient> clients = new ArrayList<>();
        Map<String, MongoDatabaseFactory> factories = new HashMap<>();
        setup.shards().forEach((name, shard) -> {
            MongoClient client = MongoClients.create(shard.settings());
            clients.add(client);
            factories.put(name, new SimpleMongoClientDatabaseFactory(client, shard.database()));
        });
        return new MongoShards(factories, () -> clients.forEach(MongoClient::close));
    }

    @Bean
    @Primary
    @ConditionalOnMissingBean
    MongoDatabaseFactory ringrouteMongoDatabaseFactory(MongoRouter router) {
        return RoutingMongoDatabaseFactory.of(() -> router, null);
    }

    @Bean
    @ConditionalOnMissingBean
    MongoClient ringrouteMongoClient(ObjectProvider<MongoRouter> router) {
        return RoutingMongoDatabaseFactory.of(MongoRoutingConfiguration.late(router), null)
                .client();
    }

    @Bean
    @ConditionalOnMissingBean(MongoOperations.class)
    MongoTemplate mongoTemplate(MongoDatabaseFactory factory, MongoConverter converter, MongoRouter router) {
        return new RoutingMongoTemplate(factory, converter, router);
    }
}
