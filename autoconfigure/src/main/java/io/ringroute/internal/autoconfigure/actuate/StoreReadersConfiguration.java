package io.ringroute.internal.autoconfigure.actuate;

import io.ringroute.internal.datajdbc.RelationalMapping;
import io.ringroute.internal.jdbc.insight.SqlMapping;
import io.ringroute.internal.jdbc.insight.SqlReader;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jpa.mapping.JpaCatalog;
import io.ringroute.internal.jpa.mapping.JpaMapping;
import io.ringroute.internal.mongodb.insight.MongoReader;
import io.ringroute.internal.mongodb.shard.MongoShards;
import jakarta.persistence.EntityManagerFactory;
import org.springframework.beans.factory.ObjectProvider;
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

/** For each store and object mapper that is in use, the beans through which the advisor reads its data. */
@Configuration(proxyBeanMethods = false)
public final class StoreReadersConfiguration {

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
