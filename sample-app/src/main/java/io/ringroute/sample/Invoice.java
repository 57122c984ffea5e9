package io.ringroute.sample;

import io.ringroute.PartitionKey;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.Index;
import jakarta.persistence.Table;
import java.math.BigDecimal;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** In SQL, on the same shard as its tenant's orders. The id is a UUID, because sequences repeat across shards. */
@Entity
@Table(indexes = @Index(columnList = "tenant"))
public class Invoice {

    @Id
    @GeneratedValue
    private @Nullable UUID id;

    @PartitionKey
    private String tenant;

    private String orderId;
    private BigDecimal amount;
    private boolean paid;

    @SuppressWarnings("NullAway.Init") // JPA sets the fields.
    protected Invoice() {}

    Invoice(Order order) {
        tenant = order.tenant();
        orderId = order.id();
        amount = order.amount();
    }

    void pay() {
        paid = true;
    }

    public @Nullable UUID getId() {
        return id;
    }

    public String getTenant() {
        return tenant;
    }

    public String getOrderId() {
        return orderId;
    }

    public BigDecimal getAmount() {
        return amount;
    }

    public boolean isPaid() {
        return paid;
    }
}
