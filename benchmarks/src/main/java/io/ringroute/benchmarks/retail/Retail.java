package io.ringroute.benchmarks.retail;

import io.ringroute.PartitionKey;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import java.math.BigDecimal;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.data.mongodb.core.mapping.Document;

/** An application that keeps order lines in either store or in both, keyed on the customer. */
@EnableAutoConfiguration
public class Retail {

    @Document("line")
    public record LineDocument(Long id, @PartitionKey long customer, String product, int quantity, BigDecimal price) {}

    @Entity(name = "Line")
    @SuppressWarnings("NullAway.Init") // Hibernate fills it.
    public static class LineRow {
        @Id
        Long id;

        @PartitionKey
        long customer;

        String product;
        int quantity;
        BigDecimal price;
    }

    public interface Rows extends JpaRepository<LineRow, Long> {
        long countByCustomer(long customer);
    }

    @EnableJpaRepositories(considerNestedRepositories = true)
    public static class WithRepository {}
}
