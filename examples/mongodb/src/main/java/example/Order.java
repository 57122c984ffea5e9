package example;

import io.ringroute.PartitionKey;
import org.springframework.data.mongodb.core.mapping.Document;

@Document("orders")
public record Order(String id, @PartitionKey String tenant, long cents) {}
