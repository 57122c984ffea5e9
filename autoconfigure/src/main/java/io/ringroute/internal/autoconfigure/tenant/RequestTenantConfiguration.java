package io.ringroute.internal.autoconfigure.tenant;

import io.ringroute.TenantSource;
import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.scope.Scopes;
import io.ringroute.internal.tenant.TenantGate;
import io.ringroute.internal.tenant.TenantProperties;
import io.ringroute.internal.tenant.TenantServletFilter;
import io.ringroute.internal.tenant.TenantSources;
import io.ringroute.internal.tenant.TenantWebFilter;
import jakarta.servlet.DispatcherType;
import java.util.Collection;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.actuate.autoconfigure.web.server.ManagementPortType;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.boot.actuate.endpoint.web.WebServerNamespace;
import org.springframework.boot.autoconfigure.condition.AnyNestedCondition;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.util.StringUtils;
import reactor.core.publisher.Hooks;

/** Gives each web request the scope of its tenant, once there is a tenant source. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnWebApplication
@Conditional(RequestTenantConfiguration.OnTenantSource.class)
public final class RequestTenantConfiguration {

    /** Path patterns that need no tenant. */
    interface ExemptPaths extends Supplier<Stream<String>> {}

    @Bean
    TenantGate ringrouteTenantGate(
            ObjectProvider<TenantSource> own,
            TenantProperties settings,
            ObjectProvider<ExemptPaths> exempt,
            ObjectProvider<Catalog> catalog,
            Environment environment) {
        String servletPath =
                StringUtils.trimTrailingCharacter(environment.getProperty("spring.mvc.servlet.path", ""), '/');
        String errorPath = environment.getProperty("spring.web.error.path", "/error");
        return new TenantGate(
                own.getIfAvailable(() -> TenantSources.configuredIn(settings)),
                settings,
                () -> Stream.concat(Stream.of(errorPath), exempt.stream().flatMap(Supplier::get))
                        .map(path -> servletPath + path)
                        .toList(),
                catalog::getObject);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    static class Servlet {

        @Bean
        FilterRegistrationBean<TenantServletFilter> ringrouteTenantFilter(TenantGate gate, Scopes scopes) {
            FilterRegistrationBean<TenantServletFilter> filter =
                    new FilterRegistrationBean<>(new TenantServletFilter(gate, scopes));
            filter.setDispatcherTypes(DispatcherType.REQUEST, DispatcherType.ASYNC, DispatcherType.ERROR);
            filter.setOrder(gate.filterOrder());
            return filter;
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    static class Reactive {

        @Bean
        TenantWebFilter ringrouteTenantFilter(TenantGate gate, Scopes scopes, ApplicationContext application) {
            return new TenantWebFilter(gate, scopes, application);
        }

        /** Blocking calls and the MDC read the thread's scope, which Reactor restores only in this mode. */
        @Bean
        SmartInitializingSingleton ringrouteReactorPropagation(Environment environment) {
            return () -> {
                if (!environment.containsProperty("spring.reactor.context-propagation")) {
                    Hooks.enableAutomaticContextPropagation();
                }
            };
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass({PathMappedEndpoints.class, ManagementPortType.class})
    static class Actuator {

        @Bean
        ExemptPaths ringrouteActuatorPaths(ObjectProvider<PathMappedEndpoints> endpoints, Environment environment) {
            return () -> endpoints.stream().flatMap(each -> pathsOf(each, ManagementPortType.get(environment)));
        }

        private static Stream<String> pathsOf(PathMappedEndpoints endpoints, ManagementPortType port) {
            Stream<String> probes = endpoints.stream()
                    .flatMap(endpoint -> endpoint.getAdditionalPaths(WebServerNamespace.SERVER).stream());
            // At the root, the endpoints share their base path with the application.
            Collection<String> roots =
                    endpoints.getBasePath().length() > 1 ? List.of(endpoints.getBasePath()) : endpoints.getAllPaths();
            return port == ManagementPortType.SAME
                    ? Stream.concat(probes, roots.stream().map(root -> root + "/**"))
                    : probes;
        }
    }

    static final class OnTenantSource extends AnyNestedCondition {

        OnTenantSource() {
            super(ConfigurationPhase.REGISTER_BEAN);
        }

        @ConditionalOnProperty("ringroute.tenant.header")
        static final class Header {}

        @ConditionalOnProperty("ringroute.tenant.subdomain-of")
        static final class Subdomain {}

        @ConditionalOnProperty("ringroute.tenant.claim")
        static final class Claim {}

        @ConditionalOnBean(TenantSource.class)
        static final class OwnSource {}
    }
}
