package io.ringroute.sql;

import static io.ringroute.sql.SqlApp.C;
import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.Partitions;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.data.jdbc.test.autoconfigure.DataJdbcTest;

@DataJdbcTest
class DataJdbcSliceTest extends SliceSupport {

    @Test
    void routes(@Autowired Partitions partitions) {
        assertThat(partitions.call(C, this::database)).isEqualTo("SLICE2");
    }
}
