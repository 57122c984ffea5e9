package io.ringroute.insight.page;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.PartitionKey;
import io.ringroute.PartitionResolver;
import io.ringroute.Partitions;
import io.ringroute.testing.Http;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.jdbc.core.JdbcTemplate;

/** The page in a real browser, with 64 shards, on another port and under another path. */
class PageTest {

    private static final String MARKUP = "<img src=x onerror=\"document.title='run'\"></td>";

    @EnableAutoConfiguration(excludeName = "org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration")
    static class App {}

    @Entity(name = "visit")
    static class Visit {
        @Id
        UUID id;

        @PartitionKey
        String tenant;
    }

    @Test
    void showsTheShardsAndAnswersQuestions(@TempDir Path profile) throws Exception {
        try (Browser browser = new Browser(profile);
                var app = TestApp.of(App.class)
                        .web(WebApplicationType.SERVLET)
                        .sqlShards(Stream.generate(SqlDatabase::h2).limit(64).toList())
                        .with(
                                "spring.jpa.hibernate.ddl-auto=create",
                                "spring.datasource.hikari.maximum-pool-size=2",
                                "management.server.port=0",
                                "management.server.address=127.0.0.1",
                                "management.server.base-path=/ops",
                                "management.endpoints.web.base-path=/manage",
                                "ringroute.tenant.header=X-Tenant-Id")
                        .start()) {
            Consumer<String> visit = tenant -> app.getBean(Partitions.class)
                    .run(
                            tenant,
                            () -> app.getBean(JdbcTemplate.class)
                                    .update("insert into visit (id, tenant) values (?, ?)", UUID.randomUUID(), tenant));
            IntStream.range(0, 1500).forEach(i -> visit.accept(i % 10 == 0 ? MARKUP : "tenant-" + i % 400));
            String page = Http.management(app).base() + "/ops/manage/partitions";

            browser.open(page);
            browser.awaitText("#freshness", "Updated");
            browser.awaitText("#keys tbody tr", MARKUP);
            browser.awaitText("#findings", MARKUP);
            assertThat(browser.evaluate("document.querySelectorAll('#shards tbody tr').length"))
                    .isEqualTo("64");
            assertThat(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"))
                    .isEqualTo("true");
            assertThat(
                            Integer.parseInt(
                                    browser.evaluate(
                                            "new Set(new Uint32Array(document.getElementById('ring').getContext('2d').getImageData(0, 0, 720, 720).data.buffer)).size")))
                    .as("colours on the ring")
                    .isGreaterThan(64);

            browser.evaluate(
                    "(document.querySelector('#locate input').value = 'a&b', document.querySelector('#locate button').click())");
            browser.awaitText(
                    "#located",
                    "a&b is on " + app.getBean(PartitionResolver.class).resolveForCreate("a&b") + " by ring");

            browser.evaluate("document.getElementById('size').click()");
            browser.awaitText("#advice", "Largest partitions");
            browser.evaluate("document.querySelector('#advisor button').click()");
            browser.awaitText("#advice", "Verdict on 64 shardspoor");
            browser.awaitText("#advice", MARKUP);
            browser.screenshot(Path.of("target/page-64-shards.png"));

            IntStream.range(0, 200).forEach(i -> visit.accept("newcomer"));
            browser.awaitText("#keys tbody tr", "newcomer");

            assertThat(browser.evaluate("document.title + document.images.length"))
                    .isEqualTo("Partitions0");
            assertThat(browser.seen("Network.requestWillBeSent", "/request/url"))
                    .isNotEmpty()
                    .allMatch(url -> url.startsWith(page) || url.startsWith("data:"));
            assertThat(browser.seen("Log.entryAdded", "/entry/text")).isEmpty();
            assertThat(browser.seen("Runtime.exceptionThrown", "/exceptionDetails/text"))
                    .isEmpty();

            browser.evaluate(
                    "(document.querySelector('#advisor input').value = 'colour', document.querySelector('#advisor button').click())");
            browser.awaitText("#advice", "has no field 'colour'");
        }
    }

    @Test
    void showsARebalance(@TempDir Path profile) throws Exception {
        List<SqlDatabase> shards = List.of(SqlDatabase.h2(), SqlDatabase.h2());
        shards.get(0).direct().execute("create table visit (id uuid primary key, tenant varchar(255))");
        shards.get(0)
                .direct()
                .execute("insert into visit select random_uuid(), 'tenant-' || x from system_range(1, 400)");
        try (Browser browser = new Browser(profile);
                var app = TestApp.of(App.class)
                        .web(WebApplicationType.SERVLET)
                        .sqlShards(shards)
                        .with(
                                "spring.jpa.hibernate.ddl-auto=update",
                                "ringroute.rebalance.single-instance=true",
                                "ringroute.rebalance.unit-records=10",
                                "management.endpoint.partitions.access=unrestricted")
                        .start()) {
            Http http = new Http(app);
            String route = "/actuator/partitions/rebalance";
            browser.open(http.base() + "/actuator/partitions");
            browser.awaitText("#rebalance", "Rebalance pending");

            assertThat(http.post(route, "{\"recordsPerSecond\": 2}").status()).isEqualTo(200);
            browser.awaitText("#rebalance", "Rebalance running");
            browser.awaitText("#rebalance", " of ");
            assertThat(browser.evaluate("document.querySelector('progress').position >= 0"))
                    .isEqualTo("true");
            browser.screenshot(Path.of("target/page-rebalance.png"));

            http.post(route, "{\"action\": \"throttle\", \"recordsPerSecond\": 0}");
            browser.awaitText("#summary", "balanced");
            assertThat(browser.evaluate("document.getElementById('rebalance').offsetHeight"))
                    .isEqualTo("0");
            assertThat(browser.seen("Runtime.exceptionThrown", "/exceptionDetails/text"))
                    .isEmpty();
        }
    }
}
