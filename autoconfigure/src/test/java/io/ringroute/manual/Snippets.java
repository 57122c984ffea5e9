package io.ringroute.manual;

import io.ringroute.HashPartitionResolver;
import io.ringroute.PartitionKey;
import io.ringroute.PartitionResolver;
import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.SplitKey;
import io.ringroute.TenantSource;
import io.ringroute.WithTenant;
import java.time.LocalDate;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.springframework.boot.data.jpa.test.autoconfigure.DataJpaTest;
import org.springframework.context.annotation.Bean;
import org.springframework.data.annotation.Id;
import org.springframework.data.domain.Page;
import org.springframework.data.domain.Pageable;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.NativeQuery;
import org.springframework.data.mongodb.core.mapping.Document;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.annotation.Transactional;

/** The manual's Java, with what it needs to compile. {@link ManualTest} keeps the pages equal to it. */
@SuppressWarnings("unused")
abstract class Snippets {

    enum Region {
        NORTH
    }

    interface Invoice {}

    @Document
    record Order(@Id String id, @PartitionKey String tenant, long cents) {}

    record PageStats(
            String id,
            @PartitionKey String domain,
            @SplitKey String url,
            long views) {}

    record Sale(
            String id,
            @PartitionKey(order = 1) Region region,
            @PartitionKey(order = 2) LocalDate day) {}

    interface Invoices extends JpaRepository<Invoice, UUID> {
        List<Invoice> findByPaidAndTenant(boolean paid, String tenant); // one shard

        Page<Invoice> findByPaid(boolean paid, Pageable page); // scattered

        @NativeQuery("select sum(amount) from invoice where tenant = :tenant")
        long totalOf(String tenant); // one shard
    }

    interface Billing {
        @Transactional
        void settle(@PartitionKey String customer, UUID invoice);

        long revenue(@PartitionKey(order = 1) String region, @PartitionKey(order = 2) String category);
    }

    @Bean
    TenantSource tenantSource() {
        return (request, principal) -> principal == null ? null : principal.getName();
    }

    void resolver(Object order) {
        PartitionResolver ring = HashPartitionResolver.builder()
                .shards(List.of("s0", "s1", "s2"))
                .partitionKeyProperty("customer.id") // or partitionKeyExtractor(...); with neither, @PartitionKey
                .build();
        String shard = ring.resolveForCreate(ring.getPartitionKey(order));
        List<String> all = ring.resolveForRead(null);
    }

    void plainSql(Partitions partitions, JdbcClient jdbc, String tenant) {
        jdbc.sql("update invoice set paid = true where tenant = ?")
                .param(tenant)
                .update(); // the tenant's shard
        jdbc.sql("select count(*) from invoice").query(Long.class).single(); // every shard, merged
        partitions.onEachShard(() -> jdbc.sql("delete from scratch").update()); // anything, on each shard in turn
    }

    static Optional<RoutingException> refusalIn(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
                .filter(RoutingException.class::isInstance)
                .map(RoutingException.class::cast)
                .findFirst();
    }
}

@DataJpaTest(properties = "ringroute.test.shards=3")
@WithTenant("acme")
class InvoicesTest {}
