package io.ringroute.sql.moving.oneway;

import io.ringroute.PartitionKey;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import java.util.UUID;
import org.hibernate.annotations.ColumnTransformer;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;

/** An entity that loads no key as it was saved. */
@EnableAutoConfiguration
public class OneWay {

    @Entity(name = "Stamped")
    public static class Stamped {
        @Id
        public UUID id = UUID.randomUUID();

        @PartitionKey
        @ColumnTransformer(write = "concat('org:', ?)")
        public String tenant = "acme";
    }
}
