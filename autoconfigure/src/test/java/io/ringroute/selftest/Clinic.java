package io.ringroute.selftest;

import io.ringroute.PartitionKey;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import java.lang.reflect.Proxy;
import javax.sql.DataSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.data.jdbc.core.JdbcAggregateTemplate;
import org.springframework.data.jdbc.core.convert.DataAccessStrategyFactory;
import org.springframework.data.jdbc.core.convert.JdbcConverter;
import org.springframework.data.jdbc.core.convert.QueryMappingConfiguration;
import org.springframework.data.jdbc.core.dialect.JdbcH2Dialect;
import org.springframework.data.jdbc.repository.config.AbstractJdbcConfiguration;
import org.springframework.data.jdbc.repository.config.EnableJdbcRepositories;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.data.relational.core.mapping.Table;
import org.springframework.data.repository.CrudRepository;
import org.springframework.data.repository.config.BootstrapMode;
import org.springframework.jdbc.core.JdbcOperations;
import org.springframework.jdbc.core.namedparam.NamedParameterJdbcTemplate;
import org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;
import org.springframework.orm.jpa.vendor.HibernateJpaVendorAdapter;

/** An application with JPA and Data JDBC, and the parts from which tests build its variants. */
@EnableAutoConfiguration
class Clinic {

    @Entity(name = "Visit")
    static class Visit {
        @Id
        String id;

        @PartitionKey
        String tenant;
    }

    @Entity(name = "Breed")
    static class Breed {
        @Id
        String id;
    }

    @Table("PET")
    record Pet(
            @org.springframework.data.annotation.Id String id,
            @PartitionKey String tenant) {}

    record Vaccine(@org.springframework.data.annotation.Id String id) {}

    interface Visits extends JpaRepository<Visit, String> {}

    interface Pets extends CrudRepository<Pet, String> {}

    @Bean
    PersistenceManagedTypes entities() {
        return PersistenceManagedTypes.of(Visit.class.getName());
    }

    @EnableJpaRepositories(considerNestedRepositories = true, bootstrapMode = BootstrapMode.LAZY)
    @EnableJdbcRepositories(considerNestedRepositories = true, jdbcAggregateOperationsRef = "jdbcAggregateTemplate")
    static class Repositories {}

    static class DataJdbc extends AbstractJdbcConfiguration {}

    /** Hides what the data source and the JDBC template are, and puts Spring's proxies around Data JDBC's beans. */
    static class Wrappers implements BeanPostProcessor {

        @Override
        public Object postProcessAfterInitialization(Object bean, String name) {
            if (bean instanceof DataSource source) {
                return opaque(DataSource.class, source);
            } else if (bean instanceof NamedParameterJdbcTemplate named) {
                return new NamedParameterJdbcTemplate(opaque(JdbcOperations.class, named.getJdbcOperations()));
            } else if (bean instanceof JdbcAggregateTemplate) {
                ProxyFactory proxy = new ProxyFactory(bean);
                proxy.setProxyTargetClass(true);
                return proxy.getProxy();
            }
            return bean;
        }

        private static <T> T opaque(Class<T> type, T real) {
            return type.cast(Proxy.newProxyInstance(
                    Clinic.class.getClassLoader(),
                    new Class<?>[] {type},
                    (proxy, method, arguments) -> switch (method.getName()) {
                        case "isWrapperFor" -> false;
                        case "unwrap" -> throw new java.sql.SQLException("Not a wrapper.");
                        case "equals" -> proxy == arguments[0];
                        default -> AopUtils.invokeJoinpointUsingReflection(real, method, arguments);
                    }));
        }
    }

    static LocalContainerEntityManagerFactoryBean unit(DataSource source, Class<?> entity) {
        LocalContainerEntityManagerFactoryBean unit = new LocalContainerEntityManagerFactoryBean();
        unit.setDataSource(source);
        unit.setJpaVendorAdapter(new HibernateJpaVendorAdapter());
        unit.setManagedTypes(PersistenceManagedTypes.of(entity.getName()));
        return unit;
    }

    /** A template whose strategy is no bean. */
    static JdbcAggregateTemplate template(ApplicationContext context, DataSource source) {
        JdbcConverter converter = context.getBean(JdbcConverter.class);
        return new JdbcAggregateTemplate(
                converter,
                new DataAccessStrategyFactory(
                                converter,
                                new NamedParameterJdbcTemplate(source),
                                JdbcH2Dialect.INSTANCE,
                                QueryMappingConfiguration.EMPTY)
                        .create());
    }
}
