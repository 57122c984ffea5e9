package io.ringroute.internal.datajdbc;

import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.internal.key.SetupException;
import org.junit.jupiter.api.Test;
import org.springframework.data.jdbc.core.convert.DataAccessStrategy;

class DataJdbcVersionTest {

    interface OlderStrategy {
        void deleteAll(Class<?> type);
    }

    record Invoice() {}

    @Test
    void onlyAReleaseThatCannotDeleteByQueryIsRefused() {
        assertThatThrownBy(() -> DataJdbcVersion.check(OlderStrategy.class, Invoice.class))
                .isInstanceOf(SetupException.class)
                .hasMessageContainingAll("Invoice", "Spring Boot 4.2");
        assertThatNoException().isThrownBy(() -> DataJdbcVersion.check(DataAccessStrategy.class, Invoice.class));
    }
}
