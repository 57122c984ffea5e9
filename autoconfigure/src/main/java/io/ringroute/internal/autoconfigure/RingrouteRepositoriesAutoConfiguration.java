package io.ringroute.internal.autoconfigure;

import io.ringroute.internal.autoconfigure.properties.ConditionalOnRingroute;
import io.ringroute.internal.datajdbc.AggregateCatalog;
import io.ringroute.internal.datajdbc.DataAccessPostProcessor;
import io.ringroute.internal.datajdbc.JdbcRepositories;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.jpa.filter.TenantFilterPostProcessor;
import io.ringroute.internal.jpa.mapping.JpaCatalog;
import io.ringroute.internal.jpa.query.EntityManagerFactoryCheck;
import io.ringroute.internal.jpa.query.JpaRepositories;
import io.ringroute.internal.jpa.query.RoutedSessions;
import io.ringroute.internal.key.EntityKeys;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.relational.repository.RepositoryPostProcessor;
import io.ringroute.internal.routing.Admission;
import io.ringroute.internal.routing.Dispatcher;
import io.ringroute.internal.routing.LoadedKeys;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.ScopeKeys;
import io.ringroute.internal.scope.Scopes;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.data.jdbc.core.convert.DataAccessStrategy;
import org.springframework.data.jdbc.core.convert.JdbcConverter;
import org.springframework.data.relational.core.mapping.event.AfterConvertCallback;
import org.springframework.data.relational.core.mapping.event.AfterSaveCallback;
import org.springframework.data.relational.core.mapping.event.BeforeConvertCallback;

/** Routing and the tenant filter of SQL repositories. The checks also run when no SQL database is routed. */
@AutoConfiguration(after = {RingrouteSqlAutoConfiguration.class, RingrouteJpaAutoConfiguration.class})
@ConditionalOnRingroute
public final class RingrouteRepositoriesAutoConfiguration {

    @Bean
    @ConditionalOnBean(SqlRouter.class)
    ShardCalls ringrouteShardCalls(
            Router router, Admission admission, Dispatcher dispatcher, Scopes scopes, SqlRouter sql) {
        return new ShardCalls(router, admission, dispatcher, scopes, sql);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(
            name = {
                "jakarta.persistence.EntityManagerFactory",
                "org.springframework.orm.jpa.AbstractEntityManagerFactoryBean"
            })
    static class AnyJpaProvider {

        @Bean
        static EntityManagerFactoryCheck ringrouteEntityManagerFactoryCheck(ListableBeanFactory beans) {
            String sessions = "ringrouteRoutedSessions";
            return new EntityManagerFactoryCheck(
                    beans,
                    factory -> beans.containsBean(sessions)
                            && beans.getBean(sessions, RoutedSessions.class).routes(factory));
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnBean(JpaCatalog.class)
    static class Hibernate {

        @Bean
        static TenantFilterPostProcessor ringrouteJpaTenantFilter(BeanFactory beans) {
            return new TenantFilterPostProcessor(beans);
        }

        @Bean
        RoutedSessions ringrouteRoutedSessions(ShardCalls calls, JpaCatalog catalog) {
            return new RoutedSessions(calls, catalog);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(
            name = {
                "org.springframework.data.repository.Repository",
                "org.springframework.transaction.TransactionManager"
            })
    static class SpringData {

        @Bean
        static RepositoryPostProcessor ringrouteRepositoryRouting(ListableBeanFactory beans) {
            return new RepositoryPostProcessor(beans);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.data.jpa.repository.JpaRepository")
    @ConditionalOnBean(JpaCatalog.class)
    static class SpringDataJpa {

        @Bean
        JpaRepositories ringrouteJpaRepositories(ShardCalls calls, RoutedSessions sessions) {
            return new JpaRepositories(calls, sessions);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.data.jdbc.core.JdbcAggregateOperations")
    static class AnySpringDataJdbc {

        @Bean
        static DataAccessPostProcessor ringrouteDataAccessRouting(ListableBeanFactory beans) {
            return new DataAccessPostProcessor(beans);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.data.jdbc.core.JdbcAggregateOperations")
    @ConditionalOnBean(SqlRouter.class)
    static class SpringDataJdbc {

        @Bean
        AggregateCatalog ringrouteAggregateCatalog(
                ShardCalls calls,
                SqlTables tables,
                EntityKeys entityKeys,
                LoadedKeys loadedKeys,
                ObjectProvider<JdbcConverter> converter,
                ObjectProvider<DataAccessStrategy> strategies) {
            return new AggregateCatalog(calls, tables, entityKeys, loadedKeys, converter, strategies);
        }

        @Bean
        JdbcRepositories ringrouteJdbcRepositories(ShardCalls calls, AggregateCatalog catalog, BeanFactory beans) {
            return new JdbcRepositories(calls, catalog, beans);
        }

        /** It has no order, so it comes after the application's callbacks, which may set the key. */
        @Bean
        BeforeConvertCallback<Object> ringrouteAggregateKeyFromScope(ScopeKeys keys) {
            return keys::fill;
        }

        @Bean
        AfterConvertCallback<Object> ringrouteLoadedAggregates(AggregateCatalog catalog) {
            return catalog::remember;
        }

        @Bean
        AfterSaveCallback<Object> ringrouteSavedAggregates(AggregateCatalog catalog) {
            return catalog::remember;
        }
    }
}
