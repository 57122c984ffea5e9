package io.ringroute.tenant.web;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.RoutingException;
import io.ringroute.TenantSource;
import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.ScopeRequirement;
import io.ringroute.internal.scope.Scopes;
import io.ringroute.testing.Http;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.slf4j.MDC;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Hooks;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** The sources of a request's tenant, over real HTTP in both web stacks. */
class RequestTenantTest {

    private static final String HEADER = "X-Tenant-Id";

    @AfterAll
    static void resetReactor() {
        Hooks.disableAutomaticContextPropagation();
    }

    @ParameterizedTest
    @EnumSource(names = {"SERVLET", "REACTIVE"})
    void aHeaderGivesTheScope(WebApplicationType stack) throws Exception {
        try (var app = start(
                stack,
                TestApp.of(App.class),
                "ringroute.tenant.header=" + HEADER,
                "ringroute.tenant.exempt-paths=/public/**",
                "ringroute.tenant.pattern=[^!]*",
                "management.endpoint.health.probes.add-additional-paths=true",
                "server.tomcat.threads.max=2",
                "server.tomcat.threads.min-spare=1")) {
            Http http = new Http(app);
            assertThat(http.get("/who", HEADER, "acme").body()).isEqualTo("acme acme default");
            assertThat(http.get("/who", HEADER, "United Kingdom").body()).startsWith("United Kingdom ");

            assertRejected(http.get("/who"), HEADER);
            assertRejected(http.get("/who", HEADER, " "), "blank");
            assertRejected(http.get("/who", HEADER, "a", HEADER, "b"), "more than one");
            assertRejected(http.get("/who", HEADER, "a,b"), "more than one");
            assertRejected(http.get("/who", HEADER, "a\tb"), "malformed");
            assertRejected(http.get("/who", HEADER, "a!"), "does not match");
            assertRejected(http.get("/who", HEADER, "x".repeat(257)), "limit of 256");
            assertRejected(http.get("/public/../who"), HEADER);
            assertRejected(http.get("/actuatorial"), HEADER);

            for (String path : List.of("/actuator", "/actuator/health", "/actuator/partitions", "/readyz")) {
                assertThat(http.get(path).status()).as(path).isEqualTo(200);
            }
            assertThat(http.get("/error").status()).isNotEqualTo(400);
            assertThat(preflight(app)).isNotEqualTo(400);

            String path = stack == WebApplicationType.SERVLET ? "/callable" : "/hopping";
            IntStream.range(0, 40).parallel().forEach(i -> {
                assertThat(http.get(path, HEADER, "t" + i).body()).isEqualTo("t" + i + " t" + i + " default");
                assertThat(http.get("/failing-later", HEADER, "f" + i).body()).startsWith("handled in f" + i + " ");
                assertThat(http.get("/public/who", HEADER, "t" + i).body()).isEqualTo("none null null");
            });
            assertThat(app.getBean(ScopeRequirement.class).isRequired()).isTrue();
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"SERVLET", "REACTIVE"})
    void aSubdomainGivesTheScope(WebApplicationType stack) {
        try (var app = start(
                stack,
                TestApp.of(App.class),
                "ringroute.tenant.subdomain-of=Shop.example",
                "server.forward-headers-strategy=framework",
                "management.endpoints.web.base-path=/")) {
            Http http = new Http(app);
            assertThat(http.get("/who", "X-Forwarded-Host", "ACME.shop.example:8443")
                            .body())
                    .startsWith("acme ");
            for (String host :
                    List.of("shop.example", "a.b.shop.example", "acme.shop.example.org", "acmeshop.example")) {
                assertRejected(http.get("/who", "X-Forwarded-Host", host), "acme.shop.example");
            }
            assertRejected(http.get("/who"), "names no tenant");
            assertThat(http.get("/partitions/ring").status()).isEqualTo(200);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"SERVLET", "REACTIVE"})
    void aClaimGivesTheScope(WebApplicationType stack) {
        Class<?> security = stack == WebApplicationType.SERVLET ? Security.Servlet.class : Security.Reactive.class;
        try (var app = start(stack, TestApp.of(App.class, security), "ringroute.tenant.claim=org")) {
            Http http = new Http(app);
            assertThat(http.get("/who", login("text")).body()).startsWith("acme ");
            assertThat(http.get("/who", login("number")).body()).startsWith("42 ");
            assertThat(http.get("/who", login("one")).body()).startsWith("acme ");
            assertRejected(http.get("/who", login("two")), "more than one");
            assertRejected(http.get("/who", login("lines")), "malformed");
            assertRejected(http.get("/who", login("object")), "cannot be a partition key");
            assertRejected(http.get("/who", login("nobody")), "'org'");
            assertThat(http.get("/who").status()).isEqualTo(401);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"SERVLET", "REACTIVE"})
    void theUsersOwnBeanGivesTheScope(WebApplicationType stack) {
        try (var app = start(
                stack,
                TestApp.of(App.class, OwnSource.class),
                "management.server.port=0",
                "management.server.address=127.0.0.1",
                "spring.main.lazy-initialization=true")) {
            Http http = new Http(app);
            assertThat(http.get("/who?7").body()).isEqualTo("7 7 default");
            assertRejected(http.get("/who"), "names no tenant");
            assertRejected(http.get("/who?closed"), "The \"closed\" shop \\ is gone.\n");
            assertRejected(http.get("/who?007"), "not of the type");
            assertThat(app.getBean(ScopeRequirement.class).isRequired()).isTrue();
            assertThat(Http.management(app).get("/actuator/partitions").status())
                    .isEqualTo(200);
        }
    }

    /** By default the header would be asked for first, and the answer would be 400. */
    @ParameterizedTest
    @EnumSource(names = {"SERVLET", "REACTIVE"})
    void theFilterCanBePutAfterSecurity(WebApplicationType stack) {
        Class<?> security = stack == WebApplicationType.SERVLET ? Security.Servlet.class : Security.Reactive.class;
        try (var app = start(
                stack,
                TestApp.of(App.class, security),
                "ringroute.tenant.header=" + HEADER,
                "ringroute.tenant.filter-order=0")) {
            assertThat(new Http(app).get("/who").status()).isEqualTo(401);
            assertRejected(new Http(app).get("/who", login("text")), HEADER);
        }
    }

    @Test
    void itIsOffUntilConfigured() {
        try (var app = start(WebApplicationType.SERVLET, TestApp.of(App.class))) {
            assertThat(new Http(app).get("/who", HEADER, "acme").body()).isEqualTo("none null null");
            assertThat(app.getBean(ScopeRequirement.class).isRequired()).isFalse();
        }
    }

    private static ConfigurableApplicationContext start(WebApplicationType stack, TestApp app, String... settings) {
        return app.web(stack).dataSource(SqlDatabase.h2()).with(settings).start();
    }

    private static String[] login(String user) {
        return new String[] {
            "Authorization",
            "Basic " + Base64.getEncoder().encodeToString((user + ":pw").getBytes(StandardCharsets.UTF_8))
        };
    }

    private static int preflight(ConfigurableApplicationContext app) throws Exception {
        HttpRequest request = HttpRequest.newBuilder(URI.create(new Http(app).base() + "/who"))
                .method("OPTIONS", HttpRequest.BodyPublishers.noBody())
                .headers("Origin", "https://shop.example", "Access-Control-Request-Method", "GET")
                .build();
        return HttpClient.newHttpClient()
                .send(request, HttpResponse.BodyHandlers.discarding())
                .statusCode();
    }

    private static void assertRejected(Http.Reply reply, String detail) {
        assertThat(reply.status()).as(reply.body()).isEqualTo(400);
        assertThat(reply.contentType()).startsWith("application/problem+json");
        assertThat(reply.json().get("status").asInt()).isEqualTo(400);
        assertThat(reply.json().get("detail").asString()).contains(detail);
    }

    static class OwnSource {

        @Bean
        TenantSource source() {
            return (request, principal) -> {
                if ("closed".equals(request.getURI().getQuery())) {
                    throw new RoutingException("The \"closed\" shop \\ is gone.\n");
                }
                return request.getURI().getQuery();
            };
        }

        @Bean
        Catalog.Source numberedTenants() {
            KeyDefinition key = new KeyDefinition(List.of(new KeyDefinition.Field("shop", KeyType.INTEGER)), null);
            return () -> List.of(new Catalog.Entry(new Dataset(Store.JDBC, "sale", "Sale", key, true), Object.class));
        }
    }

    @EnableAutoConfiguration(
            excludeName = {
                "org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration",
                "org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration",
                "org.springframework.boot.data.jpa.autoconfigure.DataJpaRepositoriesAutoConfiguration",
                "org.springframework.boot.tomcat.autoconfigure.reactive.TomcatReactiveWebServerAutoConfiguration",
                "org.springframework.boot.tomcat.autoconfigure.actuate.web.server.TomcatReactiveManagementContextAutoConfiguration"
            })
    @RestController
    static class App {

        private final Scopes scopes;

        App(Scopes scopes) {
            this.scopes = scopes;
        }

        @GetMapping({"/who", "/public/who"})
        String who() {
            Scope scope = scopes.current();
            return (scope == null ? "none" : scope.key().text()) + " " + MDC.get("tenant") + " " + MDC.get("shard");
        }

        @GetMapping("/callable")
        Callable<String> callable() {
            return this::who;
        }

        @GetMapping("/hopping")
        Mono<String> hopping() {
            return Mono.delay(Duration.ofMillis(2))
                    .publishOn(Schedulers.boundedElastic())
                    .map(tick -> who());
        }

        /** In Spring MVC the handler of this failure runs in an async dispatch. */
        @GetMapping("/failing-later")
        Mono<String> failingLater() {
            return Mono.delay(Duration.ofMillis(2)).then(Mono.error(new ArithmeticException()));
        }

        @ExceptionHandler(ArithmeticException.class)
        String handle() {
            return "handled in " + who();
        }
    }
}
