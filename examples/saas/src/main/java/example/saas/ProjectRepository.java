package example.saas;

import java.util.List;
import java.util.Optional;
import org.springframework.data.jpa.repository.EntityGraph;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.Query;

interface ProjectRepository extends JpaRepository<Project, Long> {

    @EntityGraph(attributePaths = "owner")
    List<Project> findByTenantIdOrderByName(long tenantId);

    Optional<Project> findByIdAndTenantId(long id, long tenantId);

    long countByTenantId(long tenantId);

    @Modifying
    @Query("delete from Project p where p.tenant.id = :tenantId")
    void deleteOfTenant(long tenantId);
}
