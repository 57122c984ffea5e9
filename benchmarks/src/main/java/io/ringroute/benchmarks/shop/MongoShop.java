package io.ringroute.benchmarks.shop;

import io.ringroute.PartitionKey;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.data.mongodb.core.mapping.Document;
import org.springframework.data.mongodb.repository.MongoRepository;
import org.springframework.data.mongodb.repository.config.EnableMongoRepositories;

/** Items and sales as documents. */
@EnableAutoConfiguration
@EnableMongoRepositories(considerNestedRepositories = true)
public class MongoShop {

    /** What is read. */
    @Document("item")
    public record Item(Long id, @PartitionKey String tenant, long amount) {}

    /** What is written. It has no id yet, so that a save is one insert. */
    @Document("sale")
    public record Sale(@Nullable String id, @PartitionKey String tenant, long amount) {}

    public interface ItemRepository extends MongoRepository<Item, Long> {
        Item findByTenantAndId(String tenant, long id);
    }

    public interface SaleRepository extends MongoRepository<Sale, String> {}
}
