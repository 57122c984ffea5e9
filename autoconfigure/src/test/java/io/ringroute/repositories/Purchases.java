package io.ringroute.repositories;

import io.ringroute.PartitionKey;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.springframework.data.domain.Limit;
import org.springframework.data.domain.Page;
import org.springframework.data.domain.Pageable;
import org.springframework.data.domain.Slice;
import org.springframework.data.domain.Sort;
import org.springframework.data.repository.ListCrudRepository;
import org.springframework.data.repository.ListPagingAndSortingRepository;
import org.springframework.data.repository.NoRepositoryBean;
import org.springframework.data.repository.query.ListQueryByExampleExecutor;
import org.springframework.data.util.Streamable;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;

/** The methods that both modules support. */
@NoRepositoryBean
public interface Purchases
        extends ListCrudRepository<Purchase, String>,
                ListPagingAndSortingRepository<Purchase, String>,
                ListQueryByExampleExecutor<Purchase> {

    /** An interface projection. */
    interface Named {
        String getId();

        String getName();
    }

    /** A class projection. */
    record Summary(String id, Integer amount) {}

    List<Purchase> findByTenantOrderById(String tenant);

    List<Purchase> findByAmountGreaterThanAndTenantOrderById(int amount, String tenant);

    List<Purchase> findByTenantInOrderById(Collection<String> tenants);

    List<Purchase> findByTenantNotOrderById(String tenant);

    List<Purchase> findByTenantIgnoreCaseOrderById(String tenant);

    List<Purchase> findByTenantOrAmountOrderById(String tenant, int amount);

    List<Purchase> findByAmountLessThanOrderById(int amount, @PartitionKey String tenant);

    List<Purchase> findTop7ByOrderByNameDescIdAsc();

    List<Purchase> findByNameContaining(String text, Sort sort, Limit limit);

    Page<Purchase> findByAmountGreaterThan(int amount, Pageable page);

    Slice<Purchase> findByAmountNotNull(Pageable page);

    Streamable<Purchase> findByStatusOrderById(Purchase.Status status);

    Stream<Purchase> streamByAmountLessThanOrderByNameAscIdAsc(int amount);

    Stream<Purchase> streamByTenantOrderById(String tenant);

    CompletableFuture<List<Purchase>> readByAmountOrderById(int amount);

    Optional<Purchase> findByName(String name);

    Purchase findFirstByOrderByReceiptDesc();

    List<Named> findNamedByAmountNotNullOrderByAmountDescIdAsc();

    <T> List<T> findByStatusOrderByNameAscIdAsc(Purchase.Status status, Class<T> type);

    long countByAmountLessThan(int amount);

    @Transactional(propagation = Propagation.REQUIRES_NEW, readOnly = true)
    long countByTenant(String tenant);

    boolean existsByName(String name);

    @Transactional
    long deleteByAmountLessThan(int amount);

    /** Hand-written SQL. */
    long totalOf(@PartitionKey String tenant);

    /** Hand-written SQL. */
    long rowsOnShard();

    default int sizeOf(String first, String second) {
        return findByTenantOrderById(first).size()
                + findByTenantOrderById(second).size();
    }
}
