package io.ringroute.slices.app;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.webflux.test.autoconfigure.WebFluxTest;
import org.springframework.test.web.reactive.server.WebTestClient;

/** The property keeps Reactor's automatic propagation, which is set for the whole JVM, from reaching other tests. */
@WebFluxTest(properties = "spring.reactor.context-propagation=limited")
class WebFluxSliceTest {

    @Test
    void hasTheTenantFilter(@Autowired WebTestClient http) {
        http.get()
                .uri("/none")
                .header("Writer", "acme")
                .exchange()
                .expectStatus()
                .isNotFound();
        http.get().uri("/none").exchange().expectStatus().isBadRequest();
    }
}
