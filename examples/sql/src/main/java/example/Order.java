package example;

import io.ringroute.PartitionKey;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.Table;
import java.util.UUID;

@Entity
@Table(name = "orders")
public class Order {

    @Id
    @GeneratedValue
    private UUID id;

    @PartitionKey
    private String tenant;

    private long cents;

    protected Order() {}

    public Order(String tenant, long cents) {
        this.tenant = tenant;
        this.cents = cents;
    }

    public long cents() {
        return cents;
    }
}
