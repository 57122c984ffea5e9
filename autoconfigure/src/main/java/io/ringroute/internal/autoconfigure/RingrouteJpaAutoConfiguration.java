package io.ringroute.internal.autoconfigure;

import io.ringroute.internal.autoconfigure.data.HibernateVersion;
import io.ringroute.internal.autoconfigure.jdbc.SqlDefaults;
import io.ringroute.internal.autoconfigure.properties.ConditionalOnRingroute;
import io.ringroute.internal.autoconfigure.properties.RingrouteJdbcProperties;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.jpa.HibernateStarter;
import io.ringroute.internal.jpa.mapping.JpaCatalog;
import io.ringroute.internal.key.EntityKeys;
import jakarta.persistence.EntityManagerFactory;
import java.util.stream.Stream;
import org.hibernate.Version;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** Routing below the EntityManager. */
@AutoConfiguration(after = RingrouteSqlAutoConfiguration.class)
@ConditionalOnRingroute
@ConditionalOnClass(
        name = {"org.hibernate.SessionFactory", "org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean"})
@ConditionalOnBean(SqlRouter.class)
public final class RingrouteJpaAutoConfiguration {

    @Bean
    static BeanFactoryPostProcessor ringrouteHibernateCheck() {
        return beans -> {
            if (beans.getBeanNamesForType(EntityManagerFactory.class, true, false).length > 0) {
                HibernateVersion.check(Version.getVersionString());
            }
        };
    }

    @Bean
    static HibernateStarter ringrouteHibernateStarter(BeanFactory beans) {
        return new HibernateStarter(
                beans, () -> beans.getBean(RingrouteJdbcProperties.class).confine());
    }

    @Bean
    SmartInitializingSingleton ringrouteOpenInViewCheck(
            SqlTables tables, ListableBeanFactory beans, Environment environment) {
        return () -> {
            boolean on = environment.getProperty(SqlDefaults.OPEN_IN_VIEW, Boolean.class, false)
                    || Stream.of("Interceptor", "Filter")
                            .anyMatch(kind -> hasBean(
                                    beans, "org.springframework.orm.jpa.support.OpenEntityManagerInView" + kind));
            if (on && beans.getBeanNamesForType(EntityManagerFactory.class).length > 0) {
                tables.unsafe(
                        "Open-in-view keeps one EntityManager for a whole request, so it can flush an entity of one shard to another.",
                        "Set " + SqlDefaults.OPEN_IN_VIEW
                                + "=false, remove any OpenEntityManagerInView bean, and load what a view needs in a transaction.");
            }
        };
    }

    private static boolean hasBean(ListableBeanFactory beans, String type) {
        return ClassUtils.isPresent("jakarta.servlet.Filter", null)
                && ClassUtils.isPresent(type, null)
                && beans.getBeanNamesForType(ClassUtils.resolveClassName(type, null)).length > 0;
    }

    @Bean
    JpaCatalog ringrouteJpaCatalog(
            ObjectProvider<EntityManagerFactory> factories, EntityKeys entityKeys, SqlCatalog tables) {
        return new JpaCatalog(factories, entityKeys, tables);
    }
}
