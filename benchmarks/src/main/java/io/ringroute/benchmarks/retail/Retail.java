package io.ringroute.benchmarks.retail;

import io.ringroute.PartitionKey;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import java.util.Optional;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.data.mongodb.core.mapping.Document;
import org.springframework.data.mongodb.repository.MongoRepository;
import org.springframework.data.mongodb.repository.config.EnableMongoRepositories;

/** An application that keeps order lines in either store or in both, keyed on the customer. */
@EnableAutoConfiguration
public class Retail {

    @Document("line")
    public record LineDocument(Long id, @PartitionKey long customer, String product, int quantity) {}

    @Entity(name = "Line")
    @SuppressWarnings("NullAway.Init") // Hibernate fills it.
    public static class LineRow {
        @Id
        Long id;

        @PartitionKey
        long customer;

        String product;
        int quantity;
    }

    public interface Documents extends MongoRepository<LineDocument, Long> {
        Optional<LineDocument> findByCustomerAndId(long customer, long id);
    }

    public interface Rows extends JpaRepository<LineRow, Long> {
        Optional<LineRow> findByCustomerAndId(long customer, long id);

        long countByCustomer(long customer);
    }

    @EnableMongoRepositories(considerNestedRepositories = true)
    public static class InMongo {}

    @EnableJpaRepositories(considerNestedRepositories = true)
    public static class InSql {}
}
