package io.ringroute.setup;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.PartitionKey;
import io.ringroute.internal.key.SetupException;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.data.jpa.autoconfigure.DataJpaRepositoriesAutoConfiguration;
import org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration;
import org.springframework.data.annotation.Id;
import org.springframework.data.jdbc.repository.config.EnableJdbcRepositories;
import org.springframework.data.relational.core.mapping.Table;
import org.springframework.data.repository.Repository;

class KeyParameterTypeTest {

    @Table
    record Reading(@Id String id, @PartitionKey String meter, double amount) {}

    interface Readings extends Repository<Reading, String> {
        List<Reading> findByAmount(@PartitionKey double amount);
    }

    @EnableAutoConfiguration(
            exclude = {HibernateJpaAutoConfiguration.class, DataJpaRepositoriesAutoConfiguration.class})
    @EnableJdbcRepositories(considerNestedRepositories = true)
    static class App {}

    @Test
    void anUnsupportedOneOnARepositoryStopsTheStart() {
        SqlDatabase shard = SqlDatabase.h2();
        shard.direct().execute("create table reading (id varchar(9) primary key, meter varchar(9), amount float)");

        assertThatThrownBy(TestApp.of(App.class)
                        .sqlShards(List.of(shard))
                        .with("logging.level.org.springframework.boot=off")::start)
                .rootCause()
                .isInstanceOf(SetupException.class)
                .hasMessageContaining("Readings.findByAmount is a double");
    }
}
