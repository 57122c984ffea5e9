package io.ringroute.stores;

import io.ringroute.PartitionKey;
import io.ringroute.testing.RetailData;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Table;
import jakarta.persistence.Version;
import java.math.BigDecimal;
import java.util.List;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.data.mongodb.core.mapping.Document;
import org.springframework.data.mongodb.repository.MongoRepository;
import org.springframework.data.mongodb.repository.config.EnableMongoRepositories;

/** An application that keeps order lines in either store or in both, keyed on the customer. */
@EnableAutoConfiguration
class Retail {

    @Document("lines")
    record LineDocument(Long id, @PartitionKey Integer customer, String stockCode, int quantity, BigDecimal price) {

        static LineDocument of(RetailData.Line line) {
            return new LineDocument(line.number(), line.customer(), line.stockCode(), line.quantity(), line.price());
        }
    }

    /** Its key is a long where the document's is an int: both have one text, and so one shard. */
    @Entity(name = "LineRow")
    @Table(name = "line")
    static class LineRow {

        @Id
        Long id;

        @PartitionKey
        Long customer;

        String stockCode;
        int quantity;
        BigDecimal price;

        /** While it is null, Spring Data inserts the row without first looking for it. */
        @Version
        Integer version;

        static LineRow of(RetailData.Line line) {
            LineRow row = new LineRow();
            row.id = line.number();
            row.customer = line.customer() == null ? null : line.customer().longValue();
            row.stockCode = line.stockCode();
            row.quantity = line.quantity();
            row.price = line.price();
            return row;
        }
    }

    interface Documents extends MongoRepository<LineDocument, Long> {
        List<LineDocument> findByCustomer(long customer);
    }

    interface Rows extends JpaRepository<LineRow, Long> {
        List<LineRow> findByCustomer(long customer);
    }

    @EnableMongoRepositories(considerNestedRepositories = true)
    static class InMongo {}

    @EnableJpaRepositories(considerNestedRepositories = true)
    static class InSql {}
}
