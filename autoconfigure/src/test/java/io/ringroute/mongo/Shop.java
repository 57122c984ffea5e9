package io.ringroute.mongo;

import com.mongodb.event.CommandListener;
import com.mongodb.event.CommandStartedEvent;
import io.ringroute.PartitionKey;
import io.ringroute.SplitKey;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.UUID;
import java.util.stream.Stream;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.mongodb.autoconfigure.MongoClientSettingsBuilderCustomizer;
import org.springframework.context.annotation.Bean;
import org.springframework.data.annotation.Id;
import org.springframework.data.annotation.Version;
import org.springframework.data.domain.Limit;
import org.springframework.data.domain.Page;
import org.springframework.data.domain.Pageable;
import org.springframework.data.domain.ScrollPosition;
import org.springframework.data.domain.Slice;
import org.springframework.data.domain.Sort;
import org.springframework.data.domain.Window;
import org.springframework.data.mongodb.core.index.Indexed;
import org.springframework.data.mongodb.core.mapping.DBRef;
import org.springframework.data.mongodb.core.mapping.Document;
import org.springframework.data.mongodb.core.mapping.Field;
import org.springframework.data.mongodb.repository.Aggregation;
import org.springframework.data.mongodb.repository.MongoRepository;
import org.springframework.data.mongodb.repository.Query;
import org.springframework.data.mongodb.repository.config.EnableMongoRepositories;

/** The application that the MongoDB tests run. */
@EnableAutoConfiguration
@EnableMongoRepositories(considerNestedRepositories = true)
public class Shop {

    @Document("orders")
    public record Order(
            @Id String id,
            @PartitionKey String tenant,
            @Indexed Integer amount,
            String name) {

        public static Order of(String tenant, Integer amount, String name) {
            return new Order(null, tenant, amount, name);
        }

        public Order withTenant(String other) {
            return new Order(id, other, amount, name);
        }
    }

    public interface Orders extends MongoRepository<Order, String> {
        List<Order> findByTenant(String tenant);

        List<Order> findByTenantIn(Collection<String> tenants);

        List<Order> findByTenantNot(String tenant);

        List<Order> findByTenantIgnoreCase(String tenant);

        List<Order> findByTenantOrName(String tenant, String name);

        Optional<Order> findByName(String name);

        Page<Order> findByAmountGreaterThan(int amount, Pageable page);

        Slice<Order> findSliceBy(Pageable page);

        Window<Order> findBy(ScrollPosition position, Sort sort, Limit limit);

        Stream<Order> streamAllBy(Sort sort);

        long deleteByAmountLessThan(int amount);

        @Query("{tenant: ?0, amount: {$gte: ?1}}")
        List<Order> large(String tenant, int amount);

        @Aggregation("{$group: {_id: null, mean: {$avg: '$amount'}}}")
        Double meanAmount();

        @Aggregation({"{$match: {tenant: ?0}}", "{$group: {_id: null, total: {$sum: '$amount'}}}"})
        Long totalOf(String tenant);
    }

    @Document("notes")
    public record Note(
            @Id String id,
            @PartitionKey String tenant,
            String text,
            @Version Long version) {}

    @Document("countries")
    public record Country(@Id String id, String name) {}

    public enum Region {
        EU,
        US,
        ASIA
    }

    @Document("sales")
    public record Sale(
            @Id String id,
            @PartitionKey(order = 1, scoped = false) Region region,
            @PartitionKey(order = 2) LocalDate day) {}

    public record Customer(@PartitionKey @Field("no") long number, String name) {}

    @Document("invoices")
    public record Invoice(
            @Id String id,
            @Field("buyer") Customer customer,
            @DBRef Order order) {}

    @Document("devices")
    public record Device(
            @Id String id,
            @PartitionKey UUID owner,
            @Indexed(unique = true, sparse = true) String serial) {}

    @Document("events")
    public record Event(@Id @PartitionKey String id, int number) {}

    @Document("pages")
    public record Visit(
            @Id String id,
            @PartitionKey String domain,
            @SplitKey String url) {}

    /** Notes which databases the application's own commands go to. */
    public static final class Wire implements CommandListener {

        private final Queue<CommandStartedEvent> sent = new java.util.concurrent.ConcurrentLinkedQueue<>();
        private volatile boolean listening;

        @Override
        public void commandStarted(CommandStartedEvent event) {
            // These threads poll the stored records in the background.
            if (listening && !Thread.currentThread().getName().matches("ringroute-(check|unique).*")) {
                sent.add(event);
            }
        }

        public List<CommandStartedEvent> during(Runnable work) {
            sent.clear();
            listening = true;
            try {
                work.run();
            } finally {
                listening = false;
            }
            return List.copyOf(sent);
        }
    }

    @Bean
    Wire wire() {
        return new Wire();
    }

    /** Notes the size of each client's pool. */
    public static final class Pools {
        final List<Integer> sizes = new ArrayList<>();
    }

    @Bean
    Pools pools() {
        return new Pools();
    }

    @Bean
    MongoClientSettingsBuilderCustomizer listening(Wire wire, Pools pools) {
        return settings -> pools.sizes.add(settings.addCommandListener(wire)
                .build()
                .getConnectionPoolSettings()
                .getMaxSize());
    }
}
