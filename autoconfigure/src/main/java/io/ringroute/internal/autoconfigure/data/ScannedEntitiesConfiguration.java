package io.ringroute.internal.autoconfigure.data;

import io.ringroute.internal.catalog.ScannedEntities;
import io.ringroute.internal.placement.Store;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.data.mongodb.MongoManagedTypes;
import org.springframework.data.relational.RelationalManagedTypes;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;
import org.springframework.util.ClassUtils;

/** Gives the start-up checks each mapper's entity classes. */
@Configuration(proxyBeanMethods = false)
public final class ScannedEntitiesConfiguration {

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes")
    static class WithJpa {

        @Bean
        ScannedEntities ringrouteJpaEntityClasses(
                ObjectProvider<PersistenceManagedTypes> found, ApplicationContext context) {
            return new ScannedEntities(
                    Store.JDBC,
                    () -> found.stream()
                            .flatMap(types -> types.getManagedClassNames().stream())
                            .<Class<?>>map(name -> ClassUtils.resolveClassName(name, context.getClassLoader()))
                            .filter(type -> MergedAnnotations.from(type).isPresent("jakarta.persistence.Entity")));
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.data.relational.RelationalManagedTypes")
    static class WithDataJdbc {

        @Bean
        ScannedEntities ringrouteAggregateClasses(ObjectProvider<RelationalManagedTypes> found) {
            return new ScannedEntities(Store.JDBC, () -> found.stream().flatMap(types -> types.toList().stream()));
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.data.mongodb.MongoManagedTypes")
    static class WithMongo {

        @Bean
        ScannedEntities ringrouteDocumentClasses(ObjectProvider<MongoManagedTypes> found) {
            return new ScannedEntities(Store.MONGODB, () -> found.stream().flatMap(types -> types.toList().stream()));
        }
    }
}
