package example;

import java.util.List;
import org.springframework.data.mongodb.repository.MongoRepository;

public interface Orders extends MongoRepository<Order, String> {

    List<Order> findByTenantOrderByCents(String tenant);

    List<Order> findTop3ByOrderByCentsDesc();
}
