package io.ringroute.internal.autoconfigure;

import com.mongodb.client.MongoClient;
import io.ringroute.internal.autoconfigure.mongodb.BootMongoBeans;
import io.ringroute.internal.autoconfigure.mongodb.MongoRoutingConfiguration;
import io.ringroute.internal.autoconfigure.mongodb.MongoUse;
import io.ringroute.internal.autoconfigure.mongodb.OwnMongoClients;
import io.ringroute.internal.autoconfigure.properties.ConditionalOnRingroute;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.mongodb.guard.TemplateCheck;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import io.ringroute.internal.mongodb.shard.MongoShards;
import io.ringroute.internal.mongodb.spring.RoutingMongoDatabaseFactory;
import io.ringroute.internal.mongodb.spring.RoutingReactiveMongoDatabaseFactory;
import io.ringroute.internal.topology.ShardRegistry;
import io.ringroute.internal.topology.WantedTopology;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnSingleCandidate;
import org.springframework.boot.mongodb.autoconfigure.MongoProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.core.env.Environment;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.ReactiveMongoDatabaseFactory;

/** Deals with the MongoDB beans that Boot or the application has made: routes over them, or keeps them idle. */
@AutoConfiguration(
        afterName = {
            "org.springframework.boot.data.mongodb.autoconfigure.DataMongoRepositoriesAutoConfiguration",
            "org.springframework.boot.data.mongodb.autoconfigure.DataMongoReactiveRepositoriesAutoConfiguration",
            "org.springframework.boot.data.mongodb.autoconfigure.DataMongoAutoConfiguration",
            "org.springframework.boot.data.mongodb.autoconfigure.DataMongoReactiveAutoConfiguration"
        })
@ConditionalOnRingroute
@ConditionalOnClass({MongoClient.class, MongoDatabaseFactory.class, MongoProperties.class})
public final class RingrouteOwnMongoAutoConfiguration {

    @Bean
    static BootMongoBeans ringrouteBootMongoBeans(Environment environment) {
        return new BootMongoBeans(environment);
    }

    @Bean
    static TemplateCheck ringrouteMongoTemplateCheck(ConfigurableListableBeanFactory beans) {
        return new TemplateCheck(beans);
    }

    /** With no shards listed, the application's factory is the one shard, and a routing factory takes its place. */
    @Configuration(proxyBeanMethods = false)
    @Conditional(MongoUse.OwnDatabase.class)
    @ConditionalOnSingleCandidate(MongoDatabaseFactory.class)
    @Import(MongoRoutingConfiguration.class)
    static final class OneShard {

        @Bean
        static Wrapper<MongoDatabaseFactory> ringrouteMongoFactoryWrapper(
                ObjectProvider<MongoRouter> router, ConfigurableListableBeanFactory beans) {
            return new Wrapper<>(
                    MongoDatabaseFactory.class,
                    beans,
                    own -> RoutingMongoDatabaseFactory.of(MongoRoutingConfiguration.late(router), own));
        }

        @Bean
        static OwnMongoClients ringrouteOwnMongoClients() {
            return new OwnMongoClients();
        }

        @Bean
        MongoShards ringrouteMongoShards(
                ShardRegistry shards, MongoDatabaseFactory madeFirst, Wrapper<MongoDatabaseFactory> wrapper) {
            // Something else may have wrapped the routing factory in turn.
            MongoDatabaseFactory own = wrapper.original().get();
            if (own == null) {
                throw new SetupException(
                        "The application's MongoDatabaseFactory was made before Ringroute could route it.",
                        "Define it as an ordinary bean, on which no BeanPostProcessor depends.");
            }
            return new MongoShards(shards, shard -> purpose -> own);
        }

        @Bean
        @ConditionalOnClass(name = {"com.mongodb.reactivestreams.client.MongoClient", "reactor.core.publisher.Flux"})
        static BeanPostProcessor ringrouteReactiveMongoFactoryWrapper(
                ObjectProvider<MongoRouter> router, ConfigurableListableBeanFactory beans) {
            return Reactive.wrapper(MongoRoutingConfiguration.late(router), beans);
        }
    }

    /** Apart, so that the reactive classes are loaded only where they exist. */
    private static final class Reactive {

        static BeanPostProcessor wrapper(Supplier<MongoRouter> router, ConfigurableListableBeanFactory beans) {
            return new Wrapper<>(
                    ReactiveMongoDatabaseFactory.class,
                    beans,
                    own -> RoutingReactiveMongoDatabaseFactory.of(router, Map.of(WantedTopology.DEFAULT_SHARD, own)));
        }
    }

    /** Wraps the only bean of a type, or the primary one. Others lead to other databases and are left alone. */
    record Wrapper<T>(
            Class<T> type,
            ConfigurableListableBeanFactory beans,
            UnaryOperator<T> wrap,
            AtomicReference<@Nullable T> original)
            implements BeanPostProcessor {

        Wrapper(Class<T> type, ConfigurableListableBeanFactory beans, UnaryOperator<T> wrap) {
            this(type, beans, wrap, new AtomicReference<>());
        }

        @Override
        public Object postProcessAfterInitialization(Object bean, String name) {
            boolean main = type.isInstance(bean)
                    && beans.containsBeanDefinition(name)
                    && (beans.getBeanDefinition(name).isPrimary()
                            || beans.getBeanNamesForType(type, true, false).length == 1);
            if (main) {
                original.set(type.cast(bean));
            }
            return main ? wrap.apply(type.cast(bean)) : bean;
        }
    }
}
