package example;

import java.util.List;
import java.util.UUID;
import org.springframework.data.jpa.repository.JpaRepository;

public interface Orders extends JpaRepository<Order, UUID> {

    List<Order> findByTenantOrderByCents(String tenant);

    List<Order> findTop3ByOrderByCentsDesc();
}
