package io.ringroute.internal.autoconfigure;

import io.ringroute.internal.autoconfigure.jdbc.FlywayLogin;
import io.ringroute.internal.autoconfigure.jdbc.LiquibaseLogin;
import io.ringroute.internal.autoconfigure.jdbc.SqlConditions;
import io.ringroute.internal.autoconfigure.properties.ConditionalOnRingroute;
import io.ringroute.internal.jdbc.routing.SqlRouter;
import io.ringroute.internal.jdbc.schema.FlywayTool;
import io.ringroute.internal.jdbc.schema.LiquibaseTool;
import io.ringroute.internal.jdbc.schema.MigrationDataSource;
import io.ringroute.internal.jdbc.schema.SchemaTool;
import io.ringroute.internal.jdbc.schema.ScriptTool;
import io.ringroute.internal.key.SetupException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.jdbc.autoconfigure.ApplicationDataSourceScriptDatabaseInitializer;
import org.springframework.boot.sql.autoconfigure.init.ApplicationScriptDatabaseInitializer;
import org.springframework.boot.sql.autoconfigure.init.SqlInitializationProperties;
import org.springframework.boot.sql.init.dependency.DatabaseInitializationDependencyConfigurer;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.core.env.Environment;

/** Takes Flyway, Liquibase and SQL scripts to every shard. */
@AutoConfiguration(
        after = RingrouteSqlAutoConfiguration.class,
        beforeName = {
            "org.springframework.boot.flyway.autoconfigure.FlywayAutoConfiguration",
            "org.springframework.boot.liquibase.autoconfigure.LiquibaseAutoConfiguration",
            "org.springframework.boot.jdbc.autoconfigure.DataSourceInitializationAutoConfiguration"
        })
@ConditionalOnRingroute
@ConditionalOnBean(SqlRouter.class)
public final class RingrouteSchemaAutoConfiguration {

    @Bean
    static SchemaTool ringrouteScripts(ApplicationContext context) {
        return new ScriptTool(context);
    }

    /** Boot would derive one URL for the tool's own login from the data source, which has several. */
    private static @Nullable MigrationDataSource ownLogin(String prefix, Environment environment, SqlRouter router) {
        if (environment.containsProperty(prefix + ".url")) {
            throw new SetupException(
                    prefix + ".url names one database, but the schema belongs on every shard.",
                    "Remove it. " + prefix + ".user and " + prefix + ".password apply to each shard's own URL.");
        }
        String user = environment.getProperty(prefix + ".user");
        return user == null
                ? null
                : new MigrationDataSource(router, user, environment.getProperty(prefix + ".password"));
    }

    @Configuration(proxyBeanMethods = false)
    @Conditional(SqlConditions.Listed.class)
    @ConditionalOnProperty({"spring.sql.init.username", "spring.sql.init.password"})
    @ConditionalOnMissingBean(ApplicationScriptDatabaseInitializer.class)
    @Import(DatabaseInitializationDependencyConfigurer.class)
    @EnableConfigurationProperties(SqlInitializationProperties.class)
    static class ScriptLogin {

        @Bean
        ApplicationDataSourceScriptDatabaseInitializer dataSourceScriptDatabaseInitializer(
                SqlRouter router, SqlInitializationProperties properties) {
            return new ApplicationDataSourceScriptDatabaseInitializer(
                    new MigrationDataSource(
                            router, Objects.requireNonNull(properties.getUsername()), properties.getPassword()),
                    properties);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(
            name = {
                "org.flywaydb.core.Flyway",
                "org.springframework.boot.flyway.autoconfigure.FlywayMigrationInitializer"
            })
    static class WithFlyway {

        @Bean
        static SchemaTool ringrouteFlyway(BeanFactory beans) {
            return new FlywayTool(beans);
        }

        @Bean
        @Conditional(SqlConditions.Listed.class)
        @ConditionalOnBooleanProperty(name = "spring.flyway.enabled", matchIfMissing = true)
        FlywayLogin ringrouteFlywayLogin(Environment environment, SqlRouter router) {
            return new FlywayLogin(ownLogin("spring.flyway", environment, router));
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(
            name = {
                "liquibase.integration.spring.SpringLiquibase",
                "org.springframework.boot.liquibase.autoconfigure.LiquibaseConnectionDetails"
            })
    static class WithLiquibase {

        @Bean
        static SchemaTool ringrouteLiquibase(BeanFactory beans, Environment environment) {
            return new LiquibaseTool(
                    beans,
                    () -> beans.containsBean("ringrouteLiquibaseLogin")
                            ? ownLogin("spring.liquibase", environment, beans.getBean(SqlRouter.class))
                            : null);
        }

        @Bean
        @Conditional(SqlConditions.Listed.class)
        @ConditionalOnBooleanProperty(name = "spring.liquibase.enabled", matchIfMissing = true)
        LiquibaseLogin ringrouteLiquibaseLogin() {
            return new LiquibaseLogin();
        }
    }
}
