package io.ringroute.internal.autoconfigure.data;

import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;

class HibernateVersionTest {

    @Test
    void onlyAnOlderReleaseIsRefused() {
        for (String old : List.of("6.6.1.Final", "7.2.25.Final")) {
            assertThatThrownBy(() -> HibernateVersion.check(old)).hasMessageContainingAll(old, "Spring Boot 4.1");
        }
        assertThatNoException()
                .isThrownBy(() ->
                        List.of("7.4.0.Final", "7.10.1", "8.0.0", "[WORKING]").forEach(HibernateVersion::check));
    }
}
