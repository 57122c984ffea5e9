package io.ringroute.sample;

import io.ringroute.PartitionKey;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.Optional;
import java.util.UUID;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** Places and settles orders. */
@Service
public class Checkout {

    private final Orders orders;
    private final Invoices invoices;

    Checkout(Orders orders, Invoices invoices) {
        this.orders = orders;
        this.invoices = invoices;
    }

    /** The parameter opens the tenant's scope, so this works outside a request too. The stores commit separately. */
    public Order place(@PartitionKey String tenant, String product, BigDecimal amount) {
        Order order = orders.save(new Order(UUID.randomUUID().toString(), tenant, product, amount, Instant.now()));
        invoices.save(new Invoice(order));
        return order;
    }

    /** Finds nothing if the invoice is another tenant's. */
    @Transactional
    public Optional<Invoice> pay(UUID id) {
        Optional<Invoice> invoice = invoices.findById(id);
        invoice.ifPresent(Invoice::pay);
        return invoice;
    }
}
