package io.ringroute.sample;

import io.ringroute.PartitionKey;
import java.time.LocalDate;
import org.springframework.data.mongodb.core.mapping.Document;

/** A composite key: regions alone are too few to spread. Sales belong to no tenant, so no scope limits them. */
@Document("sales")
public record Sale(
        String id,
        @PartitionKey(order = 1, scoped = false) String region,
        @PartitionKey(order = 2, scoped = false) String category,
        LocalDate day,
        int units) {}
