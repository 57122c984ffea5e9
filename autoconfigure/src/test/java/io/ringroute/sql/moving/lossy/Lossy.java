package io.ringroute.sql.moving.lossy;

import io.ringroute.PartitionKey;
import jakarta.persistence.AttributeConverter;
import jakarta.persistence.Convert;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import java.util.Locale;
import java.util.UUID;
import org.hibernate.annotations.ColumnTransformer;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;

/** Entities whose stored keys do not tell what the application saved. */
@EnableAutoConfiguration
public class Lossy {

    public static class LowerCase implements AttributeConverter<String, String> {
        @Override
        public String convertToDatabaseColumn(String key) {
            return key == null ? null : key.toLowerCase(Locale.ROOT);
        }

        @Override
        public String convertToEntityAttribute(String stored) {
            return stored;
        }
    }

    @Entity(name = "Lowered")
    public static class Lowered {
        @Id
        public UUID id = UUID.randomUUID();

        @PartitionKey
        @Convert(converter = LowerCase.class)
        public String tenant;
    }

    @Entity(name = "Raised")
    public static class Raised {
        @Id
        public UUID id = UUID.randomUUID();

        @PartitionKey
        @ColumnTransformer(write = "upper(?)")
        public String tenant;
    }
}
