package io.ringroute.sql;

import static io.ringroute.sql.SqlApp.B;
import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.sql.shop.Invoice;
import jakarta.persistence.EntityManager;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.data.jpa.test.autoconfigure.DataJpaTest;

@DataJpaTest(showSql = false)
class DataJpaSliceTest extends SliceSupport {

    @Test
    void routes(@Autowired EntityManager entities) {
        entities.persist(Invoice.of(B, 1));
        entities.flush();
        assertThat(database()).isEqualTo("SLICE1");
        assertThat(jdbc.queryForObject("select tenant from invoice", String.class))
                .isEqualTo(B);
    }
}
