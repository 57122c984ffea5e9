package io.ringroute.slices.web;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.webmvc.test.autoconfigure.WebMvcTest;
import org.springframework.test.web.servlet.assertj.MockMvcTester;

@WebMvcTest
class ConfiguredSourceTest {

    @Test
    void aSliceNamesTheConfigurationThatItLeftOut(@Autowired MockMvcTester http) {
        assertThat(http.get().uri("/")).failure().hasMessageContainingAll(Tenants.class.getName(), "@Import");
    }
}
