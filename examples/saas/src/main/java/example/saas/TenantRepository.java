package example.saas;

import jakarta.persistence.LockModeType;
import java.util.List;
import java.util.Optional;
import org.springframework.data.domain.Page;
import org.springframework.data.domain.Pageable;
import org.springframework.data.jpa.repository.EntityGraph;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Lock;
import org.springframework.data.jpa.repository.Query;

interface TenantRepository extends JpaRepository<Tenant, Long> {

    record Revenue(String plan, long tenants, long cents) {}

    @Query("""
            select p.name, count(t), sum(p.priceCents)
            from Tenant t join t.plan p
            group by p.name
            order by sum(p.priceCents) desc, p.name""")
    List<Revenue> revenueByPlan();

    @EntityGraph(attributePaths = "plan")
    Page<Tenant> findByPlanName(String plan, Pageable page);

    /** Keeps two requests from each taking the plan's last project. */
    @Lock(LockModeType.PESSIMISTIC_WRITE)
    Optional<Tenant> findLockedById(long id);
}
