package io.ringroute.sample.demo;

import io.ringroute.sample.Checkout;
import io.ringroute.sample.PageStats;
import io.ringroute.sample.Pages;
import io.ringroute.sample.Sale;
import io.ringroute.sample.Sales;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.stereotype.Component;

/** Fills empty shards with made-up data, before the first request is taken. */
@Component
class DemoData implements SmartInitializingSingleton {

    static final List<String> TENANTS = List.of(
            "acme", "birch", "cobalt", "dune", "ember", "fjord", "garnet", "harbor", "iris", "juniper", "kestrel",
            "lumen");
    static final List<String> PRODUCTS = List.of("anvil", "kettle", "lantern", "rope", "teapot");
    static final List<String> REGIONS = List.of("eu", "us", "apac", "latam");
    static final List<String> CATEGORIES =
            List.of("books", "garden", "kitchen", "music", "office", "outdoor", "pets", "sports", "tools", "toys");
    static final List<String> DOMAINS = List.of("example.org", "example.com", "example.net");

    private final Random random = new Random(1);
    private final Checkout checkout;
    private final Sales sales;
    private final Pages pages;

    DemoData(Checkout checkout, Sales sales, Pages pages) {
        this.checkout = checkout;
        this.sales = sales;
        this.pages = pages;
    }

    @Override
    public void afterSingletonsInstantiated() {
        if (sales.count() == 0) {
            for (int i = 0; i < 120; i++) {
                checkout.place(
                        TENANTS.get(i % TENANTS.size()),
                        pick(PRODUCTS, random),
                        BigDecimal.valueOf(500 + random.nextInt(9500), 2));
            }
            pages.insert(DOMAINS.stream().flatMap(this::pagesOf).toList());
            sales.insert(IntStream.range(0, 1200).mapToObj(this::sale).toList());
        }
    }

    static String pick(List<String> choices, Random random) {
        return choices.get(random.nextInt(choices.size()));
    }

    private Sale sale(int number) {
        LocalDate day = LocalDate.of(2026, 1, 1).plusDays(number / 10);
        return new Sale("sale-" + number, pick(REGIONS, random), pick(CATEGORIES, random), day, 1 + random.nextInt(9));
    }

    /** The first domain is the large one, which application.yaml splits. */
    private Stream<PageStats> pagesOf(String domain) {
        return IntStream.range(0, domain.equals(DOMAINS.get(0)) ? 300 : 30)
                .mapToObj(i -> new PageStats(
                        domain + "-" + i, domain, "/page/" + i / 3, "2026-0" + (1 + i % 3), random.nextInt(10_000)));
    }
}
