package io.ringroute.sample;

import io.ringroute.PartitionKey;
import java.math.BigDecimal;
import java.time.Instant;
import org.springframework.data.mongodb.core.index.Indexed;
import org.springframework.data.mongodb.core.mapping.Document;

/** In MongoDB, on the shard of its tenant. */
@Document("orders")
public record Order(
        String id, @PartitionKey @Indexed String tenant, String product, BigDecimal amount, Instant placedAt) {}
