package io.ringroute.repositories.jpa;

import io.ringroute.repositories.Purchase;
import io.ringroute.repositories.Purchases;
import java.util.List;
import org.springframework.data.domain.Page;
import org.springframework.data.domain.Pageable;
import org.springframework.data.domain.ScrollPosition;
import org.springframework.data.domain.Sort;
import org.springframework.data.domain.Window;
import org.springframework.data.jpa.repository.EntityGraph;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.JpaSpecificationExecutor;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.NativeQuery;
import org.springframework.data.jpa.repository.Query;
import org.springframework.transaction.annotation.Transactional;

public interface JpaPurchases
        extends Purchases, JpaRepository<Purchase, String>, JpaSpecificationExecutor<Purchase>, Reports {

    @Override
    @NativeQuery("select sum(amount) from purchase where tenant = :tenant")
    long totalOf(String tenant);

    @Override
    @NativeQuery("select count(*) from purchase")
    long rowsOnShard();

    Window<Purchase> findFirst9ByAmountNotNull(ScrollPosition position, Sort sort);

    /** A projection with no id, whose rows repeat. */
    record Label(String name, Purchase.Status status) {}

    List<Label> findDistinctByAmountNotNullOrderByName();

    @EntityGraph(attributePaths = "lines")
    Page<Purchase> findWithLinesByAmountNotNull(Pageable page);

    @Query("select p from Purchase p where p.amount > ?1")
    Page<Purchase> dearerThan(int amount, Pageable page);

    @Query("select p.id from Purchase p where p.tenant in :tenants and not p.amount < 3 order by p.id")
    List<String> idsOf(List<String> tenants);

    @Query("select distinct p.amount from Purchase p order by p.amount desc")
    List<Integer> amounts();

    @Query("select avg(p.amount) from Purchase p")
    Double average();

    @Query("select count(p), sum(p.amount), min(p.placed), max(p.name) from Purchase p")
    List<Object[]> figures();

    @Query("select p from Purchase p where exists (select 1 from Note n where n.purchase = p) order by p.id")
    List<Purchase> withNotes();

    @Query("select p.status, count(p) from Purchase p group by p.status")
    List<Object[]> byStatus();

    @Query("select min(p.status), max(p.status) from Purchase p where p.amount = :amount")
    List<Object[]> extremeStatuses(int amount);

    @Query("select p from Purchase p where p.tenant = :tenant and p.amount > (select avg(o.amount) from Purchase o)")
    List<Purchase> aboveAverage(String tenant);

    @Transactional
    @Modifying
    @Query("update Purchase p set p.amount = p.amount + 1 where p.amount < :limit")
    int raise(int limit);

    @Modifying
    @Query("update Purchase set amount = amount + 1 where amount > ?1")
    int raiseAbove(int amount);

    @Transactional
    @Modifying
    @Query("update Purchase p set p.tenant = :tenant")
    int handOver(String tenant);
}
