package io.ringroute.sample;

import io.ringroute.Partitions;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** The operator's reports, which need no tenant. A real application would put them behind a login. */
@RestController
@RequestMapping("/reports")
class ReportController {

    private final Partitions partitions;
    private final Orders orders;
    private final Sales sales;
    private final Pages pages;

    ReportController(Partitions partitions, Orders orders, Sales sales, Pages pages) {
        this.partitions = partitions;
        this.orders = orders;
        this.sales = sales;
        this.pages = pages;
    }

    /** Asks every shard. Without acrossTenants it would be refused. */
    @GetMapping("/orders")
    Map<String, Long> ordersOf(@RequestParam String product) {
        return Map.of("orders", partitions.acrossTenants(() -> orders.countByProduct(product)));
    }

    @GetMapping("/sales")
    List<Sale> sales(@RequestParam String region, @RequestParam String category) {
        return sales.findTop20ByRegionAndCategoryOrderByDayDesc(region, category);
    }

    @GetMapping("/pages")
    List<PageStats> pages(@RequestParam String domain, @RequestParam(required = false) @Nullable String url) {
        return url == null
                ? pages.findTop20ByDomainOrderByViewsDesc(domain)
                : pages.findByDomainAndUrlOrderByMonth(domain, url);
    }
}
