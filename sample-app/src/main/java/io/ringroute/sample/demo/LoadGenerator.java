package io.ringroute.sample.demo;

import static io.ringroute.sample.demo.DemoData.pick;

import io.ringroute.Partitions;
import io.ringroute.sample.Checkout;
import io.ringroute.sample.Invoices;
import io.ringroute.sample.Orders;
import io.ringroute.sample.Pages;
import io.ringroute.sample.Sales;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.Map;
import java.util.Random;
import org.springframework.http.HttpStatus;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** Makes some fifty calls a second for a while, half of them for one tenant, so that the page has something to show. */
@RestController
@EnableScheduling
class LoadGenerator {

    private static final int MAX_SECONDS = 600;

    private final Random random = new Random(2);
    private final Partitions partitions;
    private final Checkout checkout;
    private final Orders orders;
    private final Invoices invoices;
    private final Sales sales;
    private final Pages pages;
    private volatile Instant until = Instant.MIN;

    LoadGenerator(
            Partitions partitions, Checkout checkout, Orders orders, Invoices invoices, Sales sales, Pages pages) {
        this.partitions = partitions;
        this.checkout = checkout;
        this.orders = orders;
        this.invoices = invoices;
        this.sales = sales;
        this.pages = pages;
    }

    @PostMapping("/demo/load")
    Map<String, Instant> start(@RequestParam(defaultValue = "120") int seconds) {
        if (seconds < 0 || seconds > MAX_SECONDS) {
            throw new ResponseStatusException(HttpStatus.BAD_REQUEST, "Give seconds from 0 to " + MAX_SECONDS + ".");
        }
        until = Instant.now().plusSeconds(seconds);
        return Map.of("until", until);
    }

    @Scheduled(fixedDelay = 20)
    void call() {
        if (Instant.now().isAfter(until)) {
            return;
        }
        String tenant = random.nextInt(10) < 6 ? "acme" : pick(DemoData.TENANTS, random);
        switch (random.nextInt(16)) {
            case 0 -> partitions.acrossTenants(() -> orders.countByProduct(pick(DemoData.PRODUCTS, random)));
            case 1 ->
                sales.findTop20ByRegionAndCategoryOrderByDayDesc(
                        pick(DemoData.REGIONS, random), pick(DemoData.CATEGORIES, random));
            case 2 -> pages.findTop20ByDomainOrderByViewsDesc(pick(DemoData.DOMAINS, random));
            case 3, 4 -> checkout.place(tenant, pick(DemoData.PRODUCTS, random), BigDecimal.TEN);
            case 5, 6, 7, 8 -> partitions.run(tenant, invoices::findTop20ByPaidFalse);
            default -> partitions.run(tenant, orders::findTop20ByOrderByPlacedAtDesc);
        }
    }
}
