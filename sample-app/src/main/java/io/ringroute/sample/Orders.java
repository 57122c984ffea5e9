package io.ringroute.sample;

import java.util.List;
import org.springframework.data.mongodb.repository.MongoRepository;

/** An ordinary repository. In a tenant's scope it sees that tenant's orders alone. */
public interface Orders extends MongoRepository<Order, String> {

    List<Order> findTop20ByOrderByPlacedAtDesc();

    long countByProduct(String product);
}
