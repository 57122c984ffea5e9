package io.ringroute.internal.autoconfigure;

import io.ringroute.internal.jdbc.SqlRouter;
import io.ringroute.internal.jpa.HibernateStarter;
import io.ringroute.internal.jpa.JpaCatalog;
import jakarta.persistence.EntityManagerFactory;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;

/** Routing below the EntityManager. */
@AutoConfiguration(after = RingrouteSqlAutoConfiguration.class)
@ConditionalOnRingroute
@ConditionalOnClass(
        name = {"org.hibernate.SessionFactory", "org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean"})
@ConditionalOnBean(SqlRouter.class)
public final class RingrouteJpaAutoConfiguration {

    @Bean
    static HibernateStarter ringrouteHibernateStarter(BeanFactory beans) {
        return new HibernateStarter(beans);
    }

    @Bean
    JpaCatalog ringrouteJpaCatalog(ObjectProvider<EntityManagerFactory> factories) {
        return new JpaCatalog(factories);
    }
}
