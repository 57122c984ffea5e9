package example;

import java.util.List;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** Knows nothing of shards. */
@SpringBootApplication
@RestController
public class Shop {

    private final Orders orders;

    Shop(Orders orders) {
        this.orders = orders;
    }

    public static void main(String[] args) {
        SpringApplication.run(Shop.class, args);
    }

    @PostMapping("/orders/{tenant}/{cents}")
    void place(@PathVariable String tenant, @PathVariable long cents) {
        orders.save(new Order(null, tenant, cents));
    }

    @GetMapping("/orders/{tenant}")
    List<Long> of(@PathVariable String tenant) {
        return orders.findByTenantOrderByCents(tenant).stream()
                .map(Order::cents)
                .toList();
    }

    @GetMapping("/largest")
    List<Long> largest() {
        return orders.findTop3ByOrderByCentsDesc().stream().map(Order::cents).toList();
    }
}
