package io.ringroute.tenant.web;

import java.util.List;
import java.util.Map;
import org.springframework.boot.web.servlet.DelegatingFilterProxyRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configuration.EnableWebSecurity;
import org.springframework.security.config.annotation.web.reactive.EnableWebFluxSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.core.Authentication;
import org.springframework.security.oauth2.core.ClaimAccessor;
import org.springframework.security.oauth2.core.DefaultOAuth2AuthenticatedPrincipal;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.server.SecurityWebFilterChain;
import reactor.core.publisher.Mono;

/** Real Spring Security filter chains, whose principal has a claim that depends on the user's name. */
final class Security {

    private static final Map<String, Object> CLAIMS = Map.of(
            "text",
            "acme",
            "number",
            42L,
            "one",
            List.of("acme"),
            "two",
            List.of("acme", "globex"),
            "lines",
            "a\nb",
            "object",
            Map.of());

    private Security() {}

    private static Authentication authenticate(Authentication login) {
        Object claim = CLAIMS.get(login.getName());
        Map<String, Object> claims = claim == null ? Map.of("sub", "u") : Map.of("sub", "u", "org", claim);
        Object principal = claim instanceof String
                ? (ClaimAccessor) () -> claims
                : new DefaultOAuth2AuthenticatedPrincipal(claims, List.of());
        return UsernamePasswordAuthenticationToken.authenticated(principal, null, List.of());
    }

    @EnableWebSecurity
    static class Servlet {

        @Bean
        SecurityFilterChain chain(HttpSecurity http) {
            return http.authorizeHttpRequests(requests -> requests.anyRequest().authenticated())
                    .authenticationManager(Security::authenticate)
                    .httpBasic(Customizer.withDefaults())
                    .build();
        }

        /** As Boot's security module registers it. That module would secure every other test's application. */
        @Bean
        DelegatingFilterProxyRegistrationBean registration() {
            var registration = new DelegatingFilterProxyRegistrationBean("springSecurityFilterChain");
            registration.setOrder(-100);
            return registration;
        }
    }

    @EnableWebFluxSecurity
    static class Reactive {

        @Bean
        SecurityWebFilterChain chain(ServerHttpSecurity http) {
            return http.authorizeExchange(exchanges -> exchanges.anyExchange().authenticated())
                    .authenticationManager(login -> Mono.just(authenticate(login)))
                    .httpBasic(Customizer.withDefaults())
                    .build();
        }
    }
}
