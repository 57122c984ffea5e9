package io.ringroute.internal.autoconfigure;

import com.mongodb.client.MongoClient;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.config.MeterFilter;
import io.ringroute.internal.autoconfigure.mongodb.MongoClientSetup;
import io.ringroute.internal.autoconfigure.mongodb.MongoRoutingConfiguration;
import io.ringroute.internal.autoconfigure.mongodb.MongoShardClients;
import io.ringroute.internal.autoconfigure.mongodb.MongoShardTags;
import io.ringroute.internal.autoconfigure.mongodb.MongoUse;
import io.ringroute.internal.autoconfigure.properties.ConditionalOnRingroute;
import io.ringroute.internal.autoconfigure.properties.RingrouteMongoProperties;
import io.ringroute.internal.autoconfigure.properties.RingrouteProperties;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.mongodb.spring.RoutingMongoDatabaseFactory;
import io.ringroute.internal.mongodb.spring.RoutingMongoTemplate;
import io.ringroute.internal.topology.ShardRegistry;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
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
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.Primary;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.core.MongoOperations;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.convert.MongoConverter;

/** A client for each listed shard, and the routing factory on which Boot then builds everything else. */
@AutoConfiguration(after = RingrouteAutoConfiguration.class, before = MongoAutoConfiguration.class)
@ConditionalOnRingroute
@ConditionalOnClass({MongoClient.class, MongoDatabaseFactory.class, MongoProperties.class})
@Conditional(MongoUse.Listed.class)
@EnableConfigurationProperties(MongoProperties.class)
@Import(MongoRoutingConfiguration.class)
public final class RingrouteMongoAutoConfiguration {

    private static final Log LOG = LogFactory.getLog(RingrouteMongoAutoConfiguration.class);

    @Bean
    MongoClientSetup ringrouteMongoClientSetup(
            ShardRegistry shards,
            RingrouteProperties properties,
            RingrouteMongoProperties mongo,
            MongoProperties boot,
            MongoShardTags tags,
            BeanFactory beans) {
        return new MongoClientSetup(shards, properties, mongo, boot, tags, beans);
    }

    @Bean
    MongoShardTags ringrouteMongoShardTags() {
        return new MongoShardTags();
    }

    @Bean
    MongoShards ringrouteMongoShards(ShardRegistry shards, MongoClientSetup setup, ListableBeanFactory beans) {
        if (!beans.containsBeanDefinition("ringrouteMongoDatabaseFactory")) {
            throw new SetupException(
                    "The application defines its own MongoDatabaseFactory, which would bypass the shards in ringroute.shards.",
                    "Remove that bean, or the AbstractMongoClientConfiguration that brings it. Set client options in a MongoClientSettingsBuilderCustomizer.");
        }
        // Only a warning, because the client may be meant for another cluster.
        if (!beans.containsBeanDefinition("ringrouteMongoClient")) {
            LOG.warn(
                    "The application's own MongoClient bean is neither routed nor limited by scopes, and its settings reach no shard. If it is meant for the shards' data, remove it, and set client options in a MongoClientSettingsBuilderCustomizer.");
        }
        return new MongoShards(shards, shard -> new MongoShardClients(setup.of(shard)));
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

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MeterFilter.class)
    static class Metrics {

        @Bean
        MeterFilter ringrouteMongoMeterFilter(MongoShardTags tags) {
            return new MeterFilter() {
                @Override
                public Meter.Id map(Meter.Id id) {
                    String client = id.getName().startsWith("mongodb.driver.") ? id.getTag("cluster.id") : null;
                    return client == null ? id : id.withTag(Tag.of("shard", tags.shardOf(client)));
                }
            };
        }
    }
}
