package io.ringroute.internal.autoconfigure;

import io.ringroute.TenantSource;
import io.ringroute.internal.autoconfigure.properties.ConditionalOnRingroute;
import io.ringroute.internal.autoconfigure.properties.RingrouteJdbcProperties;
import io.ringroute.internal.autoconfigure.tenant.RequestTenantConfiguration;
import io.ringroute.internal.cache.CachePostProcessor;
import io.ringroute.internal.cache.CacheProperties;
import io.ringroute.internal.mybatis.MyBatisPostProcessor;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.ScopeRequirement;
import io.ringroute.internal.scope.Scopes;
import io.ringroute.internal.tenant.ExecutorPostProcessor;
import io.ringroute.internal.tenant.KeyParameterPostProcessor;
import io.ringroute.internal.tenant.ScopeAccessor;
import io.ringroute.internal.tenant.ScopeMdc;
import io.ringroute.internal.tenant.ScopeTaskDecorator;
import io.ringroute.internal.tenant.TenantProperties;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.slf4j.MDC;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.LazyInitializationExcludeFilter;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Fallback;
import org.springframework.context.annotation.Import;
import org.springframework.util.function.SingletonSupplier;

/** Scopes that follow the work, whether or not requests have a tenant. */
@AutoConfiguration(after = RingrouteAutoConfiguration.class)
@ConditionalOnRingroute
@EnableConfigurationProperties({TenantProperties.class, CacheProperties.class})
@Import(RequestTenantConfiguration.class)
public final class RingrouteTenantAutoConfiguration {

    private static final Log LOG = LogFactory.getLog(RingrouteTenantAutoConfiguration.class);

    @Bean
    ScopeRequirement ringrouteScopeRequirement(TenantProperties settings, ListableBeanFactory beans) {
        boolean hasSource = hasSource(settings, beans);
        return () -> Objects.requireNonNullElse(settings.required(), hasSource);
    }

    @Bean
    SmartInitializingSingleton ringrouteTenantFilterWarning(
            TenantProperties settings, ListableBeanFactory beans, ObjectProvider<RingrouteJdbcProperties> sql) {
        return () -> sql.ifAvailable(jdbc -> {
            if (!jdbc.confine() && hasSource(settings, beans)) {
                LOG.warn("Requests have a tenant, but hand-written SQL in a tenant's scope sees every tenant on that"
                        + " shard. Set ringroute.jdbc.confine=true to limit it to the tenant's rows.");
            }
        });
    }

    /** Looks for a TenantSource's definition without creating the bean, which may itself need a routed repository. */
    private static boolean hasSource(TenantProperties settings, ListableBeanFactory beans) {
        return Stream.of(settings.header(), settings.subdomainOf(), settings.claim())
                        .anyMatch(Objects::nonNull)
                || beans.getBeanNamesForType(TenantSource.class, true, false).length > 0;
    }

    @Bean
    ScopeAccessor ringrouteScopeAccessor(Scopes scopes) {
        return ScopeAccessor.register(scopes);
    }

    /** Boot combines every decorator bean. As a fallback, it leaves the injection of the user's own unambiguous. */
    @Bean
    @Fallback
    ScopeTaskDecorator ringrouteScopeTaskDecorator(Scopes scopes) {
        return new ScopeTaskDecorator(scopes);
    }

    @Bean
    static ExecutorPostProcessor ringrouteExecutorPostProcessor(ObjectProvider<ScopeTaskDecorator> decorator) {
        return new ExecutorPostProcessor(decorator::getObject);
    }

    @Bean
    static KeyParameterPostProcessor ringrouteKeyParameterPostProcessor(ObjectProvider<Scopes> scopes) {
        return new KeyParameterPostProcessor(SingletonSupplier.of(scopes::getObject)::obtain);
    }

    @Bean
    static CachePostProcessor ringrouteCachePostProcessor(BeanFactory beans) {
        return new CachePostProcessor(
                beans,
                SingletonSupplier.of(() -> beans.getBean(Scopes.class))::obtain,
                SingletonSupplier.of(() -> beans.getBean(CacheProperties.class))::obtain);
    }

    /** Nothing depends on these beans: they work by registering themselves. */
    @Bean
    static LazyInitializationExcludeFilter ringrouteEagerScopeBeans() {
        return LazyInitializationExcludeFilter.forBeanTypes(ScopeAccessor.class, ScopeMdc.class);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.apache.ibatis.session.SqlSessionFactory")
    static class MyBatis {

        @Bean
        static MyBatisPostProcessor ringrouteMyBatisPostProcessor(
                ObjectProvider<Scopes> scopes, ObjectProvider<Router> router) {
            return new MyBatisPostProcessor(
                    SingletonSupplier.of(scopes::getObject)::obtain,
                    () -> router.getObject().topology().version());
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MDC.class)
    @ConditionalOnBooleanProperty(name = "ringroute.tenant.mdc.enabled", matchIfMissing = true)
    static class Logging {

        @Bean
        ScopeMdc ringrouteScopeMdc(Scopes scopes, Router router, TenantProperties settings) {
            ScopeMdc mdc = new ScopeMdc(router, settings.mdc());
            scopes.observe(mdc);
            return mdc;
        }
    }
}
