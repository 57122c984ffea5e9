package io.ringroute.sample;

import java.math.BigDecimal;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** One shop's requests. No query here names the tenant: the X-Tenant-Id header limits each of them. */
@RestController
class ShopController {

    record NewOrder(@Nullable String product, @Nullable BigDecimal amount) {}

    private static final BigDecimal LEAST = new BigDecimal("0.01");
    private static final BigDecimal MOST = new BigDecimal("1000000");

    private final Checkout checkout;
    private final Orders orders;
    private final Invoices invoices;

    ShopController(Checkout checkout, Orders orders, Invoices invoices) {
        this.checkout = checkout;
        this.orders = orders;
        this.invoices = invoices;
    }

    @PostMapping("/orders")
    @ResponseStatus(HttpStatus.CREATED)
    Order place(@RequestHeader("X-Tenant-Id") String tenant, @RequestBody NewOrder order) {
        BigDecimal amount = order.amount();
        if (order.product() == null
                || amount == null
                || amount.scale() > 2
                || amount.compareTo(LEAST) < 0
                || amount.compareTo(MOST) > 0) {
            throw new ResponseStatusException(
                    HttpStatus.BAD_REQUEST, "Give a product, and an amount from 0.01 to 1000000.00.");
        }
        return checkout.place(tenant, order.product(), amount);
    }

    @GetMapping("/orders")
    List<Order> latestOrders() {
        return orders.findTop20ByOrderByPlacedAtDesc();
    }

    @GetMapping("/orders/{id}")
    ResponseEntity<Order> order(@PathVariable String id) {
        return ResponseEntity.of(orders.findById(id));
    }

    @GetMapping("/invoices")
    List<Invoice> unpaidInvoices() {
        return invoices.findTop20ByPaidFalse();
    }

    @PostMapping("/invoices/{id}/payment")
    ResponseEntity<Invoice> pay(@PathVariable UUID id) {
        return ResponseEntity.of(checkout.pay(id));
    }
}
