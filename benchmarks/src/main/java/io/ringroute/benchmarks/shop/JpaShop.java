package io.ringroute.benchmarks.shop;

import io.ringroute.PartitionKey;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import java.util.List;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.data.domain.Persistable;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;

/** The tables of {@link SqlShards} through JPA. */
@EnableAutoConfiguration
@EnableJpaRepositories(considerNestedRepositories = true)
@SuppressWarnings("NullAway.Init") // Hibernate fills the entities.
public class JpaShop {

    /** What is read. */
    @Entity(name = "Item")
    public static class Item {
        @Id
        public Long id;

        @PartitionKey
        public String tenant;

        public long amount;
    }

    /** What is written. It is always new, so that a save is one insert. */
    @Entity(name = "Sale")
    public static class Sale implements Persistable<Long> {
        @Id
        Long id;

        @PartitionKey
        String tenant;

        long amount;

        public static Sale of(String tenant, long id) {
            Sale sale = new Sale();
            sale.id = id;
            sale.tenant = tenant;
            sale.amount = Tenants.amount(id);
            return sale;
        }

        @Override
        public Long getId() {
            return id;
        }

        @Override
        public boolean isNew() {
            return true;
        }
    }

    public interface ItemRepository extends JpaRepository<Item, Long> {
        Item findByTenantAndId(String tenant, long id);

        List<Item> findTop20ByOrderByAmount();
    }

    public interface SaleRepository extends JpaRepository<Sale, Long> {}
}
