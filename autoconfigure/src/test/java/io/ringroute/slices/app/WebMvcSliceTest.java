package io.ringroute.slices.app;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.webmvc.test.autoconfigure.WebMvcTest;
import org.springframework.test.web.servlet.assertj.MockMvcTester;

/** A web slice connects to no shard, so this one's URL does not matter. */
@WebMvcTest(properties = "ringroute.shards.s0.jdbc.url=jdbc:absent:shop")
class WebMvcSliceTest {

    @Test
    void hasTheTenantFilter(@Autowired MockMvcTester http) {
        assertThat(http.get().uri("/me").header("Writer", "acme")).hasBodyTextEqualTo("acme");
        assertThat(http.get().uri("/me")).hasStatus(400);
    }
}
